"""EnD (Tartaglione et al. 2021): disentangle features within a context, entangle within a class."""

from typing import ClassVar

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat
from torch import Tensor

from figureground.methods._base import Metrics, MinibatchMethod, accuracy
from figureground.methods._settings import MinibatchSettings
from figureground.model.precision import features_and_head


class Settings(MinibatchSettings):
    labels: ClassVar[tuple[str, ...]] = ("contexts",)

    #: The weights of the disentangling and the entangling term.
    alpha: NonNegativeFloat = 0.1
    beta: NonNegativeFloat = 0.1


def terms(features: Tensor, labels: Tensor, contexts: Tensor) -> tuple[Tensor, Tensor]:
    """The two penalties: similarity within a context, and distance within a class across them."""
    unit = F.normalize(features)
    similarity = unit @ unit.T
    same = contexts[:, None] == contexts
    pairs = same & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    # Each sample's row becomes its context's sum, shared out among that context's samples.
    sums = (same * (similarity * pairs).sum(1)).sum(1).abs() / same.sum(1)
    across = (labels[:, None] == labels) & ~same
    apart = (across * (1 - similarity) / 2).sum() / across.sum().clamp_min(1)
    return sums.sum() / pairs.sum().clamp_min(1), apart


class End(MinibatchMethod[Settings]):
    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        assert self.data.groups is not None
        rows, images, labels = self.batch(step)
        encode, head = features_and_head(self.classifier.network)
        features = encode(images)
        logits = head(features)
        alike, apart = terms(features, labels, self.data.groups[rows])
        penalty = self.settings.alpha * alike + self.settings.beta * apart
        loss = F.cross_entropy(logits, labels) + penalty
        return loss, {"accuracy": accuracy(logits, labels), "penalty": penalty}
