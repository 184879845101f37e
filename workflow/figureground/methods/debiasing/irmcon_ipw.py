"""Stage 2 of IRMCon-IPW (Qi et al. 2022): weight each sample by how rare its context is.

A small head learns to predict the class from the frozen context embedding. Where it fails, the
context does not explain the label, and the classifier's loss counts for more.
"""

from typing import Any, ClassVar

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from figureground.methods._base import Metrics, TrainingData, accuracy, cross_entropy
from figureground.methods._settings import Adam, MinibatchSettings
from figureground.methods.debiasing._weighting import Reweighting, gce, relative_difficulty
from figureground.model.networks import xavier
from figureground.model.precision import mixed
from figureground.specs.settings import Share
from figureground.support.seeding import Streams


class Settings(MinibatchSettings):
    needs: ClassVar[tuple[str, ...]] = ("context",)
    reweights: ClassVar[bool] = True
    given: ClassVar[str] = "a prior: crops and flips keep the context"
    on_features: ClassVar[dict[str, Any]] = {"lambda_w": 0.03}
    on_pixels: ClassVar[dict[str, Any]] = {"lambda_w": 1e-3}

    optimiser: Adam = Adam(lr=1e-3, decay_at=(0.6,))
    head_optimiser: Adam = Adam(lr=2e-2, decay_at=(0.2,))
    head_width: PositiveInt = 96
    head_slope: NonNegativeFloat = 0.1
    q: float = Field(0.7, gt=0, le=1)
    #: Added to every weight, which keeps the samples whose bias loss rounds to zero.
    lambda_w: NonNegativeFloat = 2e-5
    #: The share of the training that passes before the weights are used.
    weighted_from: Share = 0
    #: Whether the head sees each augmented batch, or the stored embeddings of the plain images.
    embed_views: bool = False


class IrmconIpw(Reweighting[Settings]):
    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        assert data.embeddings is not None and data.encoder is not None
        self.embeddings = data.embeddings
        self.encoder = mixed(data.encoder.requires_grad_(False).eval(), streams.device)
        self.head = nn.Sequential(
            xavier(nn.Linear(data.embeddings.shape[1], settings.head_width)),
            nn.LeakyReLU(settings.head_slope),
            xavier(nn.Linear(settings.head_width, len(data.classes))),
        ).to(streams.device)
        self.add_optimiser(self.head, settings.head_optimiser)

    def context_reader(self) -> nn.Module:
        return nn.Sequential(self.encoder, self.head)

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        rows, images, labels = self.batch(step)
        contexts = self.encoder(images) if self.settings.embed_views else self.embeddings[rows]
        head_logits, logits = self.head(contexts), self.classifier(images)
        biased, main = cross_entropy(head_logits, labels), cross_entropy(logits, labels)
        weights = self.record(rows, relative_difficulty(biased, main) + self.settings.lambda_w)
        if step < self.settings.weighted_from * self.steps:
            weights = torch.ones_like(weights)

        loss = gce(biased, self.settings.q).mean() + (weights * main).mean()
        return loss, {
            "accuracy": accuracy(logits, labels),
            "bias_accuracy": accuracy(head_logits, labels),
            "weight": weights.mean(),
        }
