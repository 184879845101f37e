"""One hidden layer for the cached features of a frozen network."""

import math

from torch import nn


def build(shape: tuple[int, ...], outputs: int) -> nn.Module:
    inputs = math.prod(shape)
    return nn.Sequential(
        nn.Flatten(),
        nn.BatchNorm1d(inputs),
        nn.Dropout(0.3),
        nn.Linear(inputs, 256),
        nn.ReLU(),
        nn.Linear(256, outputs),
    )
