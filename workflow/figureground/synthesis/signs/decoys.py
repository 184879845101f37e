"""Decoys: drawings of no class, made from those of the classes, to teach "none of these".

Noise and clutter are too easy to refuse. What gets mistaken for a class is its sibling: the same
frame around another symbol, the same word with another letter. So most decoys are a drawing with a
part replaced, turned or removed, and the rest are unrelated artwork.
"""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw
from torch import Tensor

from figureground.synthesis.signs import lettering
from figureground.synthesis.signs.parts import (
    SHORT_TEXT,
    Colour,
    Part,
    Spelling,
    inked,
    parts_of,
    placed,
    recoloured,
)

#: How far a decoy must be from every drawing, by `_distances`.
LEAST_DISTANCE = 0.3
#: The share of a lettered drawing's decoys that are misspelt.
MISSPELT = 0.6
#: The share of the other decoys that are unrelated artwork.
UNRELATED = 0.1
#: The share of altered drawings that keep their symbol, in another ink or struck through.
REFRAMED = 0.12
#: How often a drawing's own text is set in another typeface.
RETYPINGS = 8
#: A drawing with a short text gets this many times as many decoys and retypings.
SHORT_TEXT_TURNS = 3
TURNS = list(Image.Transpose)


def _mark(rng: np.random.Generator, ink: Colour, others: list[Part], aspect: float) -> Image.Image:
    """A random RGBA symbol: one of the `others`, a word, a dingbat or a few bars."""
    choice = rng.random()
    if choice < 0.3 and others:
        cutting = others[rng.integers(len(others))].cutting
        cutting = cutting.transpose(TURNS[rng.integers(7)]) if rng.random() < 0.5 else cutting
        return inked(cutting.getchannel("A"), ink) if rng.random() < 0.5 else cutting
    if choice < 0.5:
        length = int(np.clip(round(aspect * rng.uniform(1.1, 2)), 1, 10))
        return inked(lettering.word(rng, length), ink)
    return inked(lettering.symbol(rng) if choice < 0.75 else lettering.bars(rng), ink)


def _colour(rng: np.random.Generator) -> Colour:
    """White, black or a vivid colour."""
    kind = rng.random()
    vivid = rng.permutation([rng.integers(140, 256), rng.integers(256), rng.integers(60)])
    if kind < 0.25:
        return 250, 250, 250
    return (15, 15, 15) if kind < 0.45 else tuple(map(int, vivid))


