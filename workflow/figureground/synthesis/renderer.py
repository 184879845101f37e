"""The renderer of Jin and Rinard 2021: poses templates at random, and sets them in a context.

Every image of a batch has its own parameters.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from figureground.support.seeding import send, uniform
from figureground.synthesis import warps
from figureground.synthesis.settings import Augmentation


def random_poses(
    count: int,
    size: tuple[int, int],
    ranges: Augmentation,
    strength: float,
    rng: torch.Generator,
    always_tilt: bool = False,
) -> Tensor:
    """(count, 3, 3) matrices for RandomAffine and then RandomPerspective, without their rounding.

    `strength` in [0, 1] scales every range, and is the probability of a perspective unless
    `always_tilt`.
    """
    height, width = size
    angle, shear, x, y = strength * uniform(rng, 4, count, low=-1, high=1)
    low, high = ranges.scale
    scale = 1 + strength * (uniform(rng, count, low=low, high=high) - 1)
    shift = ranges.shift * torch.stack([x * width, y * height], 1)
    affine = warps.affine(ranges.rotation * angle, shift, scale, ranges.shear * shear, size)

    outward = send(torch.tensor([[-1, -1], [1, -1], [1, 1], [-1, 1]]), rng.device)
    extent = send(torch.tensor([width, height]), rng.device)
    corners = ((outward + 1) / 2 * (extent - 1)).expand(count, 4, 2)
    tilted = uniform(rng, count, 1, 1) < (1 if always_tilt else strength)
    reach = torch.where(tilted, strength * ranges.perspective * extent / 2, 0)
    moved = corners - outward * reach * uniform(rng, count, 4, 2)
    return affine @ warps.perspective(corners, moved)


def augment(glyphs: Tensor, ranges: Augmentation, strength: float, rng: torch.Generator) -> Tensor:
    """Pose, blur and re-ink light-on-dark glyphs (N, C, H, W) in [0, 1]."""
    count, _, height, width = glyphs.shape
    posed = warps.warp(glyphs, random_poses(count, (height, width), ranges, strength, rng))
    blurred = random_blur(posed, ranges, strength, rng)
    return blurred.masked_fill(blurred > ranges.threshold, 1)


def pose_signs(
    signs: Tensor, ranges: Augmentation, strength: float, rng: torch.Generator
) -> Tensor:
    """Pose RGBA artwork (N, 4, H, W) in [0, 1]."""
    count, _, height, width = signs.shape
    poses = random_poses(count, (height, width), ranges, strength, rng, always_tilt=True)
    # Weighted by opacity meanwhile, so that the paper does not bleed into the edge.
    weighted = torch.cat([signs[:, :3] * signs[:, 3:], signs[:, 3:]], 1)
    colours, opacity = warps.warp(weighted, poses).split(3, 1)
    return torch.cat([colours / opacity.clamp_min(1e-4), opacity], 1).clamp(0, 1)


def random_blur(
    images: Tensor, ranges: Augmentation, strength: float, rng: torch.Generator
) -> Tensor:
    """Blur each image by a box of its own random width and height.

    Each radius is a uniform draw rounded down, so the widest grows likelier with `strength`.
    """
    reach = strength * ((ranges.blur - 1) // 2 + ranges.widest_odds)
    return box_blur(images, uniform(rng, len(images), 2, high=reach).long())


def box_blur(images: Tensor, radii: Tensor) -> Tensor:
    """Blur (N, C, H, W) by boxes of 2 * radius + 1 pixels, `radii` being (N, 2) as (x, y).

    Near an edge the box averages the pixels that exist. Each axis is one product with a band
    matrix, which at these sizes is much faster than a grouped convolution.
    """
    height, width = images.shape[2:]
    return _bands(radii[:, 1], height) @ images @ _bands(radii[:, 0], width).mT


def _bands(radii: Tensor, length: int) -> Tensor:
    position = torch.arange(length, device=radii.device)
    inside = (position[:, None] - position).abs() <= radii[:, None, None, None]
    return F.normalize(inside.float(), p=1, dim=3)


def is_sign(objects: Tensor) -> bool:
    """Whether templates are signs, which are RGBA, and not glyphs, which are grey."""
    return objects.shape[-3] == 4


def observe(objects: Tensor, contexts: Tensor) -> Tensor:
    """Paste signs over their contexts, or blend glyphs with theirs."""
    if is_sign(objects):
        return contexts.lerp(*objects.split(3, -3))
    return (2 * objects + contexts) / 3
