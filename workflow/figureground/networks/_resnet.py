"""The basic residual block (He et al. 2016), and the eight of a ResNet-18."""

from collections.abc import Callable
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Convolution(nn.Conv2d):
    """A padded convolution that, on a CPU, spends nothing on the padding of the smallest maps.

    At 32 pixels, half of a ResNet's layers see maps of 2x2 or 1x1. Each output then reads the whole
    map through a part of the kernel, so the layer is one matrix product.
    """

    def __init__(self, inputs: int, outputs: int, size: int, stride: int) -> None:
        super().__init__(inputs, outputs, size, stride, size // 2, bias=False)

    def forward(self, maps: Tensor) -> Tensor:
        height, width = maps.shape[2:]
        if maps.device.type != "cpu" or self.kernel_size != (3, 3) or max(height, width) > 2:
            return super().forward(maps)
        rows, columns = range(0, height, self.stride[0]), range(0, width, self.stride[1])
        kernel = self.weight.permute(0, 2, 3, 1)
        parts = [
            kernel[:, 1 - y : 1 - y + height, 1 - x : 1 - x + width].flatten(1)
            for y in rows
            for x in columns
        ]
        outputs = F.linear(maps.permute(0, 2, 3, 1).flatten(1), torch.cat(parts))
        return outputs.unflatten(1, (len(rows), len(columns), -1)).permute(0, 3, 1, 2)


def normalised(inputs: int, outputs: int, size: int, stride: int) -> nn.Sequential:
    convolution = Convolution(inputs, outputs, size, stride)
    nn.init.kaiming_normal_(convolution.weight, mode="fan_out", nonlinearity="relu")
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, projects: bool) -> None:
        super().__init__()
        stride = 2 if inputs != outputs > 64 else 1
        self.residual = nn.Sequential(
            normalised(inputs, outputs, 3, stride), nn.ReLU(), normalised(outputs, outputs, 3, 1)
        )
        self.shortcut = normalised(inputs, outputs, 1, stride) if projects else nn.Identity()
        self.activate = nn.ReLU()

    def forward(self, features: Tensor) -> Tensor:
        return self.activate(self.residual(features) + self.shortcut(features))


def body(channels: int, stem: int, projects: Callable[[int, int], bool]) -> list[nn.Module]:
    widths = (stem, 64, 64, 128, 128, 256, 256, 512, 512)
    blocks = [Block(*pair, projects(*pair)) for pair in pairwise(widths)]
    # The maps take the stem's layout. In the larger kernels it would slow the optimiser.
    first = normalised(channels, stem, 7, 2).to(memory_format=torch.channels_last)
    return [first, nn.ReLU(), nn.MaxPool2d(3, 2, 1), *blocks]
