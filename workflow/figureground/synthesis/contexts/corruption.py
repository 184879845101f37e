"""Corrupted CIFAR-10: the context is one of ten corruptions (Hendrycks and Dietterich 2019).

They are in the order in which Qi et al. 2022 list them. Each takes an image (H, W, 3) in [0, 1].
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from skimage import draw

Picture = NDArray[np.float64]
Rng = np.random.Generator

#: The mean colour and the spread of the five photographs of frost that the original blends in.
FROSTS = (
    ((0.30, 0.58, 0.65), 0.06),
    ((0.79, 0.81, 0.84), 0.07),
    ((0.79, 0.81, 0.84), 0.07),
    ((0.54, 0.60, 0.65), 0.10),
    ((0.44, 0.48, 0.53), 0.13),
)


def _hsv(image: Picture) -> tuple[Picture, Picture, Picture]:
    """Hue, saturation and value. The hue is each channel's dip below the value; grey has red's."""
    value = image.max(2, keepdims=True)
    chroma = value - image.min(2, keepdims=True)
    dips = np.where(chroma > 0, (value - image) / np.maximum(chroma, 1e-12), (0, 1, 1))
    return dips, chroma / np.maximum(value, 1e-12), value


def saturate(image: Picture, level: tuple[float, float], rng: Rng) -> Picture:
    dips, saturation, value = _hsv(image)
    return value * (1 - dips * (level[0] * saturation + level[1]).clip(0, 1))


def elastic(image: Picture, level: tuple[float, float, float], rng: Rng) -> Picture:
    side = len(image)
    strength, smoothing, shift = (side * share for share in level)
    corners = side // 2 + side // 3 * np.array([[1, 1], [1, -1], [-1, -1]])
    moved = corners + rng.uniform(-shift, shift, (3, 2))
    back = np.linalg.solve(np.c_[moved, np.ones(3)], corners)
    grid = np.indices(image.shape[:2]).astype(float)
    affine = np.einsum("ij,ihw->jhw", back[:2], grid) + back[2, :, None, None]
    noise = rng.uniform(-1, 1, grid.shape)
    fields = ndimage.gaussian_filter(noise, (0, smoothing, smoothing), truncate=3)
    planes = list(image.transpose(2, 0, 1))
    for places, border in ((affine, "mirror"), (grid + strength * fields, "reflect")):
        planes = [ndimage.map_coordinates(plane, places, order=1, mode=border) for plane in planes]
    return np.stack(planes, 2)


def impulse(image: Picture, level: float, rng: Rng) -> Picture:
    return np.where(rng.random(image.shape) < level, rng.integers(0, 2, image.shape), image)


def brightness(image: Picture, level: float, rng: Rng) -> Picture:
    dips, saturation, value = _hsv(image)
    return (value + level).clip(0, 1) * (1 - dips * saturation)


def contrast(image: Picture, level: float, rng: Rng) -> Picture:
    mean = image.mean((0, 1))
    return mean + level * (image - mean)


def gaussian_noise(image: Picture, level: float, rng: Rng) -> Picture:
    return image + rng.normal(0, level, image.shape)


def defocus(image: Picture, level: tuple[float, float], rng: Rng) -> Picture:
    radius, smoothing = level
    disc = (np.hypot(*np.mgrid[-2:3, -2:3]) <= radius).astype(float)
    kernel = ndimage.gaussian_filter(disc / disc.sum(), smoothing, radius=1, mode="constant")
    return ndimage.convolve(image, kernel[..., None], mode="mirror")


def pixelate(image: Picture, level: float, rng: Rng) -> Picture:
    picture = Image.fromarray((255 * image).round().astype(np.uint8))
    small = picture.resize(
        (int(picture.width * level), int(picture.height * level)), Image.Resampling.BOX
    )
    return np.asarray(small.resize(picture.size, Image.Resampling.BOX)) / 255


def gaussian_blur(image: Picture, level: float, rng: Rng) -> Picture:
    return ndimage.gaussian_filter(image, (level, level, 0), mode="nearest")


def frost(image: Picture, level: tuple[float, float], rng: Rng) -> Picture:
    """Frost, drawn as grain with short needles in the colours of the original's photographs."""
    ice = ndimage.gaussian_filter(rng.standard_normal(image.shape[:2]), 0.6)
    ice /= ice.std()
    starts = rng.integers(0, len(ice), (12, 2))
    needles = rng.uniform(4, 16, 12) * np.exp(2j * np.pi * rng.random(12))
    ends = (starts + np.c_[needles.real, needles.imag]).clip(0, len(ice) - 1).astype(int)
    for start, end in zip(starts, ends, strict=True):
        ice[draw.line(*start, *end)] += 2
    colour, spread = FROSTS[rng.integers(len(FROSTS))]
    layer = np.add(colour, spread * ((ice - ice.mean()) / ice.std())[..., None]).clip(0, 1)
    return level[0] * image + level[1] * layer


#: Each corruption, with its levels 1 to 5.
CORRUPTIONS: dict[Callable[[Picture, Any, Rng], Picture], Sequence[Any]] = {
    saturate: ((0.3, 0), (0.1, 0), (1.5, 0), (2, 0.1), (2.5, 0.2)),
    elastic: (
        (0, 0, 0.08),
        (0.05, 0.2, 0.07),
        (0.08, 0.06, 0.06),
        (0.1, 0.04, 0.05),
        (0.1, 0.03, 0.03),
    ),
    impulse: (0.01, 0.02, 0.03, 0.05, 0.07),
    brightness: (0.05, 0.1, 0.15, 0.2, 0.3),
    contrast: (0.75, 0.5, 0.4, 0.3, 0.15),
    gaussian_noise: (0.04, 0.06, 0.08, 0.09, 0.1),
    defocus: ((0.3, 0.4), (0.4, 0.5), (0.5, 0.6), (1, 0.2), (1.5, 0.1)),
    pixelate: (0.95, 0.9, 0.85, 0.75, 0.65),
    gaussian_blur: (0.4, 0.6, 0.7, 0.8, 1),
    frost: ((1, 0.2), (1, 0.3), (0.9, 0.4), (0.85, 0.4), (0.75, 0.45)),
}


def apply_corruption(
    images: NDArray[np.uint8], contexts: NDArray[np.int64], severity: int, rng: Rng
) -> NDArray[np.uint8]:
    """Corrupt square images (N, 1 or 3, S, S), giving (N, 3, S, S)."""
    operators = list(CORRUPTIONS.items())
    corrupted = np.empty((len(images), 3, *images.shape[2:]), np.uint8)
    for row, context in enumerate(contexts):
        corrupt, levels = operators[context]
        image = np.broadcast_to(images[row], corrupted.shape[1:]).transpose(1, 2, 0) / 255
        changed = corrupt(image, levels[severity - 1], rng).clip(0, 1)
        corrupted[row] = (255 * changed + 1e-6).transpose(2, 0, 1)  # truncates, as the original
    return corrupted
