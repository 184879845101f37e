"""Where a classifier looks: Grad-CAM, by the grad-cam package, and its kin for transformers."""

from typing import Any

import matplotlib
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from figureground.errors import FiguregroundError
from figureground.model import networks
from figureground.model.classifier import FRAMINGS, Classifier
from figureground.support import extras

COLOURS = "turbo"

Pictures = NDArray[np.uint8]  # (N, 3, H, W)


def seen(model: Classifier, images: Tensor) -> tuple[nn.Module, Tensor]:
    """The network that decides, and what it is shown of `images`."""
    if model.backbone:
        return model, images
    network: Any = model.network
    with torch.no_grad():
        if model.framing:
            images = FRAMINGS[model.framing](images, model.shape[1:])
        if hasattr(network, "views"):
            return network.reader, network.views(images)[0]
    return network, images


def _activations(network: nn.Module) -> list[nn.Module]:
    kinds = nn.ReLU | nn.LeakyReLU | nn.ReLU6 | nn.SiLU | nn.GELU | nn.Hardswish
    return [module for module in network.modules() if isinstance(module, kinds)]


def _last_map(network: nn.Module, images: Tensor) -> nn.Module:
    """The last activation whose output still has a height and a width."""
    ran: list[tuple[nn.Module, torch.Size]] = []
    hooks = [
        layer.register_forward_hook(lambda module, _, output: ran.append((module, output.shape)))
        for layer in _activations(network)
    ]
    with torch.no_grad():
        network(images[:1])
    for hook in hooks:
        hook.remove()
    maps = [layer for layer, shape in ran if len(shape) == 4 and shape[2] == shape[3] > 1]
    if not maps:
        raise FiguregroundError(
            "Explaining needs a convolutional network or a plain vision transformer."
        )
    return maps[-1]


def grad_cam(network: nn.Module, images: Tensor, smooth: bool = False) -> NDArray[np.float32]:
    """Maps (N, H, W) in [0, 1] of the evidence for each image's predicted class."""
    extras.require("saliency")
    from pytorch_grad_cam import GradCAM
    from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

    with torch.no_grad():  # fixed first, as a mirrored sign may be another class
        targets = [ClassifierOutputTarget(k) for k in network(images).argmax(1).tolist()]
    with GradCAM(network, [_last_map(network, images)]) as cam:
        return cam(images, targets, aug_smooth=smooth, eigen_smooth=smooth)


def token_cam(network: nn.Module, image: Tensor, grid: int) -> NDArray[np.float32]:
    """(grid, grid) in [0, 1], for one image (1, C, H, W) and a vision transformer.

    Gradient times activation, summed over the patches' layer norms in the last block. Patches reach
    the class token only through the first of those, and a head that reads them through the last.
    """
    outputs: list[Tensor] = []
    norms = [layer for layer in network.modules() if isinstance(layer, nn.LayerNorm)]
    hooks = [n.register_forward_hook(lambda _, __, output: outputs.append(output)) for n in norms]
    try:
        (logits,) = network(image.detach().requires_grad_())
    finally:
        for hook in hooks:
            hook.remove()
    first, _, last = [output for output in outputs if output.ndim == 3][-3:]
    slopes = torch.autograd.grad(logits.max() - logits.mean(), (first, last))
    evidence = (
        (slopes[0] * first + slopes[1] * last)[0, -(grid**2) :].sum(1).detach().view(grid, grid)
    )
    evidence = torch.nn.functional.avg_pool2d(evidence[None].relu(), 3, 1, 1)[0]
    return (evidence / (evidence.max() + 1e-12)).cpu().numpy()


def token_grid(model: Classifier) -> int | None:
    """The patches along a side, if the model is a plain vision transformer."""
    if patch := model.backbone and model.backbone.encoder.patch:
        return model.shape[1] // patch
    body = getattr(model.network, "body", None)
    return body.patch_embed.grid_size[0] if hasattr(body, "num_prefix_tokens") else None  # type: ignore[union-attr]


def guided_gradients(network: nn.Module, images: Tensor) -> NDArray[np.float32]:
    """Guided backpropagation (N, C, H, W). The package's own passes over leaky activations."""

    def guide(module: nn.Module, inputs: Any, output: Tensor) -> None:
        active = output > 0
        output.register_hook(lambda gradient: gradient.relu() * active)

    hooks = [layer.register_forward_hook(guide) for layer in _activations(network)]
    try:
        images = images.detach().requires_grad_()
        (gradients,) = torch.autograd.grad(network(images).amax(1).sum(), images)
    finally:
        for hook in hooks:
            hook.remove()
    return gradients.cpu().numpy()


def overlay(images: Tensor, maps: NDArray[np.float32]) -> Pictures:
    heat = matplotlib.colormaps[COLOURS](maps)[..., :3].transpose(0, 3, 1, 2)
    return networks.to_bytes(0.5 * images.detach().cpu() + 0.5 * torch.tensor(heat)).numpy()


def around_grey(values: NDArray[np.float32]) -> Pictures:
    scaled = values / (values.std((1, 2, 3), keepdims=True) + 1e-12)
    return (255 * (0.5 + 0.15 * scaled).clip(0, 1)).round().astype(np.uint8)
