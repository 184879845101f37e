"""What comes before a head that was trained on cached features, so that it reads photographs."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import safetensors.torch
from torch import Tensor, nn

from figureground.model.pooling import BINS, Pooling, ProductDescriber
from figureground.specs import backbones
from figureground.support import registry
from figureground.support.jobs import read_record

#: A backbone's weights, where they are shared with the cache.
LINKED = "backbone.safetensors"


@dataclass(frozen=True)
class Frozen:
    """Saving it runs nothing."""

    #: A transformer's, or else the name of a network of `timm` and the number of its `features`.
    config: dict[str, Any]
    #: Its weights, or their file.
    published: dict[str, Tensor] | Path
    #: A transformer's mask.
    pooling: Pooling | None
    side: int

    @classmethod
    def among(cls, inputs: Mapping[str, Path], masks: str = "masks") -> Self | None:
        """From a job's inputs, of the stages `backbone` and `pool` or `describe`, or `freeze`."""
        if folder := inputs.get("freeze"):
            results = read_record(folder)["results"]
            return cls(results["backbone"], folder / LINKED, None, results["side"])
        if composed := inputs.get("composed"):
            config = backbones.read_config(folder := inputs["backbone"]) | {"products": True}
            side = read_record(composed)["results"]["side"]
            return cls(config, folder / backbones.WEIGHTS, None, side)
        if folder := inputs.get("backbone"):
            side = read_record(inputs[masks])["results"]["side"]
            config = backbones.read_config(folder)
            return cls(config, folder / backbones.WEIGHTS, Pooling.open(inputs[masks]), side)
        return None

    @property
    def weights(self) -> dict[str, Tensor]:
        published = self.published
        return safetensors.torch.load_file(published) if isinstance(published, Path) else published

    @property
    def features(self) -> int:
        if "timm" in self.config:
            return self.config["features"]
        return 2 * self.config["hidden_size"] + BINS * self.config.get("products", False)

    def build(self) -> nn.Module:
        if "timm" in self.config:
            kind = registry.imported("figureground.model.encoders.timm").Describer
            network = kind(self.config["timm"], self.side, pretrained=False)
            network.load_state_dict(self.weights)
            return network
        config = backbones.architecture(self.config)
        if config["model_type"] not in backbones.KINDS:
            raise KeyError(config["model_type"])
        if self.config.get("products"):
            return ProductDescriber(config, self.weights)
        return registry.imported("figureground.model.encoders.dinov2").Transformer(
            config, self.weights
        )
