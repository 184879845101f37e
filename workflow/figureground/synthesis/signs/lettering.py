"""Draws letters, symbols and plain shapes as masks, and recognises a character from its mask.

The fonts are those that matplotlib and Pillow install. Every mask is trimmed to its ink.
"""

import string
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageDraw, ImageFont, ImageOps

FONTS = ("DejaVuSans-Bold", "DejaVuSans", "DejaVuSerif-Bold", "DejaVuSans-BoldOblique")
FONT_CHANCES = (0.5, 0.25, 0.15, 0.1)
#: Arrows, geometric shapes, miscellaneous symbols and dingbats.
BLOCKS = ((0x2190, 0x21A0), (0x25A0, 0x25D0), (0x2600, 0x2630), (0x2638, 0x269C), (0x2729, 0x274B))
SYMBOLS = "".join(chr(point) for block in BLOCKS for point in range(*block))
ALPHABETS = string.digits, string.ascii_uppercase, string.ascii_lowercase
CHARACTERS = "".join(ALPHABETS)
PILLOW_FONT = "Aileron"  # the font that Pillow holds
#: A font, and how many pixels its strokes are widened by.
Face = tuple[str, int]
FACES: tuple[Face, ...] = (
    *(("DejaVuSans", wider) for wider in (0, 1, 2)),
    *(("cmss10", wider) for wider in (1, 2)),
    *((PILLOW_FONT, wider) for wider in (1, 2)),
    *(("DejaVuSans-Bold", 0), ("DejaVuSerif", 1), ("DejaVuSerif-Bold", 0)),
)
LEAST_LIKENESS = 0.66  # the correlation from which a shape is taken for a character
NEAREST_FACES = 4  # how many faces may stand in for a drawing's own


@cache
def font(name: str, size: int = 64) -> ImageFont.FreeTypeFont:
    if name == PILLOW_FONT:
        return cast(ImageFont.FreeTypeFont, ImageFont.load_default(size))
    package = find_spec("matplotlib")  # importing it would take a second
    assert package and package.origin
    path = Path(package.origin).parent / "mpl-data" / "fonts" / "ttf" / f"{name}.ttf"
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def glyph(text: str, name: str, wider: int = 0) -> Image.Image:
    """The mask of some text trimmed to its ink."""
    page = Image.new("L", (96 * (len(text) + 1), 128))
    ImageDraw.Draw(page).text((24, 24), text, 255, font(name), stroke_width=wider)
    return page.crop(page.getbbox())


def word(rng: np.random.Generator, length: int) -> Image.Image:
    """The mask of some digits or letters, trimmed to their ink."""
    alphabets = (string.digits, string.digits, string.ascii_uppercase, string.ascii_letters)
    characters = rng.choice(list(alphabets[rng.integers(len(alphabets))]), length)
    return glyph("".join(characters), rng.choice(FONTS, p=FONT_CHANCES))


def symbol(rng: np.random.Generator) -> Image.Image:
    """The mask of one symbol, trimmed to its ink."""
    return glyph(SYMBOLS[rng.integers(len(SYMBOLS))], FONTS[0])


def _shape(mask: Image.Image) -> NDArray[np.float32]:
    """A mask as a unit vector, so that the product of two is their correlation."""
    pixels = np.asarray(mask.resize((16, 16), Image.Resampling.BILINEAR), np.float32).ravel()
    pixels = pixels - pixels.mean()
    return pixels / (np.linalg.norm(pixels) + 1e-6)


@cache
def _shapes() -> NDArray[np.float32]:
    return np.array([[_shape(glyph(each, *face)) for face in FACES] for each in CHARACTERS])


def recognise(mask: Image.Image) -> tuple[str, list[Face]] | None:
    """The character that a trimmed mask shows, and the nearest faces. None if it is like none."""
    likeness = _shapes() @ _shape(mask)
    likeness[: len(string.digits)] += 0.04  # 0 before O, and 1 before l
    best = likeness.max(1).argmax()
    faces = [FACES[index] for index in np.argsort(-likeness[best])[:NEAREST_FACES]]
    is_legible = likeness.max() > LEAST_LIKENESS and mask.width < 1.3 * mask.height
    return (CHARACTERS[best], faces) if is_legible else None


def alphabet(text: str) -> str:
    """The alphabet that most of `text` is in: digits, capitals or small letters."""
    return max(ALPHABETS, key=lambda letters: sum(each in letters for each in text))


def canonical(text: str) -> str:
    """One spelling for all texts that `recognise` cannot tell apart."""
    return text.casefold().translate(str.maketrans("oilj", "0111"))


#: The side of the masks that `bars` and `blob` draw.
SIDE = 64
#: Where bars end. On so coarse a grid they often meet.
GRID = (8, 20, 32, 32, 44, 56)


def bars(rng: np.random.Generator) -> Image.Image:
    """A few bars and dots, mostly upright or level, and more often than not symmetric.

    Fonts have few shapes as plain as a pictogram's.
    """
    mask, width = Image.new("L", (SIDE, SIDE)), int(rng.integers(6, 18))
    draw = ImageDraw.Draw(mask)
    for _ in range(rng.integers(1, 5)):
        start, end = rng.choice(GRID, (2, 2))
        kind = rng.choice(["upright", "level", "slanted", "dot"])
        end = np.where([kind in ("upright", "dot"), kind in ("level", "dot")], start, end)
        if (start == end).all():
            draw.ellipse([*(start - 0.7 * width), *(start + 0.7 * width)], 255)
        else:
            # mypy picks the overload of `where` that returns indices.
            draw.line(start.tolist() + end.tolist(), 255, width)  # type: ignore[attr-defined]
    mask = ImageChops.lighter(mask, ImageOps.mirror(mask)) if rng.random() < 0.6 else mask
    return mask.crop(mask.getbbox())


def blob(rng: np.random.Generator) -> Image.Image:
    """A box, or a few boxes and ellipses on one another."""
    mask = Image.new("L", (SIDE, SIDE), 255 if rng.random() < 0.3 else 0)
    draw = ImageDraw.Draw(mask)
    for _ in range(rng.integers(2, 5)):
        corners = [*rng.integers(0, 30, 2).tolist(), *rng.integers(34, SIDE, 2).tolist()]
        (draw.rectangle if rng.random() < 0.6 else draw.ellipse)(corners, 255)
    return mask.crop(mask.getbbox())
