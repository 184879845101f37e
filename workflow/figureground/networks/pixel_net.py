"""Sees colours and no shapes: a bag of single pixels. A bias model for ReBias."""

from torch import nn

from figureground.networks.patch_net import Bag


def build(shape: tuple[int, ...], outputs: int) -> nn.Module:
    return nn.Sequential(Bag(shape[0], 1, 4, 16), nn.Linear(16, outputs))
