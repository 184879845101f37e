"""Invariant risk minimisation (Arjovsky et al. 2019), in its form IRMv1.

The penalty is the squared derivative of each domain's risk in a scale on the logits.
"""

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat
from torch import Tensor

from figureground.methods._base import Metrics, accuracy
from figureground.methods._settings import DomainSettings
from figureground.methods.domains._base import DomainMethod
from figureground.specs.settings import Share


class Settings(DomainSettings):
    #: The penalty's weight, which is 1 until the share `weight_from` of the training.
    weight: NonNegativeFloat = 100
    weight_from: Share = 0.1


class Irm(DomainMethod[Settings]):
    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        _, images, labels = self.batch(step)
        logits = self.classifier(images)
        # Each sample's derivative in a scale on the logits, at 1. Two halves estimate its square.
        slopes = ((logits.softmax(1) - F.one_hot(labels, logits.shape[1])) * logits).sum(1)
        squares = [own[::2].mean() * own[1::2].mean() for own in self.by_domain(slopes)]
        penalty = torch.stack(squares).mean()
        weight = self.annealed(step, self.settings.weight_from, self.settings.weight)
        loss = self.risks(logits, labels).mean() + weight * penalty
        return loss, {"accuracy": accuracy(logits, labels), "penalty": penalty}
