"""Maps of where a classifier looks: Grad-CAM, and gradient times activation for transformers."""

from typing import Any

import matplotlib
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from figureground.errors import FiguregroundError
from figureground.model import networks
from figureground.model.classifier import FRAMINGS, Classifier

COLOURS = "turbo"

Pictures = NDArray[np.uint8]  # (N, 3, H, W)


def seen(model: Classifier, images: Tensor) -> tuple[nn.Module, Tensor]:
    """The part of a model that is explained, and `images` as that part is given them."""
    if model.backbone:
        return model, images.detach().requires_grad_()  # as the frozen weights give no gradient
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
    from pytorch_grad_cam import GradCAM, HiResCAM
    from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

    with torch.no_grad():  # fixed first, as a mirrored sign may be another class
        targets = [ClassifierOutputTarget(k) for k in network(images).argmax(1).tolist()]
    # Grad-CAM averages the gradient over the map. A pooling that picks patches needs it kept apart.
    backbone = getattr(network, "backbone", None)
    method: Any = HiResCAM if backbone and backbone.pooling != "pooled" else GradCAM

    class NeverBlank(method):  # type: ignore[misc]
        """Where a class wins by its bias and no place speaks for it, shows the least adverse."""

        def get_cam_image(self, *arguments: Any) -> NDArray[np.float32]:
            maps = super().get_cam_image(*arguments)
            is_blank = maps.max((1, 2), keepdims=True) <= 0
            return np.where(is_blank, maps - maps.min((1, 2), keepdims=True), maps)

    with NeverBlank(network, [_last_map(network, images)]) as cam:
        return cam(images, targets, aug_smooth=smooth, eigen_smooth=smooth)


def token_cam(network: nn.Module, image: Tensor, grid: int) -> NDArray[np.float32]:
    """A map (grid, grid) in [0, 1] of a vision transformer's evidence in one image (1, C, H, W).

    It is gradient times activation, summed over two layer norms: the first of the last block,
    through which patches reach the class token, and the final one, through which a head reads them.
    """
    calls: list[tuple[nn.Module, Tensor]] = []
    hooks = [
        layer.register_forward_hook(lambda module, _, output: calls.append((module, output)))
        for layer in network.modules()
        if isinstance(layer, nn.LayerNorm)
    ]
    try:
        (logits,) = network(image.detach().requires_grad_())
    finally:
        for hook in hooks:
            hook.remove()
    of_patches: dict[nn.Module, Tensor] = {}
    for layer, output in calls:
        if output.ndim == 3 and output.shape[1] >= grid**2:
            of_patches.setdefault(layer, output)  # any second pass is of an altered copy
    first, _, last = list(of_patches.values())[-3:]
    slopes = torch.autograd.grad(logits.max() - logits.mean(), (first, last))
    products = slopes[0] * first + slopes[1] * last
    evidence = products[0, -(grid**2) :].sum(1).detach().view(grid, grid)
    evidence = torch.nn.functional.avg_pool2d(evidence[None].relu(), 3, 1, 1)[0]
    return (evidence / (evidence.max() + 1e-12)).cpu().numpy()


def token_grid(model: Classifier) -> int | None:
    """The number of patches along a side, if the model is a plain vision transformer."""
    if model.backbone and model.backbone.encoder.patch:
        return model.shape[1] // model.backbone.encoder.patch
    body: Any = getattr(model.backbone.encoder if model.backbone else model.network, "body", None)
    return body.patch_embed.grid_size[0] if hasattr(body, "num_prefix_tokens") else None


def guided_gradients(network: nn.Module, images: Tensor) -> NDArray[np.float32]:
    """Guided backpropagation (N, C, H, W). grad-cam's own would skip leaky activations."""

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
    """Images in [0, 1], half covered by their maps in false colour."""
    heat = matplotlib.colormaps[COLOURS](maps)[..., :3].transpose(0, 3, 1, 2)
    return networks.to_bytes(0.5 * images.detach().cpu() + 0.5 * torch.tensor(heat)).numpy()


def around_grey(values: NDArray[np.float32]) -> Pictures:
    """Signed values as pictures, in which zero is middle grey."""
    scaled = values / (values.std((1, 2, 3), keepdims=True) + 1e-12)
    return (255 * (0.5 + 0.15 * scaled).clip(0, 1)).round().astype(np.uint8)
