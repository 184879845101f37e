"""The paper's sign network with three narrow layers, for 32 pixels and CPUs."""

from torch import nn

from figureground.networks import sign_net


def build(shape: tuple[int, ...], outputs: int) -> nn.Module:
    return sign_net.build(shape, outputs, (24, 48, 96))
