"""A network rebuilt for many passes with the same weights, in which only images get gradients."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval, fuse_linear_bn_eval

from figureground.methods._precision import mixed
from figureground.methods._winograd import Winograd, suits

#: A linear layer with this many inputs outgrows a core's cache, and is read in bands of rows.
LONG, BAND = 8192, 16


class _Banded(torch.autograd.Function):
    """For a few images, BLAS takes twice as long over the gradient if it gets all rows at once."""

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
    return Winograd(layer) if suits(layer) else layer


@torch.no_grad()
def frozen(network: nn.Module) -> nn.Module:
    """`network` in evaluation mode, with batch norm folded into the layers before it.

    It holds until the weights or statistics next change.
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
    return mixed(
        nn.Sequential(*(map(_for_cpu, layers) if device.type == "cpu" else layers)), device
    )
