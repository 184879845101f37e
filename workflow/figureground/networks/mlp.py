"""The Colored MNIST network of Nam et al. 2020 and Qi et al. 2022: three layers of 100."""

import math

from torch import nn


def build(shape: tuple[int, ...], outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Flatten(),
        nn.Linear(math.prod(shape), 100),
        nn.ReLU(),
        nn.Linear(100, 100),
        nn.ReLU(),
        nn.Linear(100, 100),
        nn.ReLU(),
        nn.Linear(100, outputs),
    )
