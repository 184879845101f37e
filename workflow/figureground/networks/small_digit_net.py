"""A digit network for CPUs, where refinement's 40 passes an update dominate the cost."""

import math

import torch
from torch import nn

from figureground.networks._layers import Standardise


def build(shape: tuple[int, ...], outputs: int) -> nn.Module:
    channels, height, width = shape
    network = nn.Sequential(
        Standardise(0.1307, 0.3801),
        nn.PixelUnshuffle(2),  # a convolution's gradient in one input channel is slow on CPUs
        nn.Conv2d(4 * channels, 24, 3, padding=1),
        nn.MaxPool2d(2, ceil_mode=True),
        nn.ReLU(),
        nn.Conv2d(24, 48, 3, padding=1),
        nn.MaxPool2d(2, ceil_mode=True),
        nn.ReLU(),
        nn.Conv2d(48, 64, 3),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(64 * (math.ceil(height / 8) - 2) * (math.ceil(width / 8) - 2), outputs),
    )
    return network.to(memory_format=torch.channels_last)
