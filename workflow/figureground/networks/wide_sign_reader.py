"""The sign reader with more pixels and channels, for long trainings."""

from torch import nn

from figureground.networks.sign_reader import SignReader


def build(shape: tuple[int, ...], outputs: int) -> nn.Module:
    return SignReader(outputs, side=48, widths=(40, 80, 160))
