"""The networks of timm, frozen. The cells of a network's last feature map are its patches."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from figureground.errors import FiguregroundError
from figureground.model.encoders._base import Encoded, Encoder, Weights, require_all
from figureground.model.networks import resize, to_bytes
from figureground.specs import backbones
from figureground.specs.backbones import Family
from figureground.support import mps

FAMILY = Family(
    model_types=("timm_wrapper",),
    config_keys=("architecture", "pretrained_cfg", "tag", "mean", "std"),
)

#: The side of the second view that `pooled` takes, as a share of the image's.
SMALLER = 4 / 7


class Timm(Encoder):
    """It gives no attention, and its pooled vector is made to carry over to other styles."""

    mixed_precision = False

    def build(self, config: dict[str, Any], weights: Weights) -> nn.Module:
        name = config["architecture"]
        backbones.require_timm(name)
        import timm

        if (tag := config.get("pretrained_cfg", {}).get("tag")) and (
            f"{name}.{tag}" in timm.list_pretrained()
        ):
            name = f"{name}.{tag}"
        body: Any = timm.create_model(name, num_classes=0)
        if not hasattr(body, "forward_intermediates"):
            raise FiguregroundError(f"backbone: {name} does not show its stages. Choose a ResNet.")
        # Models of format 2 have this prefix.
        published = {key.removeprefix("body."): value for key, value in weights.items()}
        try:
            require_all(body.load_state_dict(published, strict=False).missing_keys)
        except RuntimeError:
            raise FiguregroundError(
                f"The backbone's weights do not have the shapes of {name}. Get them again."
            ) from None
        return body.to(memory_format=torch.channels_last)

    def normalisation(self) -> tuple[Sequence[float], Sequence[float]]:
        """From the model's own files, or else from what timm knows of its name."""
        if self.spec.mean:
            return super().normalisation()
        described = self.body.pretrained_cfg | self.spec.config.get("pretrained_cfg", {})
        return described["mean"], described["std"]

    def _fitted(self, pixels: Tensor) -> Tensor:
        """Transformers are built for one size of image, and convolutional networks take any."""
        described = self.body.pretrained_cfg
        size = tuple(described["input_size"][1:])
        if described.get("fixed_input_size") and pixels.shape[2:] != size:
            pixels = F.interpolate(pixels, size, mode="bilinear", antialias=True)
        return pixels.contiguous(memory_format=torch.channels_last)

    def encode(self, pixels: Tensor) -> Encoded:
        last, maps = self.body.forward_intermediates(self._fitted(pixels))
        if last.ndim == 3:  # a transformer's tokens, of which the patches come last
            patches = last[:, -maps[-1].shape[2] * maps[-1].shape[3] :]
        elif getattr(self.body, "output_fmt", None) == "NHWC":
            patches = last.flatten(1, 2)
        else:
            patches = last.flatten(2).mT
        summary = self.body.forward_head(last, pre_logits=True)
        if summary.shape[1] != patches.shape[2]:  # a head with layers of its own, as MobileNet's
            summary = patches.mean(1)
        return Encoded(
            tokens=torch.cat([summary[:, None], patches], 1),
            early_patches=maps[len(maps) // 4].flatten(2).mT,
        )

    def pooled(self, images: Tensor) -> Tensor:
        """The mean over the image and a small, grey, mirrored copy of it, on 256 levels in [0, 1].

        The copy stands in for the augmentation that cached features cannot have.
        """
        size = tuple(round(SMALLER * side) for side in images.shape[2:])
        copy = resize(images.mean(1, keepdim=True), size).flip(3).expand(-1, 3, -1, -1)
        both = self._statistics(images) + self._statistics(copy)
        exact = ((both / 2 + 4) / 12).clamp(0, 1)
        return exact + ((255 * exact).round() / 255 - exact).detach()  # `explain` needs a gradient

    def cached(self, pooled: Tensor) -> Tensor:
        return to_bytes(pooled)

    def _statistics(self, images: Tensor) -> Tensor:
        """Each channel's mean and maximum in the last two stages, and the quarters of the first.

        The last stage alone is too closely fitted to ImageNet's classes. Each part is standardised
        within its image, which removes how strongly a style excites the network.
        """
        pixels = self._fitted(self.normalised(images))
        last_two = self.body.forward_intermediates(pixels, indices=2, intermediates_only=True)
        stages = [maps.relu().sqrt() for maps in last_two]
        parts = [part for maps in stages for part in (maps.mean((2, 3)), maps.amax((2, 3)))]
        parts.append(mps.adaptive_avg_pool2d(stages[0], 2).flatten(1))
        return torch.cat([F.layer_norm(part, part.shape[1:]) for part in parts], 1)