def unrelated(rng: np.random.Generator, side: int, others: list[Part]) -> Image.Image:
    """A word or symbol, alone or on a plate with a border."""
    plate = Image.new("RGBA", (side, side))
    draw, middle = ImageDraw.Draw(plate), side // 2
    corners, has_plate = int(rng.choice([3, 4, 4, 6, 40, 40])), rng.random() < 0.8
    turn = int(rng.choice([0, 180 // corners]))
    if has_plate:
        for radius in (middle, int(middle * rng.uniform(0.7, 1))):
            draw.regular_polygon((middle, middle, radius), corners, turn, _colour(rng))
    reach = middle * (rng.uniform(0.3, 0.55) if has_plate else 0.85)
    box = (round(middle - reach),) * 2 + (round(middle + reach),) * 2
    return placed(plate, _mark(rng, _colour(rng), others, rng.uniform(0.5, 3)), box, 0.7)


def _struck(rng: np.random.Generator, drawing: Image.Image) -> Image.Image:
    """The drawing, struck through from corner to corner."""
    struck, (left, top, right, bottom) = drawing.copy(), np.array(drawing.getbbox()).tolist()
    ends = (left, top, right, bottom) if rng.random() < 0.5 else (left, bottom, right, top)
    ImageDraw.Draw(struck).line(ends, _colour(rng), round(drawing.width * rng.uniform(0.08, 0.16)))
    struck.putalpha(drawing.getchannel("A"))
    return struck


def _altered(
    rng: np.random.Generator,
    drawing: Image.Image,
    is_one_ink: bool,
    own: list[Part],
    others: list[Part],
) -> Image.Image:
    """The drawing with one random change. `own` are its parts, and `others` those of all."""
    if rng.random() < REFRAMED:
        if rng.random() < 0.7 and not is_one_ink:  # which keeps its class in any ink
            drawing = recoloured(drawing, rng.random(), _colour(rng))
            return _struck(rng, drawing) if rng.random() < 0.3 else drawing
        return _struck(rng, drawing)
    choice = rng.random()
    if choice < 0.08:
        return drawing.transpose(TURNS[rng.integers(7)])
    if choice < 0.12:
        return drawing.rotate(int(rng.choice([45, 135, 225, 315])), Image.Resampling.BILINEAR)
    if choice < 0.2 or not own:  # a mark over the middle
        left, top, right, bottom = np.array(drawing.getbbox())
        inset = rng.uniform(0.2, 0.33) * np.array([right - left, bottom - top])
        box = (left + inset[0], top + inset[1], right - inset[0], bottom - inset[1])
        return placed(drawing, _mark(rng, _colour(rng), others, 1), tuple(map(round, box)), 0.7)
    sizes = np.array([np.asarray(each.cutting.getchannel("A")).sum() for each in own])
    part = own[rng.choice(len(own), p=sizes / sizes.sum())]
    margins = rng.normal(0, 0.1, 4).clip(-0.3) * np.tile(part.cutting.size, 2) * (-1, -1, 1, 1)
    room = tuple(map(round, part.box + margins))
    if choice > 0.8:
        return placed(part.rest, inked(lettering.blob(rng), part.ink), room, 0)
    if choice < 0.25:
        return part.rest
    if choice < 0.35:
        return placed(part.rest, part.cutting.transpose(TURNS[rng.integers(7)]), part.box, 1)
    mark = _mark(rng, part.ink, others, part.cutting.width / part.cutting.height)
    return placed(part.rest, mark, room, rng.random() ** 2)


def _sketch(drawing: Image.Image) -> Tensor:
    """A thumbnail, trimmed and stretched as the reader sees it, too coarse to show a typeface."""
    grey = Image.new("RGBA", drawing.size, (128, 128, 128, 255))
    flat = Image.alpha_composite(grey, drawing).crop(drawing.getbbox()).convert("RGB")
    small = flat.resize((20, 20), Image.Resampling.BILINEAR)
    return torch.tensor(np.asarray(small)).permute(2, 0, 1) / 255


def _distances(sketch: Tensor, sketches: Tensor) -> Tensor:
    """How far `sketch` is from each of `sketches`, in the window where they differ most.

    The distance is the root mean square difference.
    """
    squares = (sketches - sketch).square().mean(1, keepdim=True)
    return F.avg_pool2d(squares, 4, 2).amax((1, 2, 3)).sqrt()


def decoys(
    artwork: Tensor, is_one_ink: Sequence[bool], count: int, seed: int
) -> tuple[Tensor, Tensor]:
    """Make `count` decoys from RGBA `artwork` (N, 4, S, S), each visibly unlike all of it.

    Returns drawings, and for each the row of `artwork` that it shows. The decoys come last, with
    -1. Before them come copies of lettered artwork in other typefaces, so that only the characters
    tell a misspelt decoy from its class. Artwork that `is_one_ink` is never just recoloured.
    """
    rng = np.random.default_rng(seed)
    pixels = artwork.permute(0, 2, 3, 1).cpu().numpy()
    drawings = [Image.fromarray(each) for each in pixels]
    sketches = torch.stack([_sketch(drawing) for drawing in drawings])
    parts = [parts_of(each) for each in pixels]
    others = [part for own in parts for part in own]
    spellings = [Spelling.of(*pair) for pair in zip(drawings, parts, strict=True)]
    texts = [spelling.text for spelling in spellings]
    misspellings = [spelling.misspellings(texts, rng) for spelling in spellings]
    taken, made, shown = set(map(lettering.canonical, texts)), [], []
    # Drawings take turns: by chance alone, one might get no decoy that is near it.
    shares = [SHORT_TEXT_TURNS if 0 < len(text) <= SHORT_TEXT else 1 for text in texts]
    turns = rng.permutation(np.repeat(np.arange(len(texts)), shares)).tolist()
    for row in [row for row in turns if texts[row]] * RETYPINGS:
        same = spellings[row].spelt(texts[row], rng)
        if _distances(_sketch(same), sketches)[row] < LEAST_DISTANCE:  # else it was misread
            made.append(same)
            shown.append(row)
    least, refused = LEAST_DISTANCE, 0
    while len(made) < len(shown) + count:
        row = turns[(len(made) - len(shown)) % len(turns)]
        is_misspelt = bool(texts[row]) and rng.random() < MISSPELT
        if is_misspelt:
            if lettering.canonical(text := next(misspellings[row])) in taken:
                continue
            decoy = spellings[row].spelt(text, rng)
        elif rng.random() < UNRELATED:
            decoy = unrelated(rng, pixels.shape[1], others)
        else:
            decoy = _altered(rng, drawings[row], is_one_ink[row], parts[row], others)
        is_visible = (np.asarray(decoy)[..., 3] > 127).mean() > 0.01
        distances = _distances(_sketch(decoy), sketches) if is_visible else torch.zeros(len(parts))
        if is_misspelt:
            distances[row] *= 2  # it is known to differ from its own drawing
        if distances.min() > least:
            made.append(decoy)
            continue
        refused += 1
        if refused % (4 * count) == 0:
            least *= 0.8  # there are so many classes that little is unlike all
    images = torch.tensor(np.stack([np.asarray(each) for each in made])).permute(0, 3, 1, 2)
    return images.to(artwork.device), torch.tensor(shown + [-1] * count, device=artwork.device)
