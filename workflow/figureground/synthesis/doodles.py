"""Random solid shapes, as masks trimmed to their ink. Fonts have few as plain as a pictogram's."""

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageOps

SIDE = 64
#: Where bars end. On so coarse a grid they often meet.
GRID = (8, 20, 32, 32, 44, 56)


def bars(rng: np.random.Generator) -> Image.Image:
    """A few bars and dots, mostly upright or level, and more often than not symmetric."""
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
    mask = Image.new("L", (SIDE, SIDE), 255 * (rng.random() < 0.3))
    draw = ImageDraw.Draw(mask)
    for _ in range(rng.integers(2, 5)):
        corners = [*rng.integers(0, 30, 2).tolist(), *rng.integers(34, SIDE, 2).tolist()]
        (draw.rectangle if rng.random() < 0.6 else draw.ellipse)(corners, 255)
    return mask.crop(mask.getbbox())
