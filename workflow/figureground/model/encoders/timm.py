"""A frozen network's description of an image, made to carry over to other styles of picture."""

import torch
import torch.nn.functional as F
from torch import Tensor

from figureground.errors import FiguregroundError
from figureground.model.networks import resize
from figureground.model.networks.timm import Backbone
from figureground.support import mps

#: The side of the second view, as a share of the image's.
SMALLER = 4 / 7


class Describer(Backbone):
    """Its outputs are what the `freeze` stage caches, on the 256 levels that a store keeps."""

    def __init__(self, name: str, side: int, pretrained: bool) -> None:
        super().__init__(name, (3, side, side), 0, pretrained)
        if not hasattr(self.body, "forward_intermediates"):
            raise FiguregroundError(f"cached: {name} does not show its stages. Choose a ResNet.")
        self.eval().to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        exact = describe(self, images)
        return exact + ((255 * exact).round() / 255 - exact).detach()  # `explain` needs a gradient


def describe(network: Backbone, images: Tensor) -> Tensor:
    """(N, F, 1, 1) in [0, 1]: the mean over the image and a small, grey, mirrored copy of it.

    The copy stands in for the augmentation that cached features cannot have.
    """
    size = tuple(round(SMALLER * side) for side in images.shape[2:])
    copy = resize(images.mean(1, keepdim=True), size).flip(3).expand(-1, 3, -1, -1)
    both = _pooled(network, images) + _pooled(network, copy)
    return ((both / 2 + 4) / 12).clamp(0, 1)[..., None, None]


def _pooled(network: Backbone, images: Tensor) -> Tensor:
    """Each channel's mean and maximum in the last two stages, and the quarters of the first.

    The last stage alone is too closely fitted to ImageNet's classes. Each part is standardised
    within its image, which removes how strongly a style excites the network.
    """
    images = images.contiguous(memory_format=torch.channels_last)
    stages = [maps.relu().sqrt() for maps in network.stages(images, 2)]
    parts = [part for maps in stages for part in (maps.mean((2, 3)), maps.amax((2, 3)))]
    parts.append(mps.adaptive_avg_pool2d(stages[0], 2).flatten(1))
    return torch.cat([F.layer_norm(part, part.shape[1:]) for part in parts], 1)
