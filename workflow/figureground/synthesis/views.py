"""Random views of real images, for contrastive learning."""

import math

import torch
from torch import Tensor

from figureground.streams import uniform
from figureground.synthesis import warps

ASPECT = 4 / 3
TRIES = 10


def crop_and_flip(
    images: Tensor, smallest_area: float, rng: torch.Generator, flips: float = 0.5
) -> Tensor:
    """RandomResizedCrop and RandomHorizontalFlip, on float images (N, C, H, W).

    As in torchvision, a crop is the first of ten draws that fits, or else the whole image.
    """
    count, _, height, width = images.shape
    full = torch.tensor([width, height], device=images.device)
    area = height * width * uniform(rng, count, TRIES, low=smallest_area)
    aspect = uniform(rng, count, TRIES, low=-math.log(ASPECT), high=math.log(ASPECT)).exp()
    tries = torch.stack([area * aspect, area / aspect], 2).sqrt()
    tries = torch.cat([tries, full.expand(count, 1, 2)], 1)
    first = (tries <= full).all(2).float().argmax(1)
    extent = tries[torch.arange(count, device=images.device), first]
    box = torch.cat([uniform(rng, count, 2) * (full - extent), extent], 1)
    matrices = warps.crop(box, uniform(rng, count) < flips, (height, width))
    return warps.warp(images, matrices, padding="border")
