"""Spectral decoupling (Pezeshki et al. 2021): cross-entropy with an L2 penalty on the logits."""

import torch.nn.functional as F
from pydantic import NonNegativeFloat
from torch import Tensor

from figureground.methods._base import Metrics, MinibatchMethod, accuracy
from figureground.methods._settings import MinibatchSettings


class Settings(MinibatchSettings):
    weight: NonNegativeFloat = 0.1


class Sd(MinibatchMethod[Settings]):
    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        _, images, labels = self.batch(step)
        logits = self.classifier(images)
        penalty = logits.square().mean()
        loss = F.cross_entropy(logits, labels) + self.settings.weight * penalty
        return loss, {"accuracy": accuracy(logits, labels), "penalty": penalty}
