"""What the training loop asks of a method, and what a method is given."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

from figureground import registry
from figureground.methods._settings import Adam, MinibatchSettings
from figureground.model import Classifier
from figureground.networks import to_unit
from figureground.settings import MethodSettings
from figureground.streams import Streams, permutation
from figureground.synthesis.views import crop_and_flip

S = TypeVar("S", bound=MethodSettings)
M = TypeVar("M", bound=MinibatchSettings)
Metrics = dict[str, Tensor]


@dataclass(frozen=True)
class TrainingData:
    """All that a method sees, on its device. There are no test images and no context labels."""

    images: Tensor  # uint8 (N, C, H, W): real images, or templates
    labels: Tensor  # (N,)
    classes: tuple[str, ...]
    scores: Tensor | None = None  # (N,), from the `score` stage
    embeddings: Tensor | None = None  # (N, d), from the `context` stage
    odds: Tensor | None = None  # (N, classes), from the `probe` stage
    backgrounds: Tensor | None = None  # uint8 (M, 3, S, S): the user's own, for signs


class Method(nn.Module, ABC, Generic[S]):
    """One way to train.

    Whatever changes during training must be in a submodule, a buffer or an optimiser from
    `add_optimiser` or `schedule`, and randomness must come from `streams` keyed by the step. The
    loop can then checkpoint and resume any method exactly.
    """

    #: The length of the training.
    steps: int
    #: The model that the `train` stage saves.
    classifier: Classifier

    def __init__(self, settings: S, data: TrainingData, streams: Streams) -> None:
        super().__init__()
        self.settings, self.data, self.streams = settings, data, streams
        self.optimisers: list[torch.optim.Optimizer] = []
        self._schedules: list[Adam] = []

    @abstractmethod
    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        """The loss of one step, and scalars for the curves, left on the device."""

    def step(self, step: int) -> Metrics:
        """Take one step of every optimiser on `loss`."""
        loss, metrics = self.loss(step)
        loss.backward()
        for optimiser, schedule in zip(self.optimisers, self._schedules, strict=True):
            optimiser.param_groups[0]["lr"] = schedule.rate(step / self.steps)
            optimiser.step()
            optimiser.zero_grad()
        return {"loss": loss, **metrics}

    def training_sample(self) -> tuple[Tensor, Tensor]:
        """Fixed uint8 images and labels on which to measure the training accuracy."""
        rows = permutation(self.streams("sample"), len(self.data.labels))[:10_000]
        return self.data.images[rows], self.data.labels[rows]

    def examples(self) -> tuple[Tensor, Tensor]:
        """uint8 images and labels as the network saw them, for the report's sheets."""
        images, labels = self.training_sample()
        return images[:500], labels[:500]

    def new_classifier(self, shape: Sequence[int] = (), framing: str | None = None) -> Classifier:
        """For images of `shape`; by default, that of the training data."""
        shape = shape or self.data.images.shape[1:]
        model = Classifier(
            self.settings.network, shape, self.data.classes, framing, pretrained=True
        )
        return model.to(self.streams.device)

    def add_optimiser(self, module: nn.Module, adam: Adam) -> None:
        weights, decay = module.parameters(), adam.weight_decay
        self.schedule(torch.optim.Adam(weights, adam.lr, weight_decay=decay, fused=True), adam)

    def schedule(self, optimiser: torch.optim.Optimizer, rates: Adam) -> None:
        """Have `step` run any optimiser, at the learning rates of `rates`."""
        self.optimisers.append(optimiser)
        self._schedules.append(rates)


class MinibatchMethod(Method[M]):
    """A method that trains `classifier` on shuffled passes over the training set."""

    def __init__(self, settings: M, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        count = len(data.labels)
        self.batch_size = settings.batch_size or count
        self.steps_per_epoch = math.ceil(count / self.batch_size)
        self.steps = settings.epochs * self.steps_per_epoch
        self._order = lru_cache(1)(lambda epoch: permutation(streams("order", epoch), count))
        self.classifier = self.main_classifier()
        self.add_optimiser(self.classifier, settings.optimiser)

    def main_classifier(self) -> Classifier:
        return self.new_classifier()

    def batch(self, step: int) -> tuple[Tensor, Tensor, Tensor]:
        """The rows of one step, their images as floats in [0, 1], and their labels."""
        epoch, index = divmod(step, self.steps_per_epoch)
        rows = self._order(epoch)[index * self.batch_size : (index + 1) * self.batch_size]
        images, settings = to_unit(self.data.images.index_select(0, rows)), self.settings
        if settings.crop_area < 1 or settings.flip:
            rng = self.streams("views", step)
            images = crop_and_flip(images, settings.crop_area, rng, 0.5 * settings.flip)
        return rows, images, self.data.labels[rows]


def build(name: str, settings: Any, data: TrainingData, streams: Streams) -> Method[Any]:
    """The method `name`, with fresh weights drawn from the seed."""
    module = registry.load("methods", name)
    (method,) = (
        member
        for member in vars(module).values()
        if isinstance(member, type)
        and issubclass(member, Method)
        and member.__module__ == module.__name__
    )
    streams.seed_default("weights", name)
    return method(module.Settings.model_validate(settings), data, streams).to(streams.device)
