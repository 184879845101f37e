"""The basic residual block (He et al. 2016), and the eight of a ResNet-18."""

from collections.abc import Callable
from itertools import pairwise

from torch import Tensor, nn


def normalised(inputs: int, outputs: int, size: int, stride: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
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
    return [normalised(channels, stem, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1), *blocks]
