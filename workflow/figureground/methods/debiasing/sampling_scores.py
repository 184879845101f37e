"""Stage 0 of IRMCon-IPW (Qi et al. 2022): which images have a rare context?

A throw-away classifier takes the shortcut, so `1 - p(label)` is high where the context is rare.
Stage 1 oversamples by that score; uniform draws would show it one context a class. The stage is
in the authors' code but not in their Algorithm 1.
"""

from typing import Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from scipy import sparse
from torch import Tensor

from figureground.methods._base import (
    Metrics,
    MinibatchMethod,
    TrainingData,
    accuracy,
    cross_entropy,
)
from figureground.methods._kernels import Sparse
from figureground.methods._settings import Adam, MinibatchSettings
from figureground.methods.debiasing._weighting import gce
from figureground.model import networks
from figureground.support.seeding import Streams

#: A full batch is computed this many images at a time, so that the gradients fit a core's cache.
PART = 1024
#: Beyond this share of pixels that are not black, a dense product is as fast and takes less memory.
DENSITY = 0.25


class Settings(MinibatchSettings):
    study: ClassVar[str | None] = None
    on_features: ClassVar[dict[str, Any]] = {"epochs": 1, "fewest_steps": 100}

    epochs: PositiveFloat = 100
    batch_size: PositiveInt | None = None
    optimiser: Adam = Adam(lr=2e-3)
    loss: Literal["gce", "ce"] = "gce"
    q: float = Field(0.7, gt=0, le=1)


def sparse_parts(images: Tensor) -> list[Sparse]:
    """uint8 images as sparse matrices of `PART` rows in [0, 1], or none if that would not pay."""
    if not isinstance(images, Tensor) or not images.is_cpu:
        return []
    if np.count_nonzero(images.numpy()) > DENSITY * images.numel():
        return []
    parts = images.flatten(1).split(PART)
    return [Sparse(sparse.csr_array(part.numpy()).astype(np.float32) / 255) for part in parts]


class SamplingScores(MinibatchMethod[Settings]):
    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        is_plain = settings.crop_area == 1 and not settings.flip and settings.augment == "none"
        is_fixed = is_plain and settings.batch_size is None and settings.network == "mlp"
        self.parts = sparse_parts(data.images) if is_fixed else []

    def _losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        losses = cross_entropy(logits, labels)
        return gce(losses, self.settings.q) if self.settings.loss == "gce" else losses

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        _, images, labels = self.batch(step)
        logits = self.classifier(images)
        return self._losses(logits, labels).mean(), {"accuracy": accuracy(logits, labels)}

    def step(self, step: int) -> Metrics:
        """One step. For the published full batch, the first layer skips the black pixels."""
        if not self.parts:
            return super().step(step)
        mlp: Any = self.classifier.network
        first, rest, all_labels = mlp[1], mlp[2:], self.data.labels
        weights = first.weight.detach().T.contiguous().requires_grad_()
        total, answers = torch.zeros(()), []
        for images, labels in zip(self.parts, all_labels.split(PART), strict=True):
            logits = rest(images @ weights + first.bias)
            loss = self._losses(logits, labels).sum() / len(all_labels)
            loss.backward()
            total += loss.detach()
            answers.append(logits.detach())
        assert weights.grad is not None
        first.weight.grad = weights.grad.T.contiguous()
        self.descend(step / self.steps)
        return {"loss": total, "accuracy": accuracy(torch.cat(answers), all_labels)}

    def scores(self) -> Tensor:
        """For each training image, 1 less the probability that the classifier gives its label."""
        logits = networks.apply(self.classifier, self.data.images)
        return 1 - (-cross_entropy(logits, self.data.labels)).exp()
