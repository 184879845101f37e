"""Context swap: train on real images, moved into the contexts of other classes.

A probe infers each image's context, and an operator search chooses the operators that move it. As
in Jin and Rinard's bias correction, the contexts that mislead the model most are used most. Part of
each batch stays real, under logit adjustment, or the model could learn to ignore the context of
swapped images alone. See docs/context-swap.md.
"""

from typing import ClassVar

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveFloat
from torch import Tensor

from figureground.methods._base import Metrics, MinibatchMethod, TrainingData, accuracy
from figureground.methods._settings import OPERATORS, MinibatchSettings, Operator
from figureground.model.networks import to_unit
from figureground.specs.settings import Share
from figureground.support.seeding import Streams, uniform, weighted
from figureground.synthesis.contexts.swaps import swap

#: The momentum of the running mean `misleading`.
MEMORY = 0.98


class Settings(MinibatchSettings):
    needs: ClassVar[tuple[str, ...]] = ("pixels", "probe", "operator-search")

    #: Whether short trials choose among the `operators`, and may turn `adjust` off.
    audition: bool = True
    #: The length of a trial, as a share of the training.
    trial_length: float = Field(0.04, gt=0, le=1)
    operators: tuple[Operator, ...] = OPERATORS
    #: The share of each batch that is not swapped.
    unswapped: Share = 0.25
    #: Whether those images get logit adjustment, and the share of them drawn by their rarity.
    adjust: bool = True
    boost: Share = 0.3
    #: Added to every probability, which limits how much one image is oversampled.
    floor: PositiveFloat = 1e-3
    #: The share of the donors that is drawn by how much their context misleads.
    greed: Share = 0.5


class ContextSwap(MinibatchMethod[Settings]):
    #: (classes, contexts): the recent probability that the model gives the class of the context.
    misleading: Tensor

    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        streams.seed_default("weights", "erm")  # so that choosing nothing gives exactly its model
        super().__init__(settings, data, streams)
        assert data.odds is not None
        classes = len(data.classes)
        self.register_buffer("misleading", torch.ones(classes, classes) / classes)
        contexts = data.odds.argmax(1)
        self.by_context = contexts.argsort(stable=True)
        self.context_sizes = contexts.bincount(minlength=classes)
        self.present = (self.context_sizes > 0).float()
        self.others = self.present * (1 - torch.eye(classes, device=streams.device))

        self.probabilities = data.odds
        own = data.odds.gather(1, data.labels[:, None])
        self.mean_rarity = (1 / (own + settings.floor)).mean()
        self.cumulative_chances = self.oversampling(own)[:, 0].cumsum(0)
        self.priors = data.labels.bincount(minlength=classes).clamp_min(1).log()

    def oversampling(self, probabilities: Tensor) -> Tensor:
        """How many times as often an image is drawn whose class is this likely in its context."""
        boost, rarity = self.settings.boost, 1 / (probabilities + self.settings.floor)
        return 1 - boost + boost * rarity / self.mean_rarity

    def swapped(self, rows: Tensor) -> int:
        """How many of a batch's images are swapped. They come first."""
        return round(len(rows) * (1 - self.settings.unswapped)) if self.settings.operators else 0

    def rows(self, step: int) -> Tensor:
        rows = super().rows(step)
        if not self.settings.adjust:
            return rows
        count = self.swapped(rows)
        real = weighted(self.streams("real", step), len(rows) - count, self.cumulative_chances)
        return torch.cat([rows[:count], real])

    def donors(self, labels: Tensor, step: int) -> tuple[Tensor, Tensor]:
        """A context for each label, and the row of an image in it.

        A class's own context keeps its even share, or it would come to speak against the class.
        """
        rng, even, others = self.streams("donors", step), self.present, self.others
        worst = F.normalize(others * (self.misleading + 1e-6), p=1) * others.sum(1, keepdim=True)
        chances = even + self.settings.greed * (worst - others)
        contexts = torch.multinomial(chances[labels], 1, generator=rng)[:, 0]
        sizes, ends = self.context_sizes[contexts], self.context_sizes.cumsum(0)[contexts]
        return contexts, self.by_context[ends - 1 - (uniform(rng, len(labels)) * sizes).long()]

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        rows, images, labels = self.batch(step)
        if count := self.swapped(rows):
            contexts, donors = self.donors(labels[:count], step)
            donors = to_unit(self.data.images.index_select(0, donors))
            images[:count] = swap(images[:count], donors, self.settings.operators)
        logits = adjusted = self.classifier(images)
        if self.settings.adjust:
            probabilities = self.probabilities[rows[count:]]
            as_drawn = probabilities * self.oversampling(probabilities)
            offsets = (as_drawn + self.settings.floor).log()
            adjusted = logits + self.priors + F.pad(offsets, (0, 0, count, 0))
        if count:
            self._update_misleading(labels[:count], contexts, logits[:count].detach())
        return F.cross_entropy(adjusted, labels), {"accuracy": accuracy(logits, labels)}

    def _update_misleading(self, labels: Tensor, contexts: Tensor, logits: Tensor) -> None:
        misled = logits.softmax(1).gather(1, contexts[:, None])[:, 0].nan_to_num()
        latest = self.misleading.flatten().scatter_reduce(
            0, labels * len(self.misleading) + contexts, misled, "mean", include_self=False
        )
        self.misleading.lerp_(latest.view_as(self.misleading), 1 - MEMORY)
