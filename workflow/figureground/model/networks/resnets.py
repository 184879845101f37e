"""Three forms of ResNet-18 (He et al. 2016), with random weights. timm has pretrained ones."""

from collections.abc import Callable
from itertools import pairwise, product
from operator import ne

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from figureground.model.networks import Standardise
from figureground.model.precision import fastest_type
from figureground.support import mps


class Convolution(nn.Conv2d):
    """A padded convolution that, on a CPU, spends nothing on the padding of the smallest maps.

    At 32 pixels, half of a ResNet's layers see maps of 2x2 or 1x1. Each output then reads the whole
    map through a part of the kernel, so the layer is one matrix product.
    """

    def __init__(self, inputs: int, outputs: int, size: int, stride: int) -> None:
        super().__init__(inputs, outputs, size, stride, size // 2, bias=False)

    def forward(self, maps: Tensor) -> Tensor:
        if maps.device.type != "cpu":
            return super().forward(maps)
        if self.training and maps.dtype == torch.float32:
            # Unlike the small networks, a ResNet trains about twice as fast in a CPU's bfloat16.
            maps = maps.to(fastest_type(maps.device))
        height, width = maps.shape[2:]
        if self.kernel_size != (3, 3) or max(height, width) > 2:
            return self._conv_forward(maps, self.weight.to(maps.dtype), None)
        rows, columns = range(0, height, self.stride[0]), range(0, width, self.stride[1])
        if len(rows) == len(columns) == 1:
            part = self.weight[:, :, 1 : 1 + height, 1 : 1 + width].to(maps.dtype)
            return F.linear(maps.flatten(1), part.flatten(1))[..., None, None]
        taps = [
            3 * (1 + down - y) + 1 + across - x
            for y, x, down, across in product(rows, columns, range(height), range(width))
        ]
        # With the taps first, each is gathered, and its gradient added, as one block of memory.
        kernel = self.weight.to(maps.dtype).reshape(-1, 9).T.contiguous()
        blocks = kernel.index_select(0, torch.tensor(taps))
        matrix = blocks.view(-1, height * width, *self.weight.shape[:2]).transpose(1, 2)
        outputs = F.linear(maps.permute(0, 2, 3, 1).flatten(1), matrix.flatten(2).flatten(0, 1))
        return outputs.unflatten(1, (len(rows), len(columns), -1)).permute(0, 3, 1, 2)


def _conv_norm(inputs: int, outputs: int, size: int, stride: int) -> nn.Sequential:
    convolution = Convolution(inputs, outputs, size, stride)
    nn.init.kaiming_normal_(convolution.weight, mode="fan_out", nonlinearity="relu")
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Block(nn.Module):
    """The basic residual block. The last one of a network returns float32."""

    def __init__(self, inputs: int, outputs: int, projects: bool) -> None:
        super().__init__()
        stride = 2 if inputs != outputs and outputs > 64 else 1
        self.residual = nn.Sequential(
            _conv_norm(inputs, outputs, 3, stride), nn.ReLU(), _conv_norm(outputs, outputs, 3, 1)
        )
        self.shortcut = _conv_norm(inputs, outputs, 1, stride) if projects else nn.Identity()
        self.activate, self.is_last = nn.ReLU(), False

    def forward(self, features: Tensor) -> Tensor:
        features = self.activate(self.residual(features) + self.shortcut(features))
        return features.float() if self.is_last and features.dtype == torch.bfloat16 else features


def _body(channels: int, stem: int, projects: Callable[[int, int], bool]) -> list[nn.Module]:
    """The stem and the eight blocks of a ResNet-18.

    `projects(inputs, outputs)` says whether a block's shortcut is a convolution.
    """
    widths = (stem, 64, 64, 128, 128, 256, 256, 512, 512)
    blocks = [Block(*pair, projects(*pair)) for pair in pairwise(widths)]
    blocks[-1].is_last = True
    # The maps take the stem's layout. In the larger kernels it would slow the optimiser.
    first = _conv_norm(channels, stem, 7, 2).to(memory_format=torch.channels_last)
    return [first, nn.ReLU(), nn.MaxPool2d(3, 2, 1), *blocks]


def build_resnet18(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """The usual ResNet-18, on ImageNet's input scale."""
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, outputs)]
    return nn.Sequential(Standardise(0.449, 0.226), *_body(shape[0], 64, ne), *head)


def build_narrow_resnet18(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """The ResNet-18 of Qi et al. 2022 for CIFAR and BAR: a 32-channel stem, and 2,048 features."""
    layers = _body(shape[0], 32, lambda inputs, width: inputs != width or inputs in (64, 128))
    return nn.Sequential(*layers, mps.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(2048, outputs))


class PreActivationBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.activate = nn.Sequential(nn.BatchNorm2d(inputs), nn.ReLU())
        self.residual = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            nn.Conv2d(outputs, outputs, 3, padding=1, bias=False),
        )
        self.project = nn.Conv2d(inputs, outputs, 1, stride, bias=False) if stride > 1 else None

    def forward(self, features: Tensor) -> Tensor:
        active = self.activate(features)
        return self.residual(active) + (self.project(active) if self.project else features)


def build_preact_resnet18(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """Pre-activation ResNet-18 (He et al. 2016) for small images: Jin and Rinard's for Omniglot."""
    widths = (64, 64, 64, 128, 128, 256, 256, 512, 512)
    return nn.Sequential(
        nn.Conv2d(shape[0], 64, 3, padding=1, bias=False),
        *(PreActivationBlock(*pair) for pair in pairwise(widths)),
        nn.BatchNorm2d(512),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(512, outputs),
    )
