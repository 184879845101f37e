"""The frozen front of a model: an encoder and a pooling, which turn a photograph into features.

A head is trained on cached features alone. With this in front, it reads photographs.
"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import safetensors.torch
from torch import Tensor, nn

from figureground.model.encoders._base import Encoder, Weights, build_encoder
from figureground.model.pooling import BINS, FigurePooling, embedding_features, product_features
from figureground.specs import backbones
from figureground.specs.network import EncoderSpec
from figureground.support.jobs import read_record


class FeatureExtractor(nn.Module):
    """Maps images in [0, 1] to the features (N, F, 1, 1) that the stage `features` caches."""

    def __init__(self, encoder: Encoder, pooling: str, figure: FigurePooling | None) -> None:
        super().__init__()
        self.encoder, self.pooling, self.figure = encoder, pooling, figure

    def forward(self, images: Tensor) -> Tensor:
        if self.pooling == "pooled":
            return self.encoder.pooled(images)[..., None, None]
        if self.pooling == "embedding":
            return embedding_features(images, self.encoder.pooled(images))
        encoded = self.encoder(images)
        if self.figure:
            return self.figure(encoded.tokens)
        return product_features(images, encoded.tokens, encoded.saliency())


@dataclass(frozen=True)
class Frozen:
    """The description and weights of a `FeatureExtractor`, to save without building it."""

    encoder: EncoderSpec
    #: The encoder's weights under their published names, or their file.
    published: Weights | Path
    #: "figure", "product", "embedding" or "pooled", as the stage `features` takes it.
    pooling: str
    #: What the pooling "figure" has learned.
    figure: FigurePooling | None
    #: The side of the images, and the number of features of each.
    side: int
    features: int
    #: The repository that the encoder came from, as `OWNER/NAME@COMMIT` or `timm/NAME`, if known.
    source: str | None = None

    @classmethod
    def of(cls, features: Path, backbone: Path) -> Self:
        """From the folders of a `features` job and of its `backbone` job."""
        results, origin = read_record(features)["results"], read_record(backbone)["job"]["settings"]
        source = origin.get("timm")
        if "repository" in origin:
            source = f"{origin['repository']}@{origin['commit']}"
        return cls(
            EncoderSpec.read(backbone),
            backbone / backbones.WEIGHTS,
            results["pooling"],
            FigurePooling.open(features) if results["pooling"] == "figure" else None,
            results["side"],
            results["features"],
            source,
        )

    def document(self) -> dict[str, Any]:
        """What model.json says of it."""
        own = {"source": self.source, "pooling": self.pooling, "features": self.features}
        return own | asdict(self.encoder)

    @classmethod
    def from_document(
        cls, saved: dict[str, Any], published: Weights | Path, figure: Weights, side: int
    ) -> Self:
        if "family" not in saved:
            saved = _upgraded(saved["config"])
        pooling = saved["pooling"]
        if pooling not in ("figure", "product", "embedding", "pooled"):
            raise KeyError(pooling)
        return cls(
            EncoderSpec.of(saved["family"], saved["config"], saved.get("mean"), saved.get("std")),
            published,
            pooling,
            FigurePooling.of(figure) if pooling == "figure" else None,
            side,
            saved["features"],
            saved.get("source"),
        )

    @property
    def weights(self) -> Weights:
        if isinstance(self.published, Path):
            return safetensors.torch.load_file(self.published)
        return self.published

    def build(self) -> FeatureExtractor:
        kinds = backbones.families()[self.encoder.family].model_types
        if (kind := self.encoder.config.get("model_type", kinds[0])) not in kinds:
            raise KeyError(kind)
        encoder = build_encoder(self.encoder, self.weights)
        return FeatureExtractor(encoder, self.pooling, self.figure)


def _upgraded(config: dict[str, Any]) -> dict[str, Any]:
    """The description of a backbone in model formats 2 and 3, as later ones have it."""
    if name := config.get("timm"):
        described = {"family": "timm", "config": {"architecture": name.removeprefix("timm/")}}
        return described | {"source": name, "pooling": "pooled", "features": config["features"]}
    described, tokens = {"family": "dinov2", "config": config}, 2 * config["hidden_size"]
    if config.get("products"):
        return described | {"pooling": "product", "features": tokens + BINS}
    return described | {"pooling": "figure", "features": tokens}
