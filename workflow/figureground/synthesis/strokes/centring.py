"""Centres and scales line glyphs by their ink, whatever their size, margin, slant and darkness.

Saved models name this preprocessing as `centre-ink`, so a change to it needs a new name.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

#: The side of the frame, in standard deviations of the ink.
FRAME = 4.2
OVERSAMPLING = 3


def moments(points: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """Centres (N, 2) and covariances (N, 2, 2) of points (N, P, 2) with weights (N, P)."""
    shares = F.normalize(weights, p=1)[..., None]
    centres = (shares * points).sum(1)
    offsets = points - centres[:, None]
    return centres, (shares * offsets).mT @ offsets


def frames(covariances: Tensor) -> Tensor:
    """The parallelograms that hold the ink, as (N, 2, 2) matrices whose columns are their sides.

    They lean with the ink. The short side is stretched only part of the way, so a bar stays a bar.
    """
    xx, xy, _, yy = covariances.flatten(1).unbind(1)
    lean = (xy / yy.clamp_min(1e-8)).clamp(-1, 1)
    spreads = torch.stack([xx - 2 * lean * xy + lean**2 * yy, yy]).clamp_min(1e-8).sqrt()
    longest = spreads.amax(0)
    wide, tall = FRAME * (spreads.maximum(longest / 2) * longest).sqrt()
    return torch.stack([wide, lean * tall, torch.zeros_like(wide), tall], 1).view(-1, 2, 2)


def centre_ink(images: Tensor, size: tuple[int, ...]) -> Tensor:
    """Centre light-on-dark glyphs (N, 1, H, W) in [0, 1], each by its own ink, at `size`."""
    paper = images.flatten(1).median(1).values[:, None, None, None]
    ink = _full_range((images - paper).relu())
    rows, columns = (torch.arange(side, device=images.device) + 0.5 for side in images.shape[2:])
    pixels = torch.cartesian_prod(rows, columns).flip(1)
    centres, covariances = moments(pixels, (ink.flatten(1) - 0.25).relu())  # not the faint marks
    sides = images.new_tensor([len(columns), len(rows)])[:, None]
    theta = torch.cat([frames(covariances) / sides, 2 * centres[..., None] / sides - 1], 2)
    large = [images.shape[0], 1, *(OVERSAMPLING * side for side in size)]
    grid = F.affine_grid(theta, large, align_corners=False)
    return _full_range(F.avg_pool2d(F.grid_sample(ink, grid, align_corners=False), OVERSAMPLING))


def _full_range(images: Tensor) -> Tensor:
    return images / images.amax((1, 2, 3), keepdim=True).clamp_min(1e-6)
