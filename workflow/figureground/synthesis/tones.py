"""Changes of colour and contrast, with separate parameters for every image of a batch.

Saved models name `equalise` as their preprocessing, so a change to it needs a new name.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from figureground.support.seeding import uniform
from figureground.synthesis.settings import Jitter


def _grey(images: Tensor) -> Tensor:
    return 0.2989 * images[:, :1] + 0.587 * images[:, 1:2] + 0.114 * images[:, 2:]


def adjust(images: Tensor, factors: Tensor, hue: Tensor) -> Tensor:
    """Change brightness, contrast and saturation by `factors` (3, N, 1, 1, 1), and then the hue.

    `hue` is a share of a whole turn.
    """
    brightness, contrast, saturation = factors
    images = (images * brightness).clamp(0, 1)
    images = _grey(images).mean((2, 3), keepdim=True).lerp(images, contrast).clamp(0, 1)
    images = _grey(images).lerp(images, saturation).clamp(0, 1)

    top = images.amax(1, keepdim=True)
    chroma = top - images.amin(1, keepdim=True)
    red, green, blue = (images / chroma.clamp_min(1e-6)).split(1, 1)
    sixths = torch.where(images[:, 1:2] == top, blue - red + 2, red - green + 4)
    sixths = torch.where(images[:, :1] == top, green - blue, sixths) + 6 * hue
    place = torch.cat([sixths + 5, sixths + 3, sixths + 1], 1) % 6
    return top - chroma * place.minimum(4 - place).clamp(0, 1)


def jitter(images: Tensor, ranges: Jitter, strength: float, rng: torch.Generator) -> Tensor:
    """torchvision's ColorJitter in a fixed order, and then an exposure."""
    draws = strength * uniform(rng, 4, len(images), 1, 1, 1, low=-1)
    images = adjust(images, 1 + ranges.factor * draws[:3], ranges.hue * draws[3])
    low, high = ranges.exposure
    exposure = uniform(rng, len(images), 1, 1, 1, low=low, high=high)
    return (images * (1 + strength * (exposure - 1))).clamp(0, 1)


def equalise(images: Tensor) -> Tensor:
    """Pillow's autocontrast with a cut-off of 1%, then its equalize, on floats in [0, 1].

    An image under 64 by 64 pixels is counted as if enlarged to that: Pillow rounds its step down,
    which at 32 would white out a quarter of the pixels.

    Gradients pass straight through, so attacks and saliency are not blinded by the rounding.
    """
    levels = (255 * images.detach()).round().long().flatten(2)
    total, ramp = levels.shape[2], torch.arange(256, device=images.device)

    def histogram(values: Tensor) -> Tensor:
        return values.new_zeros(*values.shape[:2], 256).scatter_add(
            2, values, torch.ones_like(values)
        )

    below = histogram(levels).cumsum(2)
    low = (below <= total // 100).sum(2, keepdim=True)
    high = (below < total - total // 100).sum(2, keepdim=True)
    stretched = ((ramp - low) * 255 // (high - low).clamp_min(1)).clamp(0, 255)
    levels = stretched.where(high > low, ramp).gather(2, levels)

    copies = max(1, 64**2 // total)
    counts = copies * histogram(levels)
    step = (copies * total - counts.gather(2, levels.amax(2, keepdim=True))) // 255
    flattened = (F.pad(counts.cumsum(2), (1, -1)) + step // 2) // step.clamp_min(1)
    levels = flattened.clamp(max=255).where(step > 0, ramp).gather(2, levels)
    return levels.view_as(images) / 255 + (images - images.detach())
