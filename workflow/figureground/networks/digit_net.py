"""The digit network of Jin and Rinard 2021."""

import torch
from torch import nn

from figureground.networks._layers import Standardise


def build(shape: tuple[int, ...], outputs: int) -> nn.Module:
    channels, height, width = shape
    network = nn.Sequential(
        Standardise(0.1307, 0.3801),  # the authors' constants; MNIST's own spread is 0.3081
        nn.Conv2d(channels, 32, 3),
        nn.BatchNorm2d(32),
        nn.ReLU(),
        nn.Conv2d(32, 128, 3),
        nn.BatchNorm2d(128),
        nn.MaxPool2d(2),  # it commutes with ReLU, which then has a quarter of the work
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(128 * ((height - 4) // 2) * ((width - 4) // 2), 256),
        nn.BatchNorm1d(256),
        nn.ReLU(),
        nn.Linear(256, outputs),
    )
    return network.to(memory_format=torch.channels_last)
