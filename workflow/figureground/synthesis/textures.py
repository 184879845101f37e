"""Random fields, shapes and colours, from which scenes and blemishes are made.

Each function draws `count` of them at once, one for every image of a batch.
"""

import math

import torch
from torch import Tensor

from figureground.support.seeding import normal, uniform


def axis(size: int, device: torch.device) -> Tensor:
    """The centres of `size` pixels, on an axis from -1 to 1."""
    return (torch.arange(size, device=device) + 0.5) * (2 / size) - 1


def clouds(rng: torch.Generator, count: int, size: int, waves: int, channels: int = 1) -> Tensor:
    """Smooth noise (N, C, size, size) of unit variance, with up to `waves` half-waves a side."""
    order = torch.arange(waves, device=rng.device)
    phases = uniform(rng, 2, 1, waves, high=2 * math.pi)
    rows, columns = (math.pi / 2 * axis(size, rng.device)[:, None] * (order + 1) + phases).cos()
    frequency = 1 + (order[:, None] ** 2 + order**2).sqrt()
    spectrum = frequency ** -uniform(rng, count, 1, 1, 1, low=0.3, high=1.8)
    spectrum = 2 * spectrum / spectrum.square().sum((2, 3), keepdim=True).sqrt()
    return rows @ (spectrum * normal(rng, count, channels, waves, waves)) @ columns.T


def slopes(rng: torch.Generator, count: int, size: int) -> Tensor:
    """Signed distances (N, 1, size, size) from random lines across the image."""
    angle = uniform(rng, count, 1, 1, 1, high=2 * math.pi)
    along = axis(size, rng.device)
    offset = uniform(rng, count, 1, 1, 1, low=-0.9, high=0.9)
    return (angle.cos() * along + offset) + angle.sin() * along[:, None]


def patches(rng: torch.Generator, count: int, size: int, largest: float) -> Tensor:
    """Masks (N, 1, size, size) of one upright rectangle each."""
    centres = uniform(rng, 2, count, 1, 1, low=-0.7, high=0.7)
    reach = uniform(rng, 2, count, 1, 1, low=0.2 * largest, high=largest)
    x, y = ((reach - (axis(size, rng.device) - centres).abs()) * size / 2).clamp(0, 1)
    return y[..., None] * x[..., None, :]


def paints(rng: torch.Generator, count: int) -> Tensor:
    """Colours (N, 3, 1, 1): mostly dull, as the world is, and sometimes vivid."""
    tint = normal(rng, count, 3, 1, 1) * uniform(rng, count, 1, 1, 1).square() * 0.7
    return (uniform(rng, count, 1, 1, 1, low=0.2).square() * tint.exp()).clamp(max=1)


def backdrops(rng: torch.Generator, count: int, size: int) -> Tensor:
    """Clutter (N, 3, size, size): two paints in blotches or clouds, and a bar of a third."""
    hardness = uniform(rng, count, 1, 1, 1, low=-1.5, high=2.5).exp()
    field = clouds(rng, count, size, 20) + normal(rng, count, 1, 1, 1)
    scenes = torch.lerp(paints(rng, count), paints(rng, count), (hardness * field).sigmoid())
    reach = uniform(rng, count, 1, 1, 1, low=-0.3, high=0.5)
    bar = ((reach - slopes(rng, count, size).abs()) * size / 2).clamp(0, 1)
    return scenes.lerp_(paints(rng, count), bar)
