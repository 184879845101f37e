"""Stage 0 of IRMCon-IPW (Qi et al. 2022): which images have a rare context?

A throw-away classifier takes the shortcut, so `1 - p(label)` is high where the context is rare.
Stage 1 oversamples by that score; uniform draws would show it one context a class. The stage is
in the authors' code but not in their Algorithm 1.
"""

from typing import ClassVar, Literal

from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from figureground import networks
from figureground.methods._base import Metrics, MinibatchMethod
from figureground.methods._losses import accuracy, cross_entropy, generalised
from figureground.methods._settings import Adam, MinibatchSettings


class Settings(MinibatchSettings):
    study: ClassVar[str | None] = None

    epochs: PositiveFloat = 100
    batch_size: PositiveInt | None = None
    optimiser: Adam = Adam(lr=2e-3)
    loss: Literal["gce", "ce"] = "gce"
    q: float = Field(0.7, gt=0, le=1)


class SamplingScores(MinibatchMethod[Settings]):
    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        _, images, labels = self.batch(step)
        logits = self.classifier(images)
        losses = cross_entropy(logits, labels)
        if self.settings.loss == "gce":
            losses = generalised(losses, self.settings.q)
        return losses.mean(), {"accuracy": accuracy(logits, labels)}

    def scores(self) -> Tensor:
        """(N,) in [0, 1]."""
        logits = networks.apply(self.classifier, self.data.images)
        return 1 - (-cross_entropy(logits, self.data.labels)).exp()
