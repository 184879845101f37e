"""The proposal network of the sign detector, which boxes artwork of any class in whole photos.

It is fully convolutional, knows one octave of sizes and is run on an image pyramid. So it trains on
small tiles, and still finds an object that fills the frame.
"""

import copy
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from figureground.model.networks import sign_readers
from figureground.model.networks.sign_readers import block

STRIDE = 8
#: The `size` of the objects that it finds, in pixels. A little over an octave, so levels overlap.
SMALLEST, LARGEST = 13.0, 32.0
#: A cell's box is this large when its log extents are 0.
USUAL_SIZE = 20.0


def size(extents: Tensor) -> Tensor:
    """The size of boxes from their extents (..., 2), nearer the longer, which must fit in view."""
    return extents.amax(-1) ** (2 / 3) * extents.amin(-1) ** (1 / 3)


def centres(like: Tensor) -> Tensor:
    """The middle (H, W, 2) of each cell of maps (N, H, W, C), in pixels as (x, y)."""
    y, x = (STRIDE * (torch.arange(side, device=like.device) + 0.5) for side in like.shape[1:3])
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), 2)


def boxes(maps: Tensor) -> Tensor:
    """The box (N, H, W, 4) that each cell of the proposer's maps gives, as x1, y1, x2, y2."""
    middles, halves = centres(maps) + STRIDE * maps[..., 1:3], USUAL_SIZE / 2 * maps[..., 3:].exp()
    return torch.cat([middles - halves, middles + halves], 3)


def widened(boxes: Tensor, fill: float) -> Tensor:
    """Widen `boxes` (M, 4) so that each fills the share `fill` of its new sides."""
    margins = (boxes[:, 2:] - boxes[:, :2]) * (1 / fill - 1) / 2
    return boxes + torch.cat([-margins, margins], 1)


class Proposer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *block(3, 16, 4, 2),
            *block(16, 32, 4, 2),
            *block(32, 32, 3, 1),
            *block(32, 64, 4, 2),
            *block(64, 64, 3, 1),
        )
        self.head = nn.Linear(64, 5)
        nn.init.zeros_(self.head.weight)
        with torch.no_grad():
            self.head.bias.copy_(torch.tensor([-4.0, 0, 0, 0, 0]))  # objects are rare
        self.to(memory_format=torch.channels_last)

    def fused(self) -> Self:
        """A copy for inference, with batch norm folded into the convolutions."""
        fused = copy.deepcopy(self).eval()
        layers = list(fused.body)
        blocks = zip(layers[::3], layers[1::3], layers[2::3], strict=True)
        pairs = [(fuse_conv_bn_eval(conv, norm), relu) for conv, norm, relu in blocks]  # type: ignore[type-var, arg-type]
        fused.body = nn.Sequential(*(layer for pair in pairs for layer in pair))
        return fused.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        """Maps (N, H / 8, W / 8, 5) of a logit, a box's offset from the cell, its log extents."""
        tones = (images + 0.03).log_().add_(1.5)  # a change of exposure is then an offset
        features = self.body(tones.contiguous(memory_format=torch.channels_last))
        return self.head(features.permute(0, 2, 3, 1)).float()


def build_sign_detector(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """The sign spotter, with a network that proposes boxes for it in whole photos."""
    network = sign_readers.build_sign_spotter(shape, outputs)
    network.proposer = Proposer()
    return network
