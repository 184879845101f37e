"""Effects of a lens or sensor, with separate parameters for every image of a batch."""

import torch
import torch.nn.functional as F
from torch import Tensor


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
