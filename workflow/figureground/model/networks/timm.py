"""The networks of timm. A saved model holds all its weights, so only training downloads any."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn

from figureground.errors import FiguregroundError
from figureground.specs import backbones
from figureground.support import registry


def create(name: str, shape: tuple[int, ...], outputs: int, pretrained: bool) -> nn.Module:
    kind = FrozenBackbone if name.startswith("frozen/") else Backbone
    return kind(name.removeprefix("frozen/"), shape, outputs, pretrained)


def _create(name: str, pretrained: bool, side: tuple[int, ...], **options: Any) -> Any:
    backbones.require_timm(name)
    import timm

    if pretrained:
        registry.require_hashed(name)
        options["pretrained_cfg_overlay"] = {
            "file": str(backbones.timm_weights(name)),
            "custom_load": False,
        }
    create = partial(timm.create_model, name.removeprefix("timm/"), pretrained, **options)
    try:
        try:  # transformers are built for one size; convolutional networks refuse the key
            return create(img_size=side)
        except TypeError:
            return create()
    except Exception as error:  # each network and file fails in its own way
        raise FiguregroundError(
            f"backbone: '{name}' cannot be built ({str(error).splitlines()[0]}). Choose another "
            "size or network, or download its weights again."
        ) from None


class Backbone(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self, name: str, shape: tuple[int, ...], outputs: int, pretrained: bool) -> None:
        super().__init__()
        self.body = _create(name, pretrained, shape[1:], num_classes=outputs)
        import timm

        described = timm.data.resolve_model_data_config(self.body)
        self.register_buffer("mean", torch.tensor(described["mean"])[:, None, None])
        self.register_buffer("spread", torch.tensor(described["std"])[:, None, None])

    def features(self, images: Tensor) -> Tensor:
        maps = self.body.forward_features((images - self.mean) / self.spread)
        return self.body.forward_head(maps, pre_logits=True)

    def features_and_head(self) -> tuple[Callable[[Tensor], Tensor], nn.Linear]:
        return self.features, self.body.get_classifier()

    def stages(self, images: Tensor, count: int) -> list[Tensor]:
        """The maps of the last `count` stages."""
        images = (images - self.mean) / self.spread
        return self.body.forward_intermediates(images, indices=count, intermediates_only=True)

    def forward(self, images: Tensor) -> Tensor:
        return self.body((images - self.mean) / self.spread)


class FrozenBackbone(Backbone):
    def __init__(self, name: str, shape: tuple[int, ...], outputs: int, pretrained: bool) -> None:
        super().__init__(name, shape, outputs, pretrained)
        self.body.requires_grad_(False).eval().to(memory_format=torch.channels_last)
        self.body.get_classifier().requires_grad_(True)

    def train(self, mode: bool = True) -> Self:
        """Batch norm keeps its pretrained statistics."""
        return super().train(False)
