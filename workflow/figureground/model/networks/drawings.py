"""The networks that learn from drawings: those of Jin and Rinard 2021, and smaller ones."""

import math
from collections.abc import Sequence

import torch
from torch import nn

from figureground.model.networks import Standardise


def build_digit_net(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """The digit network of Jin and Rinard 2021."""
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


def build_small_digit_net(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """A digit network for CPUs, where refinement's 40 passes an update dominate the cost."""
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


def build_stroke_net(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """A network for line glyphs, sized to train in a minute or two on one core."""
    channels, height, width = shape

    def block(inputs: int, outputs: int, pool: bool) -> list[nn.Module]:
        pooling = [nn.MaxPool2d(2, ceil_mode=True)] if pool else []
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        return [convolution, *pooling, nn.BatchNorm2d(outputs), nn.ReLU()]

    network = nn.Sequential(
        nn.PixelUnshuffle(2),
        *block(4 * channels, 32, pool=True),
        *block(32, 64, pool=True),
        *block(64, 96, pool=False),
        nn.Flatten(),
        nn.Dropout(0.2),
        nn.Linear(96 * math.ceil(height / 8) * math.ceil(width / 8), outputs),
    )
    return network.to(memory_format=torch.channels_last)


def build_sign_net(
    shape: tuple[int, ...], outputs: int, widths: Sequence[int] = (128, 256, 512, 1024)
) -> nn.Module:
    """The traffic-sign network of Jin and Rinard 2021. It has no biases."""
    channels, height, width = shape
    layers: list[nn.Module] = []
    for number, (before, after) in enumerate(zip((channels, *widths), widths, strict=False)):
        layers.append(nn.Conv2d(before, after, 4, 2, 1, bias=False))
        if number > 0:
            layers.append(nn.BatchNorm2d(after))
        layers.append(nn.LeakyReLU(0.2))
    left = (height >> len(widths)) * (width >> len(widths))
    # The paper's last convolution spans all that is left of the image, so it is a linear layer.
    layers += [nn.Flatten(), nn.Linear(widths[-1] * left, 100, bias=False)]
    network = nn.Sequential(*layers, nn.Linear(100, outputs, bias=False))
    return network.to(memory_format=torch.channels_last)


def build_quarter_sign_net(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """The paper's sign network at a quarter of its width, which a CPU can train at 64 pixels."""
    return build_sign_net(shape, outputs, (32, 64, 128, 256))


def build_small_sign_net(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """The paper's sign network with three narrow layers, for 32 pixels and CPUs."""
    return build_sign_net(shape, outputs, (24, 48, 96))
