"""Empirical risk minimisation: plain cross-entropy, the control of every bias study."""

from torch import Tensor

from figureground.methods._base import M, Metrics, MinibatchMethod, accuracy, cross_entropy
from figureground.methods._settings import MinibatchSettings


class Settings(MinibatchSettings):
    pass


class Erm(MinibatchMethod[M]):
    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        _, images, labels = self.batch(step)
        logits = self.classifier(images)
        return cross_entropy(logits, labels).mean(), {"accuracy": accuracy(logits, labels)}
