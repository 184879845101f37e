"""Three convolutions and a hidden layer: about a million multiplications at 32 pixels."""

import torch
from torch import nn


def build(shape: tuple[int, ...], outputs: int) -> nn.Module:
    layers: list[nn.Module] = []
    channels = shape[0]
    for width in (16, 32, 64):
        convolution = nn.Conv2d(channels, width, 3, 2, 1, bias=False)
        layers += [convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
        channels = width
    cells = -(-shape[1] // 8) * -(-shape[2] // 8)
    layers += [nn.Flatten(), nn.Linear(cells * channels, 128), nn.ReLU(), nn.Linear(128, outputs)]
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)
