"""Representation self-challenging (Huang et al. 2020): hide the features that count most."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from figureground.methods._base import Metrics, MinibatchMethod, accuracy, cross_entropy
from figureground.methods._settings import MinibatchSettings
from figureground.model.precision import features_and_head
from figureground.specs.settings import Share


class Settings(MinibatchSettings):
    #: The share of a sample's features that are hidden, and of the samples that lose them.
    features: Share = 1 / 3
    samples: Share = 1 / 3


class Rsc(MinibatchMethod[Settings]):
    @torch.no_grad()
    def mask(self, features: Tensor, head: nn.Linear, labels: Tensor) -> Tensor:
        """A mask (N, F) that is 0 for hidden features, in the samples that this hurts most.

        The gradient of a logit in the features is its row of the linear head's weights.
        """
        strongest = head.weight[labels].topk(round(self.settings.features * features.shape[1]))
        mask = torch.ones_like(features).scatter_(1, strongest.indices, 0)
        whole, masked = (
            (-cross_entropy(head(seen), labels)).exp() for seen in (features, features * mask)
        )
        hurt = (whole - masked).topk(round(self.settings.samples * len(labels))).indices
        return torch.ones_like(mask).index_copy_(0, hurt, mask[hurt])

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        _, images, labels = self.batch(step)
        encode, head = features_and_head(self.classifier.network)
        features = encode(images)
        logits = head(features * self.mask(features, head, labels))
        return F.cross_entropy(logits, labels), {"accuracy": accuracy(logits, labels)}
