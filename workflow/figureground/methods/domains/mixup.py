"""Inter-domain Mixup (Yan et al. 2020): blend the images and labels of two domains."""

import numpy as np
import torch
from pydantic import PositiveFloat
from torch import Tensor

from figureground.methods._base import Metrics, cross_entropy
from figureground.methods._settings import DomainSettings
from figureground.methods.domains._base import DomainMethod
from figureground.support.seeding import derive, send


class Settings(DomainSettings):
    #: Blends are drawn from Beta(alpha, alpha). Below 1, most are near 0 or 1.
    alpha: PositiveFloat = 0.2


class Mixup(DomainMethod[Settings]):
    def blends(self, step: int) -> Tensor:
        """The first domain's share, for each pair."""
        rng, alpha = np.random.default_rng(derive(self.streams.seed, step)), self.settings.alpha
        return send(torch.tensor(rng.beta(alpha, alpha, self.domains)).float(), self.streams.device)

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        images, labels = self.domain_batches(step)
        first, second = send(torch.tensor(self.pairs(step)), self.streams.device).T
        shares = self.blends(step)
        blended = images[second].lerp(images[first], shares.view(-1, 1, 1, 1, 1))
        logits = self.classifier(blended.flatten(0, 1))
        own, other = (
            cross_entropy(logits, labels[side].flatten()).view_as(labels).mean(1)
            for side in (first, second)
        )
        return other.lerp(own, shares).mean(), {}
