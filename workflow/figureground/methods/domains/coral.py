"""Deep CORAL (Sun and Saenko 2016): the domains' features get the same mean and covariance.

This is DomainBed's form for several training domains, which adds the means to the paper's
covariances and averages over all pairs of domains. The features are those before the last layer.
"""

from itertools import combinations

import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from figureground.methods._base import Metrics, accuracy
from figureground.methods._settings import DomainSettings
from figureground.methods.domains._base import DomainMethod
from figureground.model.precision import features_and_head


class Settings(DomainSettings):
    #: The penalty's weight.
    weight: NonNegativeFloat = 1


def mismatch(domains: tuple[Tensor, ...]) -> Tensor:
    """How far apart the domains' features (n, F) are, as a mean over all pairs of domains.

    A pair counts the mean squared difference of its means, and that of its covariances.
    """
    moments = []
    for features in domains:
        mean = features.mean(0)
        centred = features - mean
        moments.append((mean, centred.T @ centred / (len(features) - 1)))
    gaps = [
        (mean - other_mean).square().mean() + (covariance - other_covariance).square().mean()
        for (mean, covariance), (other_mean, other_covariance) in combinations(moments, 2)
    ]
    return torch.stack(gaps).mean()


class Coral(DomainMethod[Settings]):
    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        _, images, labels = self.batch(step)
        encode, head = features_and_head(self.classifier.network)
        features = encode(images)
        logits, penalty = head(features), mismatch(self.by_domain(features))
        loss = self.risks(logits, labels).mean() + self.settings.weight * penalty
        return loss, {"accuracy": accuracy(logits, labels), "penalty": penalty}
