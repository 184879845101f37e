"""The traffic-sign network of Jin and Rinard 2021. It has no biases."""

from collections.abc import Sequence

import torch
from torch import nn


def build(
    shape: tuple[int, ...], outputs: int, widths: Sequence[int] = (128, 256, 512, 1024)
) -> nn.Module:
    channels, height, width = shape
    layers: list[nn.Module] = []
    for number, (before, after) in enumerate(zip((channels, *widths), widths, strict=False)):
        layers += [nn.Conv2d(before, after, 4, 2, 1, bias=False)]
        layers += [nn.BatchNorm2d(after)] * bool(number) + [nn.LeakyReLU(0.2)]
    left = (height >> len(widths)) * (width >> len(widths))
    # The paper's last convolution spans all that is left of the image, so it is a linear layer.
    layers += [nn.Flatten(), nn.Linear(widths[-1] * left, 100, bias=False)]
    network = nn.Sequential(*layers, nn.Linear(100, outputs, bias=False))
    return network.to(memory_format=torch.channels_last)
