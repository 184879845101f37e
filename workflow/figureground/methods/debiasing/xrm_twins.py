"""The first stage of XRM: two networks that relabel each other's images.

Each twin trains on its own random half of the images. After every step, an image may take the label
that the other twin gives it, the more likely the surer that one is. So the labels drift to whatever
is easiest to learn, and the images that the twins then get wrong have unusual contexts.
"""

from typing import Any, ClassVar

import torch
from pydantic import PositiveFloat
from torch import Tensor

from figureground.methods._base import (
    Metrics,
    MinibatchMethod,
    TrainingData,
    accuracy,
    cross_entropy,
)
from figureground.methods._settings import MinibatchSettings
from figureground.model import networks
from figureground.support.seeding import Streams, uniform


class Settings(MinibatchSettings):
    study: ClassVar[str | None] = None
    #: The weight decay of JTT's first training, which also has to learn only what is easy.
    on_features: ClassVar[dict[str, Any]] = {"optimiser": {"weight_decay": 1e-2}}

    epochs: PositiveFloat = 5


class XrmTwins(MinibatchMethod[Settings]):
    #: (N,): each image's label after the changes so far.
    targets: Tensor

    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        self.twin = self.new_classifier()
        self.add_optimiser(self.twin, settings.optimiser)
        self.is_first_half = uniform(streams("halves"), len(data.labels)) < 0.5
        self.register_buffer("targets", data.labels.clone())

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        rows, images, labels = self.batch(step)
        first, second = self.classifier(images), self.twin(images)
        is_first, targets = self.is_first_half[rows, None], self.targets[rows]
        held_in, held_out = first.where(is_first, second), second.where(is_first, first)

        classes = len(self.data.classes)
        confidence, answers = held_out.detach().softmax(1).max(1)
        chance = (classes * confidence - 1) / (classes - 1)  # 0 for a guess, 1 for certainty
        is_changed = uniform(self.streams("changes", step), len(rows)) < chance
        self.targets[rows] = answers.where(is_changed, targets)

        # Classes count equally, or all labels would drift to the largest.
        weights = 1 / (targets[:, None] == targets).sum(1)
        loss = (weights * cross_entropy(held_in, targets)).sum() / weights.sum()
        return loss, {"accuracy": accuracy(held_out, labels)}

    def scores(self) -> Tensor:
        """For each training image, 1 if either twin gets its true label wrong, and else 0."""
        twins, data = (self.classifier, self.twin), self.data
        answers = torch.stack([networks.apply(twin, data.images).argmax(1) for twin in twins])
        return (answers != data.labels).any(0).float()
