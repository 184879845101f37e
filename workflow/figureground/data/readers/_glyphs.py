"""Draws characters from font files, dark on white like any other drawing."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps

DRAWN_AT = 256  # pixels; drawn large and reduced, so that hinting does not bend the shapes


def draw(font_file: Path, text: str, size: int, ink: int) -> NDArray[np.uint8]:
    """A (1, size, size) image with `text` centred and `ink` pixels long."""
    # The basic layout is in every build of Pillow, so all machines draw the same glyphs.
    font = ImageFont.truetype(font_file, DRAWN_AT, layout_engine=ImageFont.Layout.BASIC)
    canvas = Image.new("L", (3 * DRAWN_AT, 3 * DRAWN_AT))
    ImageDraw.Draw(canvas).text((1.5 * DRAWN_AT, 1.5 * DRAWN_AT), text, 255, font, anchor="mm")
    glyph = canvas.crop(canvas.getbbox())
    side = round(max(glyph.size) * size / ink)
    square = Image.new("L", (side, side))
    square.paste(glyph, ((side - glyph.width) // 2, (side - glyph.height) // 2))
    return np.asarray(ImageOps.invert(square.resize((size, size), Image.Resampling.BOX)))[None]
