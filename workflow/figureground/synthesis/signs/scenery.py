"""Backgrounds that need no download.

They are the photographs that scikit-image and scikit-learn install, and collages of shapes and
lettering: the dead leaves model, which has the statistics of photos.
"""

from importlib.resources import files

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor

from figureground.synthesis.signs import lettering

SIDE = 192
#: The range of a drawing's side in a close-up, in pixels.
CLOSE_UP = (130, 260)
PHOTOGRAPHS = {
    "skimage.data": (
        *("astronaut.png", "brick.png", "camera.png", "chelsea.png", "coffee.png", "coins.png"),
        *("grass.png", "gravel.png", "motorcycle_left.png", "motorcycle_right.png", "rocket.jpg"),
        *("page.png", "hubble_deep_field.jpg"),
    ),
    "sklearn": ("datasets/images/china.jpg",) * 3 + ("datasets/images/flower.jpg",),
}


def _photographs() -> list[Image.Image]:
    paths = [files(package) / name for package, names in PHOTOGRAPHS.items() for name in names]
    return [Image.open(str(path)).convert("RGB") for path in paths]


def _crop(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    extent = rng.uniform(min(SIDE, *photo.size), min(photo.size))
    left, top = (rng.uniform(0, length - extent) for length in photo.size)
    return photo.resize((SIDE, SIDE), box=(left, top, left + extent, top + extent))


def _collage(ground: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Cover `ground` with random shapes and words, whose sizes follow a power law.

    It is drawn at twice the size, for smooth edges.
    """
    side = 2 * SIDE
    canvas = ground.resize((side, side))
    draw = ImageDraw.Draw(canvas)
    count = int(np.exp(rng.uniform(3.5, 6.5)))
    radii = np.sort((7 * rng.random(count) ** -rng.uniform(0.5, 0.9)).clip(max=side / 3))[::-1]
    palette = rng.uniform(0.1, 1, (8, 1)) * np.exp(rng.normal(0, rng.random((8, 1)) ** 2, (8, 3)))
    tints = palette[rng.integers(8, size=count)] * np.exp(rng.normal(0, 0.25, (count, 1)))
    for radius, tint in zip(radii, (255 * tints).clip(0, 255).astype(int).tolist(), strict=True):
        (x, y), kind, colour = rng.uniform(0, side, 2), rng.random(), tuple(tint)
        across, down = radius * np.exp(rng.normal(0, 0.35, 2))
        box = (x - across, y - down, x + across, y + down)
        edge = int(rng.integers(1, 2 + radius // 3)) if rng.random() < 0.3 else 0
        paint = {"outline": colour, "width": edge} if edge else {"fill": colour}
        if kind < 0.25:
            draw.ellipse(box, **paint)
        elif kind < 0.5:
            draw.rectangle(box, **paint)
        elif kind < 0.7:
            draw.polygon((rng.normal((x, y), radius, (3, 2))).ravel().tolist(), colour)
        elif kind < 0.96:
            reach = 4 * radius * rng.normal(0, 1, 2) * (rng.random(2) < 0.75)
            draw.line((x, y, x + reach[0], y + reach[1]), colour, int(rng.integers(1, 8)))
        else:
            mask = lettering.word(rng, int(rng.integers(1, 7)))
            height = int(min(2 * radius, 60))
            mask = mask.resize((1 + height * mask.width // mask.height, height))
            canvas.paste(colour, (int(x) - mask.width // 2, int(y)), mask)
    return canvas.reduce(2)


def _close_up(ground: Image.Image, drawing: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Paste a drawing too large to be found at this scale, so that its parts are not found."""
    side = int(rng.uniform(*CLOSE_UP))
    large, canvas = drawing.resize((side, side)), ground.copy()
    left, top = (int(middle) - side // 2 for middle in rng.uniform(0.25, 0.75, 2) * SIDE)
    canvas.paste(large, (left, top), large)
    return canvas


def _pictures(images: Tensor) -> list[Image.Image]:
    return [Image.fromarray(each) for each in images.permute(0, 2, 3, 1).cpu().numpy()]


def scenery(count: int, seed: int, artwork: Tensor, own: Tensor | None = None) -> Tensor:
    """Backgrounds as uint8 (count, 3, SIDE, SIDE): crops, collages, and close-ups of `artwork`.

    Half are crops of the user's `own` uint8 photographs, if there are any.
    """
    rng, drawings, photos = np.random.default_rng(seed), _pictures(artwork), _photographs()
    given, images = [] if own is None else _pictures(own), []
    for number in range(count):
        is_own = bool(given) and number % 4 < 2
        pool = given if is_own else photos
        image = _crop(pool[rng.integers(len(pool))], rng)
        if number % 2 and not is_own:
            image = _collage(image, rng)
        if number % 9 == 8:
            image = _close_up(image, drawings[rng.integers(len(drawings))], rng)
        images.append(np.asarray(image))
    return torch.tensor(np.stack(images)).permute(0, 3, 1, 2).contiguous()
