"""Random views of real images, for augmentation and contrastive learning."""

import math
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from figureground.support.seeding import send, uniform
from figureground.synthesis import warps

#: As in torchvision: the most elongated crop, and how many crops are tried.
ASPECT, TRIES = 4 / 3, 10
#: The parts of a batch that each get their own random draw of an augmentation.
PARTS = 8


def crop_and_flip(
    images: Tensor, smallest_area: float, rng: torch.Generator, flips: float = 0.5
) -> Tensor:
    """RandomResizedCrop and RandomHorizontalFlip, on float images (N, C, H, W).

    As in torchvision, a crop is the first of ten draws that fits, or else the whole image.
    """
    count, _, height, width = images.shape
    if smallest_area == 1:  # far cheaper than warping
        return images.lerp(images.flip(3), (uniform(rng, count, 1, 1, 1) < flips).float())
    full = send(torch.tensor([width, height]), images.device)
    area = height * width * uniform(rng, count, TRIES, low=smallest_area)
    aspect = uniform(rng, count, TRIES, low=-math.log(ASPECT), high=math.log(ASPECT)).exp()
    tries = torch.stack([area * aspect, area / aspect], 2).sqrt()
    tries = torch.cat([tries, full.expand(count, 1, 2)], 1)
    first = (tries <= full).all(2).float().argmax(1)
    extent = tries[torch.arange(count, device=images.device), first]
    box = torch.cat([uniform(rng, count, 2) * (full - extent), extent], 1)
    matrices = warps.crop(box, uniform(rng, count) < flips, (height, width))
    return warps.warp(images, matrices, padding="border")


def augment(images: Tensor, kind: str) -> Tensor:
    """Apply the augmentation `kind`, one of `methods._settings.Augment`.

    It draws from torch's default generator. A draw for each image would cost more than a small
    network's step, so the images share `PARTS` draws.
    """
    if kind == "none":
        return images
    order = send(torch.randperm(len(images)), images.device)
    changed = torch.cat([_transform(kind)(images[part]) for part in order.chunk(PARTS)])
    return changed[order.argsort()]


@cache
def _transform(kind: str) -> Callable[[Tensor], Tensor]:
    if kind == "turns":
        return lambda images: images.rot90(int(torch.randint(4, ())), (2, 3))
    if kind == "uda-randaugment":
        from figureground.synthesis.randaugment import randaugment  # slow to import

        return randaugment
    from torchvision.transforms import v2  # slow to import

    if kind == "jitter":
        return v2.Compose([v2.ColorJitter(0.3, 0.3, 0.3, 0.3), v2.RandomGrayscale(0.1)])
    return v2.RandAugment()
