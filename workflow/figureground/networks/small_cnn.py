"""A plain convolutional network for photographs of any size, sized for CPUs."""

import torch
from torch import nn


def build(shape: tuple[int, ...], outputs: int) -> nn.Module:
    channels, side = shape[0], min(shape[1:])
    plan = [(24, 2), (48, 2), (48, 1), (96, 2)]
    plan += [(128, 2)] * sum(side >= least for least in (48, 96, 192))
    layers: list[nn.Module] = []
    for width, stride in plan:
        convolution = nn.Conv2d(channels, width, 3, stride, 1, bias=False)
        layers += [convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
        channels = width
    layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, outputs)]
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)
