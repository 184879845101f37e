"""The two ways to search a whole photo. Each gives class indices, confidences and boxes."""

import torch
from torch import Tensor

#: Two boxes are nested if this share of the smaller lies inside the other.
INSIDE = 0.7


def corner(image: Tensor) -> Tensor:
    """The width and height of an image (1, 3, H, W), twice. An exported graph computes them too."""
    height, width = (torch.ones_like(line).sum() for line in (image[0, 0, :, 0], image[0, 0, 0]))
    return torch.stack([width, height, width, height])


def prevails(boxes: Tensor, merit: Tensor) -> Tensor:
    """Whether each box has an area, and the most `merit` of those that it holds or lies in."""
    starts, ends = boxes[:, :2], boxes[:, 2:]
    areas = (ends - starts).prod(1)
    shared = (ends[:, None].minimum(ends) - starts[:, None].maximum(starts)).clamp_min(0)
    is_nested = shared[..., 0] * shared[..., 1] > INSIDE * areas[:, None].minimum(areas)
    return (areas >= 1) & ((is_nested & (merit[:, None] > merit)).float().sum(0) == 0)
