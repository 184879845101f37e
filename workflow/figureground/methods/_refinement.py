"""Refinement: projected gradient ascent on the loss, in image space (Jin and Rinard 2021)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval, fuse_linear_bn_eval

from figureground.methods._precision import mixed
from figureground.methods._winograd import Winograd, suits


@torch.no_grad()
def frozen(network: nn.Module) -> nn.Module:
    """`network` in evaluation mode, with batch norm folded into the layers before it.

    It is for refinement only, and holds until the weights or statistics next change.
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
    layers = [Winograd(layer) if suits(layer) else layer for layer in layers]
    return mixed(nn.Sequential(*layers), next(network.parameters()).device)


def refine(network: nn.Module, images: Tensor, labels: Tensor, steps: int, size: float) -> Tensor:
    """Make float images in [0, 1] harder for `network`, which should be in evaluation mode.

    As in the authors' code, the direction turns from the gradient's sign to the gradient itself,
    scaled by its largest entry in the batch. No gradient of a weight is computed.
    """
    for index in range(steps):
        images = images.detach().requires_grad_()
        loss = F.cross_entropy(network(images), labels, reduction="sum")
        (gradient,) = torch.autograd.grad(loss, images)
        scaled = gradient / gradient.abs().max().clamp_min(torch.finfo(gradient.dtype).tiny)
        direction = torch.lerp(gradient.sign(), scaled, index / steps)
        images = torch.add(images.detach(), direction, alpha=size).clamp_(0, 1)
    return images
