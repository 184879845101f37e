"""Characters drawn from a font file, dark on white like any other drawing."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from figureground.data.store import Store

DRAWN_AT = 256  # pixels; drawn large and reduced, so that hinting does not bend the shapes


def read(
    paths: Sequence[Path], characters: Sequence[str], classes: Sequence[str], size: int, ink: int
) -> Store:
    """One `size`-pixel square a class, with its character centred and `ink` pixels long."""
    font = ImageFont.truetype(paths[0], DRAWN_AT, layout_engine=ImageFont.Layout.BASIC)
    images = np.stack([np.asarray(_draw(font, text, size, ink)) for text in characters])
    return Store(images[:, None], np.arange(len(classes), dtype=np.int64), tuple(classes))


def _draw(font: ImageFont.FreeTypeFont, text: str, size: int, ink: int) -> Image.Image:
    canvas = Image.new("L", (2 * DRAWN_AT, 2 * DRAWN_AT))
    ImageDraw.Draw(canvas).text((DRAWN_AT, DRAWN_AT), text, 255, font, anchor="mm")
    glyph = canvas.crop(canvas.getbbox())
    side = round(max(glyph.size) * size / ink)
    square = Image.new("L", (side, side))
    square.paste(glyph, ((side - glyph.width) // 2, (side - glyph.height) // 2))
    return ImageOps.invert(square.resize((size, size), Image.Resampling.BOX))
