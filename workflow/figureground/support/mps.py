"""Operations that Apple's MPS lacks, written with those that it has. Other devices use torch's."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def _is_on_mps(tensor: Tensor) -> bool:
    return tensor.device.type == "mps"


def adaptive_avg_pool2d(maps: Tensor, size: int | tuple[int, int]) -> Tensor:
    """Adaptive average pooling. MPS's own needs sides that divide, so it cannot take 7x7 to 2x2."""
    if not _is_on_mps(maps):
        return F.adaptive_avg_pool2d(maps, size)
    height, width = (size, size) if isinstance(size, int) else size
    rows, columns = _windows(maps, -2, height), _windows(maps, -1, width)
    return rows @ maps @ columns.T


def _windows(maps: Tensor, axis: int, count: int) -> Tensor:
    """A matrix (count, length) whose rows each average one window. Windows may overlap."""
    length = maps.shape[axis]
    places = count * torch.arange(length, device=maps.device)
    starts = length * torch.arange(count, device=maps.device)[:, None]
    inside = ((places + count > starts) & (places < starts + length)).to(maps.dtype)
    return inside / inside.sum(1, keepdim=True)


class AdaptiveAvgPool2d(nn.Module):
    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, maps: Tensor) -> Tensor:
        if all(side in (1, self.side) for side in maps.shape[2:]):  # torch is slow over these
            return maps.expand(-1, -1, self.side, self.side)
        return adaptive_avg_pool2d(maps, self.side)


def grid_sample(images: Tensor, grid: Tensor, padding: str) -> Tensor:
    """Bilinear sampling without aligned corners. MPS has no border padding before torch 2.13."""
    if padding == "border" and _is_on_mps(images):
        reaches = (1 - 1 / images.shape[3], 1 - 1 / images.shape[2])  # the outer pixels' centres
        inside = [axis.clamp(-r, r) for axis, r in zip(grid.unbind(3), reaches, strict=True)]
        grid, padding = torch.stack(inside, 3), "zeros"
    return F.grid_sample(images, grid, padding_mode=padding, align_corners=False)
