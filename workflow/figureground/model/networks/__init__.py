"""Builds and runs the trainable networks, and holds the layers that several of them share.

Each network is a function `build_NAME(shape, outputs)` in a module of this package. Its inputs are
images in [0, 1].
"""

import re
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from figureground.data.store import release
from figureground.errors import FiguregroundError
from figureground.support import registry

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


def build(name: str, shape: tuple[int, ...], outputs: int, pretrained: bool = False) -> nn.Module:
    """The network `name`, for images of `shape` (C, H, W).

    `timm/NAME` is a network of timm, the only kind that can be `pretrained`. `frozen/timm/NAME`
    trains only its last layer, and `twin-16/NAME` is two of NAME with 16 outputs each, under one
    linear layer.
    """
    if twin := re.fullmatch(r"twin-(\d+)/(.+)", name):
        code = int(twin[1])
        return Twin([build(twin[2], shape, code, pretrained) for _ in range(2)], code, outputs)
    if name.removeprefix("frozen/").startswith("timm/"):
        timm = registry.imported("figureground.model.networks.timm")
        return timm.create(name, shape, outputs, pretrained)
    return registry.load("networks", name)(shape, outputs)


def features_and_head(network: nn.Module) -> tuple[Callable[[Tensor], Tensor], nn.Linear]:
    """Split a network into a function that gives its features (N, F), and its last linear layer."""
    if callable(own := getattr(network, "features_and_head", None)):
        return own()
    if isinstance(network, nn.Sequential) and isinstance(head := network[-1], nn.Linear):
        return network[:-1], head
    raise FiguregroundError(
        "network: this method works on the features before a last linear layer, and this network "
        "has none. Choose another, such as small-cnn."
    )


def to_unit(images: Tensor) -> Tensor:
    """uint8 to float in [0, 1]. Cached features that are floats keep their values."""
    return images.float() if images.is_floating_point() else images.float().div_(255)


def to_bytes(images: Tensor) -> Tensor:
    return (255 * images).round().to(torch.uint8)


def resize(images: Tensor, size: tuple[int, ...]) -> Tensor:
    """Float images (N, C, H, W) at another height and width."""
    if images.shape[2:] == size:
        return images
    return F.interpolate(images, size, mode="bilinear", antialias=True).clamp(0, 1)


@torch.no_grad()
def apply(network: nn.Module, images: Tensor | NDArray[np.uint8], batch_size: int = 256) -> Tensor:
    """Run `network` in evaluation mode on any number of uint8 images, a batch at a time."""
    device = next(network.parameters()).device
    modes = {module: module.training for module in network.modules()}
    network.eval()
    outputs = []
    for start in range(0, max(len(images), 1), batch_size):
        batch = images[start : start + batch_size]
        if not isinstance(batch, Tensor):
            batch = torch.from_numpy(np.array(batch))  # a copy: stores are mapped read-only
            release(images)
        outputs.append(network(to_unit(batch.to(device))))
    for module, mode in modes.items():
        module.training = mode
    return torch.cat(outputs)


def features(network: nn.Module, images: Tensor | NDArray[np.uint8]) -> Tensor:
    """The features (N, F) that the last linear layer reads, computed as in `apply`."""
    seen: list[Tensor] = []
    with features_and_head(network)[1].register_forward_pre_hook(
        lambda _, inputs: seen.append(inputs[0])
    ):
        apply(network, images)
    return torch.cat(seen)
