"""Small networks for real images: classifiers, a context encoder, and bias models for ReBias."""

import math

import torch
from torch import Tensor, nn

from figureground.model.networks import xavier
from figureground.support import mps


def build_mlp(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """The Colored MNIST network of Nam et al. 2020 and Qi et al. 2022: three layers of 100."""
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


def build_small_cnn(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """A plain convolutional network for photographs of any size, sized for CPUs."""
    channels, side = shape[0], min(shape[1:])
    plan = [(24, 2), (48, 2), (48, 1), (96, 2)]
    plan += [(128, 2) for least in (48, 96, 192) if side >= least]
    layers: list[nn.Module] = []
    for width, stride in plan:
        convolution = nn.Conv2d(channels, width, 3, stride, 1, bias=False)
        layers += [convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
        channels = width
    layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, outputs)]
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


def build_tiny_cnn(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """Three convolutions and a hidden layer: about a million multiplications at 32 pixels."""
    layers: list[nn.Module] = []
    channels = shape[0]
    for width in (16, 32, 64):
        convolution = nn.Conv2d(channels, width, 3, 2, 1, bias=False)
        layers += [convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
        channels = width
    cells = math.ceil(shape[1] / 8) * math.ceil(shape[2] / 8)
    layers += [nn.Flatten(), nn.Linear(cells * channels, 128), nn.ReLU(), nn.Linear(128, outputs)]
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


def build_context_cnn(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """The small network that Qi et al. 2022 use as the context encoder on CIFAR."""
    network = nn.Sequential(
        nn.Conv2d(shape[0], 32, 3, 2, 1),
        nn.ReLU(),
        nn.Conv2d(32, 64, 3, 2, 1),
        nn.MaxPool2d(2),
        nn.ReLU(),
        nn.Conv2d(64, 64, 3, 2, 1),
        mps.AdaptiveAvgPool2d(2),  # which changes nothing at 32 pixels
        nn.Flatten(),
        nn.Linear(256, outputs),
    )
    return xavier(network).to(memory_format=torch.channels_last)


class BagOfPatches(nn.Module):
    """Two layers that see one patch at a time, averaged over the patches.

    They are linear layers, as oneDNN's strided 1x1 convolution corrupts memory on three channels.
    """

    def __init__(self, channels: int, patch: int, stride: int, width: int) -> None:
        super().__init__()
        self.patch, self.stride = patch, stride
        self.layers = nn.Sequential(
            nn.Linear(channels * patch**2, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )

    def forward(self, images: Tensor) -> Tensor:
        patches = images.unfold(2, self.patch, self.stride).unfold(3, self.patch, self.stride)
        return self.layers(patches.movedim(1, 3).flatten(3).flatten(1, 2)).mean(1)


def build_patch_net(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """A bias model that sees textures and no shapes: a bag of patches an eighth of the side."""
    patch = max(min(shape[1:]) // 8, 1)
    return nn.Sequential(BagOfPatches(shape[0], patch, patch, 32), nn.Linear(32, outputs))


def build_pixel_net(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """A bias model that sees colours and no shapes: a bag of single pixels."""
    return nn.Sequential(BagOfPatches(shape[0], 1, 4, 16), nn.Linear(16, outputs))
