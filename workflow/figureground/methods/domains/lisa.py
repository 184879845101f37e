"""LISA (Yao et al. 2022): Mixup between groups that differ in only their context, or their class.

A group is one class in one context or domain, and each is drawn equally often. A step either blends
every image with one of its class from another context, or with one of its context from another
class. An image that has no such partner is blended within its own group. Each pair draws its own
share, and the blend is always Mixup's, where the paper uses CutMix on some data sets.
"""

from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import PositiveFloat
from torch import Tensor

from figureground.methods._base import Metrics, TrainingData, cross_entropy
from figureground.methods._settings import MinibatchSettings
from figureground.methods.domains._groups import GroupMethod
from figureground.specs.settings import Share
from figureground.support.seeding import Streams, derive, send, uniform


class Settings(MinibatchSettings):
    labels: ClassVar[tuple[str, ...]] = ("domains", "contexts")
    #: The weight decay of `groupdro`, which also draws each group equally often.
    on_features: ClassVar[dict[str, Any]] = {"optimiser": {"weight_decay": 1e-2}}

    #: Shares are drawn from Beta(alpha, alpha).
    alpha: PositiveFloat = 2
    #: The chance that a step blends within classes (the paper's p_sel), and not within contexts.
    within_class: Share = 0.5


class Lisa(GroupMethod[Settings]):
    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        assert data.groups is not None
        members = self.sorted[self.starts]
        self.of_same_class = _partners(data.labels[members])
        self.of_same_context = _partners(data.groups[members])

    def rows(self, step: int) -> Tensor:
        """The images of one step, followed by their partners in the same order."""
        first, rng = super().rows(step), self.streams("partners", step)
        chance = uniform(self.streams.on_host("strategy", step), 1).item()
        table = self.of_same_class if chance < self.settings.within_class else self.of_same_context
        allowed = table[self.groups[first]]
        partners = torch.where(allowed, uniform(rng, *allowed.shape), -1).argmax(1)
        return torch.cat([first, self.draw(partners, rng)])

    def shares(self, step: int) -> Tensor:
        """The first image's share of each blend."""
        rng, alpha = np.random.default_rng(derive(self.streams.seed, step)), self.settings.alpha
        shares = torch.tensor(rng.beta(alpha, alpha, self.batch_size)).float()
        return send(shares, self.streams.device)

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        _, images, labels = self.batch(step)
        (first, second), shares = images.chunk(2), self.shares(step)
        logits = self.classifier(second.lerp(first, shares.view(-1, 1, 1, 1)))
        own, other = (cross_entropy(logits, side) for side in labels.chunk(2))
        return other.lerp(own, shares).mean(), {}


def _partners(values: Tensor) -> Tensor:
    """For each group, which others (G, G) have its value in `values` (G,); if none has, itself."""
    itself = torch.eye(len(values), dtype=torch.bool, device=values.device)
    others = (values[:, None] == values) & ~itself
    return torch.where(others.any(1, keepdim=True), others, itself)
