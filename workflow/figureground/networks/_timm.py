"""The networks of timm. A saved model holds all its weights, so only training downloads any.

`timm/resnet18.a1_in1k:layer4` is a ResNet that is trained from that stage on. It takes images, or
the cached maps that its frozen stages give them.
"""

import torch
from torch import Tensor, nn

from figureground import extras
from figureground.errors import FiguregroundError

#: Maps are stored as bytes, as the square root of their share of this.
CEILING = 32


class Backbone(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self, name: str, shape: tuple[int, ...], outputs: int, pretrained: bool) -> None:
        super().__init__()
        extras.require("pretrained")
        import timm

        name, _, first = name.removeprefix("timm/").partition(":")
        # Only listed names: timm would also take an address, or a folder of pickles.
        if name not in timm.list_models() + timm.list_pretrained():
            raise FiguregroundError(f"backbone: timm has no '{name}'. Try resnet18.a1_in1k.")
        options = {"pretrained": pretrained, "num_classes": outputs}
        try:
            try:  # transformers are built for one size; convolutional networks refuse the key
                self.body = timm.create_model(name, img_size=shape[1:], **options)
            except TypeError:
                self.body = timm.create_model(name, **options)
        except Exception as error:  # each HTTP library has its own
            raise FiguregroundError(
                f"backbone: '{name}' cannot be loaded ({str(error).splitlines()[0]}). Its weights "
                "come from huggingface.co, or from the folder named by HF_HOME."
            ) from None
        described = timm.data.resolve_model_data_config(self.body)
        self.register_buffer("mean", torch.tensor(described["mean"])[:, None, None])
        self.register_buffer("spread", torch.tensor(described["std"])[:, None, None])
        self.frozen: list[nn.Module] = []
        self.trained: list[nn.Module] = []
        if first:
            self._freeze(name, first)

    def _freeze(self, name: str, first: str) -> None:
        stages = dict(self.body.named_children())
        if type(self.body).__name__ != "ResNet" or first not in ("layer2", "layer3", "layer4"):
            raise FiguregroundError(
                f"network: '{name}:{first}' should be a ResNet, then layer2, layer3 or layer4."
            )
        cut, ordered = list(stages).index(first), list(stages.values())
        self.frozen, self.trained = ordered[:cut], ordered[cut:-2]  # without the pool and head
        for stage in self.frozen:
            stage.requires_grad_(False).eval()
        self.body.to(memory_format=torch.channels_last)

    def maps(self, images: Tensor) -> Tensor:
        """What the frozen stages make of images, in [0, 1]."""
        images = (images - self.mean) / self.spread
        for stage in self.frozen:
            images = stage(images)
        return (images / CEILING).clamp(1e-12, 1).sqrt()

    def _last_maps(self, images: Tensor) -> Tensor:
        if not self.frozen:
            return self.body.forward_features((images - self.mean) / self.spread)
        maps = CEILING * (self.maps(images) if images.shape[1] == 3 else images).square()
        for stage in self.trained:
            maps = stage(maps)
        return maps

    def features(self, images: Tensor) -> Tensor:
        return self.body.forward_head(self._last_maps(images), pre_logits=True)

    def forward(self, images: Tensor) -> Tensor:
        return self.body.forward_head(self._last_maps(images))
