"""Geometric warps as batches of 3x3 matrices, so that any chain of them is sampled once.

A matrix maps a point of the output to the point of the input that it shows, in pixels from the
image's top left corner. So warping by A and then by B is `A @ B`. Parameters mean what they mean
in `torchvision.transforms.functional`.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from figureground.support import mps


def _matrices(*rows: tuple[Tensor, Tensor, Tensor]) -> Tensor:
    """(N, 3, 3) affine matrices from their first two rows."""
    zero = torch.zeros_like(rows[0][0])
    return torch.stack([*rows[0], *rows[1], zero, zero, zero + 1], 1).view(-1, 3, 3)


def affine(
    angle: Tensor, shift: Tensor, scale: Tensor, shear: Tensor, size: tuple[int, int]
) -> Tensor:
    """Shear along x, scale and turn clockwise about the centre, then shift.

    `angle` and `shear` are degrees (N,), `shift` is pixels (N, 2) as (x, y), `size` is (H, W).
    """
    cos, sin = angle.deg2rad().cos() / scale, angle.deg2rad().sin() / scale
    slant = shear.deg2rad().tan()
    a, b, c, d = cos - slant * sin, sin + slant * cos, -sin, cos
    centre_x, centre_y = size[1] / 2, size[0] / 2
    x, y = centre_x + shift[:, 0], centre_y + shift[:, 1]
    return _matrices((a, b, centre_x - a * x - b * y), (c, d, centre_y - c * x - d * y))


def perspective(start: Tensor, end: Tensor) -> Tensor:
    """Move the four points `start` to `end`, both (N, 4, 2) as (x, y)."""
    point = F.pad(end, (0, 1), value=1)
    blank = torch.zeros_like(point)
    for_x = torch.cat([point, blank, -start[..., :1] * end], 2)
    for_y = torch.cat([blank, point, -start[..., 1:] * end], 2)
    # solve_ex, unlike solve, does not wait for the device to check for singular systems.
    entries, _ = torch.linalg.solve_ex(torch.cat([for_x, for_y], 1), start.mT.flatten(1))
    return F.pad(entries, (0, 1), value=1).view(-1, 3, 3)


def crop(box: Tensor, flip: Tensor, size: tuple[int, int]) -> Tensor:
    """Stretch boxes (N, 4) of (left, top, width, height) over the image; mirror where `flip`."""
    left, top, width, height = box.unbind(1)
    zero = torch.zeros_like(left)
    step = torch.where(flip, -width, width) / size[1]
    return _matrices(
        (step, zero, torch.where(flip, left + width, left)), (zero, height / size[0], top)
    )


def warp(images: Tensor, matrices: Tensor, padding: str = "zeros") -> Tensor:
    """Sample float images (N, C, H, W) bilinearly through `matrices`."""
    count, _, height, width = images.shape
    ys, xs = torch.meshgrid(
        torch.arange(height, device=images.device) + 0.5,
        torch.arange(width, device=images.device) + 0.5,
        indexing="ij",
    )
    centres = torch.stack([xs, ys, torch.ones_like(xs)]).flatten(1)
    x, y, depth = (matrices @ centres).unbind(1)
    grid = torch.stack([x / depth * (2 / width) - 1, y / depth * (2 / height) - 1], 1)
    grid = grid.mT.view(count, height, width, 2)  # interleaving x and y would be slow
    return mps.grid_sample(images, grid, padding)
