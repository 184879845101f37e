"""Takes a drawing apart into symbols and letters, so that decoys can put others in their place."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import cycle, pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from figureground.synthesis.signs import lettering

#: A drawing is reduced to at most this many colours, to find its parts.
INKS = 6
#: The share of a drawing that a part covers: at least, at most as a symbol, and at most.
PART_AREA = (0.006, 0.2, 0.45)
Colour = tuple[int, ...]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Part:
    """A patch of one ink with all that it encloses, or several such patches."""

    cutting: Image.Image  # RGBA
    box: tuple[int, int, int, int]
    ink: Colour
    #: The drawing without it.
    rest: Image.Image
    #: The character that it shows and the nearest faces, if it shows one.
    letter: tuple[str, list[lettering.Face]] | None = None

    @classmethod
    def of(cls, pixels: NDArray[np.uint8], mask: Mask, ink: Colour) -> Self:
        cutting = Image.fromarray(np.dstack([pixels[..., :3], pixels[..., 3] * mask]))
        box = cutting.getbbox() or (0, 0, *cutting.size)
        is_inked = np.linalg.norm(pixels[..., :3] - np.array(ink), axis=2) < 150
        letter = lettering.recognise(Image.fromarray(np.uint8(255) * (mask & is_inked)).crop(box))
        return cls(cutting.crop(box), box, ink, _erased(pixels, mask), letter)


def _erased(pixels: NDArray[np.uint8], mask: Mask) -> Image.Image:
    """The drawing with `mask` and its soft edge painted over, in the colour around it."""
    hole = ndimage.binary_dilation(mask, np.ones((3, 3)), iterations=2)
    around = pixels[ndimage.binary_dilation(hole) & ~mask]
    nearest = np.abs(around - np.median(around, 0)).sum(1).argmin()
    return Image.fromarray(np.where(hole[..., None], around[nearest], pixels))


def _inks(pixels: NDArray[np.uint8]) -> tuple[NDArray[np.int64], list[Colour]]:
    """The drawing's commonest distinct colours, and before them each pixel's nearest one.

    A transparent pixel gets -1.
    """
    is_solid = pixels[..., 3] > 127
    colours = pixels[..., :3].astype(np.float32)
    left, inks = colours[is_solid], list[NDArray[np.float32]]()
    while len(inks) < INKS and len(left) > PART_AREA[0] * is_solid.sum():
        cells = (left // 32).astype(int) @ (64, 8, 1)
        inks.append(left[cells == np.bincount(cells).argmax()].mean(0))
        left = left[np.linalg.norm(left - inks[-1], axis=1) > 150]
    nearest = np.linalg.norm(colours[:, :, None] - np.array(inks), axis=3).argmin(2)
    return np.where(is_solid, nearest, -1), [tuple(map(round, ink)) for ink in inks]


def _patches(is_inked: Mask, least: float) -> list[Mask]:
    """The largest connected patches of one ink, with nearby specks and all that they enclose.

    Hairlines count for no area, as the soft edge between two inks looks like one of a third.
    """
    patches, count = ndimage.label(is_inked, np.ones((3, 3)))
    solid = ndimage.binary_opening(is_inked, np.ones((2, 2)))
    areas = np.bincount(patches[solid], minlength=count + 1)
    largest = [index for index in np.argsort(-areas)[:8] if areas[index] >= least]
    specks = np.flatnonzero((areas > 0) & (areas < least))
    masks = []
    for index in largest:
        near = patches[ndimage.binary_dilation(patches == index, iterations=len(patches) // 16)]
        masks.append(np.isin(patches, [index, *np.intersect1d(near, specks)]))
    return [ndimage.binary_fill_holes(mask) for mask in masks]


def parts_of(pixels: NDArray[np.uint8]) -> list[Part]:
    """The parts of an RGBA drawing (H, W, 4): each patch, each whole ink, and all symbols as one.

    A hole in a symbol is no part: blur closes it in a photograph of the drawing itself.
    """
    nearest, inks = _inks(pixels)
    least, symbol, most = np.multiply(PART_AREA, (nearest >= 0).sum())
    found = [(ink, mask) for n, ink in enumerate(inks) for mask in _patches(nearest == n, least)]
    symbols = [(ink, mask) for ink, mask in found if mask.sum() <= symbol]

    def is_hole(ink: Colour, mask: Mask) -> bool:
        return any(other != ink and around[mask].all() for other, around in symbols)

    found = [(ink, mask) for ink, mask in found if mask.sum() <= most and not is_hole(ink, mask)]
    symbols = [(ink, mask) for ink, mask in found if mask.sum() <= symbol]
    groups = [[patch for patch in found if patch[0] == ink] for ink in inks]
    if len({ink for ink, _ in symbols}) > 1:
        groups.append(symbols)
    parts = [Part.of(pixels, mask, ink) for ink, mask in found]
    for group in groups:
        whole = np.any([mask for _, mask in group], 0)
        if len(group) > 1 and whole.sum() <= most:
            darkest = min((ink for ink, _ in group), key=sum)
            parts.append(replace(Part.of(pixels, whole, darkest), letter=None))
    return parts


def recoloured(drawing: Image.Image, which: float, colour: Colour) -> Image.Image:
    """The drawing with one of its inks, chosen by `which` from 0 to 1, in another colour."""
    pixels = np.array(drawing)
    nearest, inks = _inks(pixels)
    pixels[nearest == int(which * len(inks)), :3] = colour
    return Image.fromarray(pixels)


def inked(mask: Image.Image, ink: Colour) -> Image.Image:
    """An RGBA image of `mask`, in the colour `ink`."""
    mark = Image.new("RGBA", mask.size, ink)
    mark.putalpha(mask)
    return mark


def placed(base: Image.Image, mark: Image.Image, box: tuple[int, ...], keep: float) -> Image.Image:
    """A copy of `base` with `mark` in the middle of `box`.

    With `keep` 0 the mark is stretched to the box, and with 1 it keeps its own proportions.
    """
    room = np.array([box[2] - box[0], box[3] - box[1]])
    own = np.array(mark.size) * np.sqrt(room.prod() / np.prod(mark.size))
    size = np.minimum(room ** (1 - keep) * own**keep, 1.15 * room.max()).round().clip(2).astype(int)
    corner = (np.array(box[:2]) + (room - size) // 2).clip(0)
    placed = base.copy()
    placed.alpha_composite(mark.resize(tuple(size)), tuple(corner))
    return placed


#: The most characters among which a reader can see that one has changed.
SHORT_TEXT = 3
#: The share of misspellings that have one character more, if they stay short.
LONGER = 0.2
#: The share of unchanged letters that are set anew too, or the typeface would tell.
RETYPED = 0.7


@dataclass(frozen=True)
class Spelling:
    """The lettering of a drawing, which can be set anew with the same characters or others."""

    drawing: Image.Image
    #: Two or more letters in a row, from left to right, or else none.
    letters: list[Part]

    @classmethod
    def of(cls, drawing: Image.Image, parts: list[Part]) -> Self:
        """Find the longest row of letters among a drawing's parts.

        Only the ink that covers most of the letters counts, as a hole in an 8 is no letter.
        """
        found, areas = [part for part in parts if part.letter], Counter[Colour]()
        for part in found:
            areas[part.ink] += part.cutting.width * part.cutting.height
        found = [part for part in found if areas[part.ink] == max(areas.values())]
        rows = [[other for other in found if _are_level(part, other)] for part in found]
        longest = max(rows, key=len) if rows else []
        row = sorted(longest, key=lambda part: part.box)
        is_apart = all(one.box[2] <= other.box[0] + 3 for one, other in pairwise(row))
        return cls(drawing, row if len(row) > 1 and is_apart else [])

    @property
    def text(self) -> str:
        return "".join(part.letter[0] for part in self.letters if part.letter)

    def misspellings(self, texts: list[str], rng: np.random.Generator) -> Iterator[str]:
        """Endless misspellings of the text.

        Each has one character changed, or most of a long text, and perhaps one more in front. Each
        place takes the characters in turn. A place where many of the classes' `texts` agree,
        counted from their ends, is seldom changed, as their siblings will agree there too.
        """
        characters, own = lettering.alphabet(self.text), lettering.canonical(self.text)
        others = [[c for c in characters if lettering.canonical(c) != kept] for kept in own]
        turns = [cycle(rng.permutation(each)) for each in others]
        alike = {
            lettering.canonical(text) for text in texts if lettering.alphabet(text) == characters
        }
        seen = Counter(pair for text in alike for pair in enumerate(reversed(text)))
        chances = np.array([seen[pair] ** -2.0 for pair in enumerate(reversed(own))])[::-1]
        changed = 1 if len(own) <= SHORT_TEXT else len(own) - 1
        while True:
            text = list(self.text)
            for place in rng.choice(len(text), changed, replace=False, p=chances / chances.sum()):
                text[place] = next(turns[place])
            is_longer = len(text) < SHORT_TEXT and rng.random() < LONGER
            first = rng.choice(list(characters))
            yield "".join([first, *text] if is_longer else text)

    def spelt(self, text: str, rng: np.random.Generator) -> Image.Image:
        """The drawing with `text` as its lettering, in a typeface that is like its own."""
        _, faces = self.letters[0].letter or ("", [])
        face, drawing = faces[rng.integers(len(faces))], self.drawing
        if len(text) != len(self.letters):
            boxes = np.array([part.box for part in self.letters])
            for part in self.letters:
                drawing = _without(drawing, part, self.drawing)
            whole = (*boxes[:, :2].min(0), *boxes[:, 2:].max(0))
            mark = inked(lettering.glyph(text, *face), self.letters[0].ink)
            return placed(drawing, mark, whole, 0.5)
        for place, part in enumerate(self.letters):
            if rng.random() < RETYPED or text[place] != self.text[place]:
                mark = inked(lettering.glyph(text[place], *face), part.ink)
                keep = 0.8 if mark.width < 0.45 * mark.height else 0  # or an I becomes a block
                drawing = placed(_without(drawing, part, self.drawing), mark, part.box, keep)
        return drawing


def _are_level(one: Part, other: Part) -> bool:
    """Whether two letters stand on one line, at about one size."""
    heights = one.cutting.height, other.cutting.height
    tolerance = 0.3 * min(heights)
    return abs(one.box[3] - other.box[3]) < tolerance and tolerance > 0.18 * max(heights)


def _without(drawing: Image.Image, part: Part, original: Image.Image) -> Image.Image:
    """`drawing` with `part` erased, where `original` is the drawing that it was found in."""
    is_hole = (np.asarray(part.rest) != np.asarray(original)).any(2)
    return Image.composite(part.rest, drawing, Image.fromarray(is_hole))
