"""Layers that several networks share."""

from typing import TypeVar

import torch
from torch import Tensor, nn

N = TypeVar("N", bound=nn.Module)


class Standardise(nn.Module):
    def __init__(self, mean: float, spread: float) -> None:
        super().__init__()
        self.mean, self.spread = mean, spread

    def forward(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.spread


class Twin(nn.Module):
    """One linear layer on the codes of several encoders."""

    def __init__(self, encoders: list[nn.Module], code: int, outputs: int) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(encoders)
        self.head = nn.Linear(len(encoders) * code, outputs)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(torch.cat([encoder(images) for encoder in self.encoders], 1))


def xavier(network: N) -> N:
    """Give every layer Xavier-uniform weights and zero biases."""
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d):
            nn.init.xavier_uniform_(layer.weight)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
    return network
