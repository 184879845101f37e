"""Random poses of templates, and their observation in a context (Jin and Rinard 2021)."""

import torch
from torch import Tensor

from figureground.streams import integers, uniform
from figureground.synthesis import warps
from figureground.synthesis.camera import box_blur
from figureground.synthesis.settings import Augmentation


def random_poses(
    count: int, size: tuple[int, int], ranges: Augmentation, strength: float, rng: torch.Generator
) -> Tensor:
    """(count, 3, 3) matrices for RandomAffine and then RandomPerspective, without their rounding.

    `strength` in [0, 1] scales every range, and is the probability of a perspective.
    """
    height, width = size
    angle, shear, x, y = strength * uniform(rng, 4, count, low=-1, high=1)
    low, high = ranges.scale
    scale = 1 + strength * (uniform(rng, count, low=low, high=high) - 1)
    shift = ranges.shift * torch.stack([x * width, y * height], 1)
    affine = warps.affine(ranges.rotation * angle, shift, scale, ranges.shear * shear, size)

    outward = torch.tensor([[-1, -1], [1, -1], [1, 1], [-1, 1]], device=rng.device)
    extent = torch.tensor([width, height], device=rng.device)
    corners = ((outward + 1) / 2 * (extent - 1)).expand(count, 4, 2)
    reach = (uniform(rng, count, 1, 1) < strength) * (strength * ranges.perspective * extent / 2)
    moved = corners - outward * reach * uniform(rng, count, 4, 2)
    return affine @ warps.perspective(corners, moved)


def augment(glyphs: Tensor, ranges: Augmentation, strength: float, rng: torch.Generator) -> Tensor:
    """Pose, blur and re-ink light-on-dark glyphs (N, C, H, W) in [0, 1]."""
    count, _, height, width = glyphs.shape
    posed = warps.warp(glyphs, random_poses(count, (height, width), ranges, strength, rng))
    widest = round(strength * ((ranges.blur - 1) // 2))
    blurred = box_blur(posed, integers(rng, count, 2, below=widest + 1))
    return blurred.masked_fill(blurred > ranges.threshold, 1)


def observe(objects: Tensor, contexts: Tensor) -> Tensor:
    return (2 * objects + contexts) / 3
