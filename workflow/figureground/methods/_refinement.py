"""Refinement: projected gradient ascent on the loss, in image space (Jin and Rinard 2021)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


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
