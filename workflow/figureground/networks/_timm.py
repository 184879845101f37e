"""The networks of timm. A saved model holds all its weights, so only training downloads any."""

from typing import Any, Self

import torch
from torch import Tensor, nn

from figureground import extras, layout
from figureground.errors import FiguregroundError


def create(name: str, pretrained: bool, side: tuple[int, ...] = (), **options: Any) -> Any:
    """Without `side` and `num_classes`, the network is as it was published."""
    extras.require("pretrained")
    import timm

    # Only listed names: timm would also take an address, or a folder of pickles.
    if name not in timm.list_models() + timm.list_pretrained():
        raise FiguregroundError(f"backbone: timm has no '{name}'. Try resnet18.a1_in1k.")
    if (folder := layout.fetched("weights")) and (folder / f"{name}.safetensors").is_file():
        options["pretrained_cfg_overlay"] = {"file": str(folder / f"{name}.safetensors")}
    try:
        try:  # transformers are built for one size; convolutional networks refuse the key
            return timm.create_model(name, pretrained, img_size=side or None, **options)
        except TypeError:
            return timm.create_model(name, pretrained, **options)
    except Exception as error:  # each HTTP library has its own
        raise FiguregroundError(
            f"backbone: '{name}' cannot be loaded ({str(error).splitlines()[0]}). Its weights "
            "come from huggingface.co, the folder named by HF_HOME, or `snakemake fetch`."
        ) from None


class Backbone(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self, name: str, shape: tuple[int, ...], outputs: int, pretrained: bool) -> None:
        super().__init__()
        self.body = create(name.removeprefix("timm/"), pretrained, shape[1:], num_classes=outputs)
        import timm

        described = timm.data.resolve_model_data_config(self.body)
        self.register_buffer("mean", torch.tensor(described["mean"])[:, None, None])
        self.register_buffer("spread", torch.tensor(described["std"])[:, None, None])

    def features(self, images: Tensor) -> Tensor:
        maps = self.body.forward_features((images - self.mean) / self.spread)
        return self.body.forward_head(maps, pre_logits=True)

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
