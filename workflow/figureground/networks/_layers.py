"""Layers that several networks share."""

from torch import Tensor, nn


class Standardise(nn.Module):
    def __init__(self, mean: float, spread: float) -> None:
        super().__init__()
        self.mean, self.spread = mean, spread

    def forward(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.spread
