"""A network for line glyphs, sized to train in a minute or two on one core."""

import math

import torch
from torch import nn


def build(shape: tuple[int, ...], outputs: int) -> nn.Module:
    channels, height, width = shape

    def block(inputs: int, outputs: int, pool: bool) -> list[nn.Module]:
        pooling = [nn.MaxPool2d(2, ceil_mode=True)] * pool
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        return [convolution, *pooling, nn.BatchNorm2d(outputs), nn.ReLU()]

    network = nn.Sequential(
        nn.PixelUnshuffle(2),
        *block(4 * channels, 32, pool=True),
        *block(32, 64, pool=True),
        *block(64, 96, pool=False),
        nn.Flatten(),
        nn.Dropout(0.2),
        nn.Linear(96 * math.ceil(height / 8) * math.ceil(width / 8), outputs),
    )
    return network.to(memory_format=torch.channels_last)
