"""Synthetic photographs of a product from its catalogue picture: alone, in a heap, on a shelf.

A composite shows one product only, so a new class leaves the cached features of the rest valid.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image, ImageEnhance, ImageFilter

from figureground.synthesis import textures
from figureground.synthesis.masks import Picture

LAYOUTS = ("alone", "heap", "shelf")
BILINEAR = Image.Resampling.BILINEAR


def _put(
    scene: Image.Image,
    product: Image.Image,
    middle: Sequence[float],
    extent: float,
    angle: float = 0,
    shade: float = 1,
) -> None:
    """Paste a copy of `product` into `scene`.

    `middle` and `extent`, the geometric mean of its sides, are shares of the scene's side.
    """
    scale = extent * scene.width / np.sqrt(product.width * product.height)
    width, height = (max(round(scale * side), 1) for side in product.size)
    copy = product.resize((width, height), BILINEAR).rotate(angle, BILINEAR, expand=True)
    x, y = (round(m * scene.width - side / 2) for m, side in zip(middle, copy.size, strict=True))
    scene.paste(ImageEnhance.Brightness(copy).enhance(shade), (x, y), copy)


def _shelf(scene: Image.Image, product: Image.Image, rng: Generator) -> None:
    """Fill the scene with rows of upright copies."""
    height, shade = rng.uniform(0.22, 0.5), rng.uniform(0.55, 1)
    width = height * min(product.width / product.height, 1.5)
    extent = width * np.sqrt(product.height / product.width)
    for y in np.arange(rng.uniform(0, height), 1 + height / 2, height * rng.uniform(1.1, 1.4)):
        for x in np.arange(rng.uniform(-0.2, 0), 1, max(width, 0.05)):
            _put(scene, product, (x + width / 2, y), extent, 0, shade * rng.uniform(0.8, 1))


def _heap(scene: Image.Image, product: Image.Image, rng: Generator) -> None:
    """Pile up copies at any angle: darker further down, and smaller towards the back."""
    extent, reach = np.exp(rng.uniform(-2, -0.9)), rng.uniform(0.35, 0.65, 2)
    count, recession = round(8 * reach.prod() / extent**2), rng.uniform(0, 0.6)
    middle, lie = rng.normal(0.5, 0.06, 2), rng.uniform(0, 360)
    disorder = 20 if max(product.size) > 2 * min(product.size) and rng.random() < 0.6 else 180
    product = product.reduce(2) if extent < 0.25 and min(product.size) > 1 else product
    for depth in np.linspace(0, 1, count):
        place = middle + reach * rng.uniform(-1, 1, 2)
        size = extent * rng.uniform(0.9, 1.1) * (1 + recession * (place[1] - 0.5))
        shade = min(0.25 + depth, 1) * rng.uniform(0.8, 1)
        _put(scene, product, place.tolist(), size, lie + rng.uniform(-disorder, disorder), shade)


def _alone(scene: Image.Image, product: Image.Image, tilt: float, rng: Generator) -> None:
    """Put one large copy near the middle."""
    width, height = product.size
    product = product.resize((max(round(width * np.exp(rng.normal(0, 0.12))), 1), height))
    extent = rng.uniform(0.5, 1.05) * np.sqrt(min(product.size) / max(product.size))
    _put(scene, product, rng.normal(0.5, 0.07, 2).tolist(), min(extent, 0.75), rng.normal(0, tilt))


def backdrop(size: int, backgrounds: Picture | None, rng: Generator) -> Image.Image:
    """A random backdrop. If the user gave backgrounds, half are taken from those."""
    if backgrounds is not None and rng.random() < 0.5:
        pixels = backgrounds[rng.integers(len(backgrounds))]
    else:
        generator = torch.Generator().manual_seed(int(rng.integers(2**31)))
        pixels = (255 * textures.backdrops(generator, 1, size)[0]).byte().numpy()
    scene = Image.fromarray(pixels.transpose(1, 2, 0)).resize((size, size), BILINEAR)
    return ImageEnhance.Brightness(scene).enhance(rng.uniform(0.4, 1))


def photographed(scene: Image.Image, rng: Generator) -> Picture:
    """The scene as a phone would take it: softer, dimmer, warmer and duller than in a studio."""
    pixels = np.asarray(scene.filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.8)))) / 255
    warmth = rng.normal(0.06, 0.1)
    gains = np.exp(rng.normal(-0.15, 0.15) + np.array([warmth, rng.normal(0, 0.02), -1.5 * warmth]))
    pixels = (gains * pixels).clip(0, 1) ** np.exp(rng.normal(0.1, 0.15))
    grey = pixels.mean(2, keepdims=True)
    pixels = grey + rng.uniform(0.7, 1.1) * (pixels - grey) + rng.normal(0, 0.01, pixels.shape)
    return (255 * pixels.clip(0, 1)).round().astype(np.uint8).transpose(2, 0, 1)


def scene_of_product(
    template: Picture,
    layout: str,
    size: int,
    tilt: float,
    backgrounds: Picture | None,
    rng: Generator,
) -> Picture:
    """One photograph in one of the `LAYOUTS`. `tilt` is a standard deviation in degrees."""
    product = Image.fromarray(template.transpose(1, 2, 0))
    product, scene = product.crop(product.getbbox()), backdrop(size, backgrounds, rng)
    if layout == "shelf" or rng.random() < 0.6:
        _shelf(scene, product, rng)
    if layout == "heap":
        _heap(scene, product, rng)
    else:
        inside = (size / 8, size / 8, 7 * size / 8, 7 * size / 8)  # without the turned corners
        scene = scene.rotate(rng.normal(0, tilt), BILINEAR).resize(scene.size, BILINEAR, inside)
    if layout == "alone":
        _alone(scene, product, tilt, rng)
    return photographed(scene, rng)
