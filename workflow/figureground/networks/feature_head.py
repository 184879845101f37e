"""One hidden layer for the cached features of a frozen network."""

import math

import torch
from torch import Tensor, nn


class RunningScale(nn.Module):
    """Standardises by all the training features so far.

    Batch norm would give a method that takes one domain at a time other statistics than it is
    tested with, which cost Fish and MLDG five points of validation accuracy.
    """

    sums: Tensor  # (3, F): of the features' powers 0, 1 and 2

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("sums", torch.zeros(3, features))

    def forward(self, features: Tensor) -> Tensor:
        if self.training:
            seen = features.detach()
            self.sums[0] += len(seen)
            self.sums[1:] += torch.stack([seen.sum(0), seen.square().sum(0)])
        mean, square = self.sums[1:] / self.sums[0].clamp_min(1)
        return (features - mean) * ((square - mean.square()).clamp_min(0) + 1e-5).rsqrt()


def build(shape: tuple[int, ...], outputs: int) -> nn.Module:
    inputs = math.prod(shape)
    return nn.Sequential(
        nn.Flatten(),
        RunningScale(inputs),
        nn.Dropout(0.3),
        nn.Linear(inputs, 256),
        nn.ReLU(),
        nn.Linear(256, outputs),
    )
