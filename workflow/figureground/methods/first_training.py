"""The first stage of JTT: a brief ordinary training, whose errors have unusual contexts."""

from typing import ClassVar

import torch.nn.functional as F
from pydantic import PositiveFloat
from torch import Tensor

from figureground import networks
from figureground.methods._base import Metrics, MinibatchMethod
from figureground.methods._losses import accuracy
from figureground.methods._settings import MinibatchSettings


class Settings(MinibatchSettings):
    study: ClassVar[str | None] = None

    epochs: PositiveFloat = 1


class FirstTraining(MinibatchMethod[Settings]):
    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        _, images, labels = self.batch(step)
        logits = self.classifier(images)
        return F.cross_entropy(logits, labels), {"accuracy": accuracy(logits, labels)}

    def scores(self) -> Tensor:
        """(N,): 1 for an error, else 0."""
        answers = networks.apply(self.classifier, self.data.images).argmax(1)
        return (answers != self.data.labels).float()
