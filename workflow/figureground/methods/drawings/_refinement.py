"""Refinement: projected gradient ascent on the loss, in image space (Jin and Rinard 2021)."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval, fuse_linear_bn_eval

from figureground.methods._kernels import Winograd, suits_winograd
from figureground.model.precision import mixed

#: A linear layer with this many inputs outgrows a core's cache, and is read in bands of rows.
LONG, BAND = 8192, 16


class _Banded(torch.autograd.Function):
    """A linear layer whose gradient in the inputs is summed over bands of the weight's rows.

    For a few images, BLAS takes twice as long if it gets all rows at once.
    """

    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.bands = weight.unflatten(0, (-1, BAND))
        return F.linear(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        parts = gradient.unflatten(1, (-1, BAND)).transpose(0, 1)
        return torch.addbmm(gradient.new_zeros(()), parts, context.bands, beta=0), None, None


class LongLinear(nn.Module):
    def __init__(self, plain: nn.Linear) -> None:
        super().__init__()
        self.plain = plain

    def forward(self, inputs: Tensor) -> Tensor:
        return _Banded.apply(inputs, self.plain.weight, self.plain.bias)


def _for_cpu(layer: nn.Module) -> nn.Module:
    if isinstance(layer, nn.Linear) and layer.in_features >= LONG and not layer.out_features % BAND:
        return LongLinear(layer)
    return Winograd(layer) if suits_winograd(layer) else layer


@torch.no_grad()
def for_refinement(network: nn.Module) -> nn.Module:
    """A faster equivalent of `network` in evaluation mode, for many passes with the same weights.

    Batch norm is folded into the layers before it, and on a CPU wide layers get faster kernels. The
    result is valid until the weights or statistics next change.
    """
    network.eval()
    if not isinstance(network, nn.Sequential):
        return network
    layers: list[nn.Module] = []
    for layer in network:
        before = layers[-1] if layers else None
        if isinstance(layer, nn.BatchNorm2d) and isinstance(before, nn.Conv2d):
            layers[-1] = fuse_conv_bn_eval(before, layer).requires_grad_(False)
        elif isinstance(layer, nn.BatchNorm1d) and isinstance(before, nn.Linear):
            layers[-1] = fuse_linear_bn_eval(before, layer).requires_grad_(False)
        else:
            layers.append(layer)
    device = next(network.parameters()).device
    if device.type == "cpu":
        layers = [_for_cpu(layer) for layer in layers]
    return mixed(nn.Sequential(*layers), device)


def _direction(network: nn.Module, images: Tensor, labels: Tensor, progress: float) -> Tensor:
    """The direction of one step of refinement. No gradient of a weight is computed.

    As in the authors' code, it turns with `progress` from the gradient's sign to the gradient
    itself, scaled by its largest entry in the batch.
    """
    images = images.detach().requires_grad_()
    loss = F.cross_entropy(network(images), labels, reduction="sum")
    (gradient,) = torch.autograd.grad(loss, images)
    scaled = gradient / gradient.abs().max().clamp_min(torch.finfo(gradient.dtype).tiny)
    return torch.lerp(gradient.sign(), scaled, progress)


def refine(network: nn.Module, images: Tensor, labels: Tensor, steps: int, size: float) -> Tensor:
    """Make float images in [0, 1] harder for `network`, which should be in evaluation mode."""
    for index in range(steps):
        direction = _direction(network, images, labels, index / steps)
        images = torch.add(images.detach(), direction, alpha=size).clamp_(0, 1)
    return images


def refine_within(
    network: nn.Module, images: Tensor, labels: Tensor, steps: int, size: float, bounds: Tensor
) -> tuple[Tensor, Tensor]:
    """As `refine`, but after every step each pixel is projected to within `bounds` of its start.

    Also gives the images after the same steps without the projections.
    """
    low, high = (images - bounds).clamp_min(0), (images + bounds).clamp_max(1)
    free = images
    for index in range(steps):
        step = size * _direction(network, images, labels, index / steps)
        images, free = (images + step).clamp_(low, high), (free + step).clamp_(0, 1)
    return images, free
