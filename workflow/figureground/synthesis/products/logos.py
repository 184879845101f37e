"""Synthetic crops of a logo: printed on a panel, seen at a slant, and cut out closely."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageOps

from figureground.synthesis.masks import Picture, cut_out
from figureground.synthesis.products.catalogue import as_product
from figureground.synthesis.products.composites import BILINEAR, backdrop, photographed

#: A logo has no colours of its own if its channels are nearly everywhere closer than this.
DULL = 40
#: The least difference in mean tone between a logo and its panel.
CONTRAST = 70

Colour = tuple[int, ...]


def as_logo(drawing: Picture) -> Picture:
    """The template of an RGBA logo, as `as_product` gives it. An all-white one is made black."""
    is_drawn = drawing[3] > 127
    if not is_drawn.all() and np.percentile(drawing[:3, is_drawn], 2) > 255 - DULL:
        drawing = np.concatenate([np.zeros_like(drawing[:3]), drawing[3:]])
    return as_product(np.pad(cut_out(drawing), ((0, 0), (1, 1), (1, 1))))


def _colour(rng: Generator) -> Colour:
    """White, black or a vivid colour."""
    vivid = rng.permutation([rng.integers(140, 256), rng.integers(256), rng.integers(60)])
    choices = [np.full(3, rng.integers(215, 256)), np.full(3, rng.integers(50)), vivid]
    return tuple(choices[rng.choice(3, p=(0.35, 0.2, 0.45))].tolist())


def _contrasting(tone: float, rng: Generator) -> Colour:
    while abs(np.mean(colour := _colour(rng)) - tone) < CONTRAST:
        pass
    return colour


def _printed(logo: Image.Image, rng: Generator) -> tuple[Image.Image, Colour]:
    """The logo and the colour of its panel. One without colours takes a random ink."""
    pixels = np.asarray(logo)
    inside = pixels[pixels[..., 3] >= pixels[..., 3].max() / 2, :3]
    if np.percentile(np.ptp(inside, axis=1), 98) > DULL:
        return logo, _contrasting(inside.mean(), rng)
    ink = _colour(rng)
    panel = _contrasting(float(np.mean(ink)), rng)
    inked = ImageOps.colorize(ImageOps.autocontrast(logo.convert("L")), ink, panel)
    inked.putalpha(logo.getchannel("A"))
    return inked, panel


def crop_of_logo(
    template: Picture, size: int, tilt: float, backgrounds: Picture | None, rng: Generator
) -> Picture:
    """One crop, squeezed into a square as a real one is. `tilt` is a deviation in degrees."""
    logo, colour = _printed(Image.fromarray(template.transpose(1, 2, 0)), rng)
    side = 2 * logo.width
    logo = ImageOps.expand(logo, logo.width // 2)
    corners = side * (np.array([0, 0, 0, 1, 1, 1, 1, 0]) + rng.normal(0, 0.06, 8))
    logo = logo.transform(logo.size, Image.Transform.QUAD, corners.tolist(), BILINEAR)
    logo = logo.rotate(rng.normal(0, tilt / 2), BILINEAR)
    box = np.array(logo.getchannel("A").getbbox() or (0, 0, side, side))
    margins = rng.exponential(0.1, 4).clip(max=0.5) * np.tile(box[2:] - box[:2], 2)
    logo = logo.crop(tuple((box + margins * (-1, -1, 1, 1)).round().tolist()))

    panel = Image.new("RGB", logo.size, colour)
    panel.paste(logo, mask=logo)
    clutter = backdrop(size, backgrounds, rng)
    scene = Image.blend(panel.resize((size, size), BILINEAR), clutter, rng.uniform(0, 0.3))
    coarse = max(round(size * rng.uniform(0.2, 1)), 16)  # most logos are a small part of a photo
    return photographed(scene.resize((coarse, coarse)).resize((size, size)), rng)
