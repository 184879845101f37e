"""The base classes of all methods, the data that a method is given, and helpers that they share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from figureground.errors import FiguregroundError
from figureground.methods._adam import FusedAdam
from figureground.methods._settings import Adam, MinibatchSettings
from figureground.model.classifier import Classifier
from figureground.model.networks import to_unit
from figureground.model.precision import mixed
from figureground.specs.settings import MethodSettings
from figureground.support import registry
from figureground.support.disk_images import DiskImages
from figureground.support.seeding import Streams, permutation
from figureground.synthesis.views import augment, crop_and_flip

S = TypeVar("S", bound=MethodSettings)
M = TypeVar("M", bound=MinibatchSettings)
Metrics = dict[str, Tensor]

#: The training accuracy is measured on at most this many images, of at most this many bytes.
SAMPLE_IMAGES, SAMPLE_BYTES = 10_000, 2**28


@dataclass(frozen=True)
class TrainingData:
    """Everything that a method can see, on its device. It holds no test images."""

    #: uint8 (N, C, H, W): real images, or templates. Images that do not fit on the device are
    #: `DiskImages` instead, so a method for real images may only index them by row. With a frozen
    #: encoder they are its features, as float16 (N, F, 1, 1).
    images: Tensor
    labels: Tensor  # (N,)
    classes: tuple[str, ...]
    # The rest is given only to a method whose `Settings` ask for it; see docs/extending.md.
    scores: Tensor | None = None  # (N,): how rare each image's context is
    embeddings: Tensor | None = None  # (N, d): the output of IRMCon's context encoder
    odds: Tensor | None = None  # (N, classes): each class's probability, given the context alone
    grounds: Tensor | None = None  # these four are as in `Store`
    crops: Tensor | None = None
    masks: Tensor | None = None
    synthetic: Tensor | None = None
    backgrounds: Tensor | None = None  # uint8 (M, 3, S, S): the user's own, for signs
    captions: Tensor | None = None  # (K, D): embeddings of the classes' names, then of controls
    groups: Tensor | None = None  # (N,): each image's context or domain
    sides: Tensor | None = None  # (N, C): 1 where an image has a cue that is to be removed
    items: Tensor | None = None  # (N,): with those, a number that the images of one item share
    shifts: Tensor | None = None  # (M, F): what a cue adds to an image's features, by measurement
    shifted: Tensor | None = None  # (M, 2): that image's row, and that cue's column of `sides`
    encoder: nn.Module | None = None  # IRMCon's context encoder
    balanced: "TrainingData | None" = None  # held-out images, with their `groups`
    #: (N, ...): the result of each of the method's own functions that `Settings.needs` names.
    needs: dict[str, Tensor] = field(default_factory=dict)

    def take(self, rows: Tensor) -> "TrainingData":
        """The same data, for some of the images."""
        names: tuple[str, ...] = (
            "labels",
            "scores",
            "embeddings",
            "odds",
            "groups",
            "grounds",
            "crops",
            "masks",
        )
        names += ("sides", "items")
        taken = {name: value[rows] for name in names if (value := getattr(self, name)) is not None}
        whole: Any = self.images
        images = whole.subset(rows) if isinstance(whole, DiskImages) else whole[rows]
        needs = {name: values[rows] for name, values in self.needs.items()}
        if self.shifts is not None and self.shifted is not None:
            kept, places = torch.nonzero(self.shifted[:, :1] == rows, as_tuple=True)
            taken["shifts"] = self.shifts[kept]
            taken["shifted"] = torch.stack([places, self.shifted[kept, 1]], 1)
        return replace(self, **taken, needs=needs, images=cast(Tensor, images))


def freeze_norm(network: nn.Module) -> None:
    """Put the batch norm layers in evaluation mode, so that they keep their statistics."""
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.eval()


class Method(nn.Module, Generic[S]):
    """One way to train a classifier. The training loop calls `step` for each of its `steps`.

    Whatever changes during training must be in a submodule, a buffer or an optimiser from
    `add_optimiser` or `schedule`, and randomness must come from `streams` keyed by the step. The
    loop can then checkpoint and resume any method exactly.
    """

    #: How many steps the training takes.
    steps: int
    #: The model that the `train` stage saves.
    classifier: Classifier
    #: Whether the classifier also learns the answer "none of these".
    abstains = False

    def __init__(self, settings: S, data: TrainingData, streams: Streams) -> None:
        super().__init__()
        self.settings, self.data, self.streams = settings, data, streams
        self.optimisers: list[torch.optim.Optimizer | FusedAdam] = []
        self._schedules: list[Adam] = []

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        """The loss of one step, and scalars for the curves, left on the device."""
        raise NotImplementedError("A method defines `loss`, or else `step`.")

    def step(self, step: int) -> Metrics:
        """Take one step of every optimiser on `loss`."""
        loss, metrics = self.loss(step)
        loss.backward()
        self.descend(step / self.steps)
        return {"loss": loss, **metrics}

    def descend(self, progress: float) -> None:
        """Step every optimiser, at its learning rate for `progress` from 0 to 1."""
        for optimiser, schedule in zip(self.optimisers, self._schedules, strict=True):
            for group in optimiser.param_groups:
                group["lr"] = schedule.rate(progress) * group.get("relative_lr", 1)
            optimiser.step()
            optimiser.zero_grad()

    def start_from(self, earlier: Classifier) -> None:
        """Continue from a model that knows only some of the classes."""
        raise NotImplementedError("Only the recipes for drawings can add a class.")

    def training_sample(self) -> tuple[Tensor, Tensor]:
        """Fixed uint8 images and labels on which to measure the training accuracy."""
        count = min(SAMPLE_IMAGES, SAMPLE_BYTES // math.prod(self.data.images.shape[1:]))
        rows = permutation(self.streams("sample"), len(self.data.labels))[:count]
        return self.data.images[rows], self.data.labels[rows]

    def examples(self) -> tuple[Tensor, Tensor]:
        """uint8 images and labels as the network saw them, for the report's sheets."""
        images, labels = self.training_sample()
        return images[:500], labels[:500]

    def new_classifier(
        self, shape: Sequence[int] = (), framing: str | None = None, network: str = ""
    ) -> Classifier:
        """A classifier with fresh or pretrained weights, on the method's device.

        By default it has the network of the settings, and the shape of the training images.
        """
        shape, network = shape or self.data.images.shape[1:], network or self.settings.network
        classes, abstains = self.data.classes, self.abstains
        model = Classifier(network, shape, classes, framing, pretrained=True, abstains=abstains)
        mixed(model.network, self.streams.device)
        return model.to(self.streams.device)

    def add_optimiser(self, module: nn.Module, adam: Adam) -> None:
        """Train `module` too, with an optimiser of its own that has the settings `adam`."""
        weights = [weight for weight in module.parameters() if weight.requires_grad]
        if adam.name == "sgd":
            sgd = torch.optim.SGD(weights, adam.lr, adam.momentum, weight_decay=adam.weight_decay)
            self.schedule(sgd, adam)
        else:
            self.schedule(FusedAdam(weights, adam.lr, adam.momentum, adam.weight_decay), adam)

    def schedule(self, optimiser: torch.optim.Optimizer | FusedAdam, rates: Adam) -> None:
        """Have `descend` run any optimiser, with the learning rates of `rates`.

        Further parameter groups keep their rates in proportion to that of the first.
        """
        first, *others = optimiser.param_groups
        for group in others:
            group["relative_lr"] = group["lr"] / first["lr"]
        self.optimisers.append(optimiser)
        self._schedules.append(rates)


class MinibatchMethod(Method[M]):
    """A method that trains `classifier` on shuffled passes over the training set."""

    def __init__(self, settings: M, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        count = len(data.labels)
        self.batch_size = settings.batch_size or count
        self.steps_per_epoch = max(math.ceil(count / self.batch_size), 1)
        if self.steps_per_epoch > 1 and count % self.batch_size == 1:
            self.steps_per_epoch -= 1  # batch norm cannot take the last image alone
        self.steps = max(math.ceil(settings.epochs * self.steps_per_epoch), settings.fewest_steps)
        self._order = lru_cache(1)(lambda epoch: permutation(streams("order", epoch), count))
        self.classifier = self.main_classifier()
        self.add_optimiser(self.classifier, settings.optimiser)

    def main_classifier(self) -> Classifier:
        """Build `classifier`. A method overrides this for another shape or network."""
        return self.new_classifier()

    def new_classifier(
        self, shape: Sequence[int] = (), framing: str | None = None, network: str = ""
    ) -> Classifier:
        model = super().new_classifier(shape, framing, network)
        if self.settings.frozen_norm:
            freeze_norm(model)
        return model

    def training_sample(self) -> tuple[Tensor, Tensor]:
        """A sample so small that measuring it takes far less time than the training."""
        images, labels = super().training_sample()
        count = max(self.steps * self.batch_size // 50, 100)
        return images[:count], labels[:count]

    def rows(self, step: int) -> Tensor:
        """Which training images one step takes."""
        epoch, index = divmod(step, self.steps_per_epoch)
        end = (index + 1) * self.batch_size if index + 1 < self.steps_per_epoch else None
        return self._order(epoch)[index * self.batch_size : end]

    def batch(self, step: int) -> tuple[Tensor, Tensor, Tensor]:
        """The rows of one step, their images as floats in [0, 1], and their labels."""
        rows = self.rows(step)
        images, settings = to_unit(self.data.images.index_select(0, rows)), self.settings
        if settings.crop_area < 1 or settings.flip:
            rng, flips = self.streams("views", step), 0.5 if settings.flip else 0
            images = crop_and_flip(images, settings.crop_area, rng, flips)
        return rows, augment(images, settings.augment), self.data.labels[rows]


def build(name: str, settings: Any, data: TrainingData, streams: Streams) -> Method[Any]:
    """The method `name`, with fresh weights drawn from the seed."""
    module = registry.load("methods", name)
    found = [
        member
        for member in vars(module).values()
        if isinstance(member, type)
        and issubclass(member, Method)
        and member.__module__ == module.__name__
    ]
    if len(found) != 1:
        raise FiguregroundError(
            f"{module.__file__} defines {len(found)} methods. Keep one subclass of MinibatchMethod."
        )
    streams.seed_default("weights", Path(name).stem)
    return found[0](module.Settings.model_validate(settings), data, streams).to(streams.device)


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """The cross-entropy (N,) of each sample, from logits (N, K) and labels (N,)."""
    return F.cross_entropy(logits, labels, reduction="none")


def accuracy(logits: Tensor, labels: Tensor) -> Tensor:
    """The per cent of logits (N, K) that are highest at their label."""
    return 100 * (logits.argmax(1) == labels).float().mean()


#: The least share of the training images that classes added to an earlier model get together.
NEW_SHARE = 0.15


def carry_over(earlier: Classifier, model: Classifier) -> Tensor:
    """Copy the weights of `earlier` into `model`, which has more classes.

    Returns a factor for each class on how often it is to be drawn, which favours the new ones.
    """
    rows = [model.classes.index(name) for name in earlier.classes]
    outputs = [*rows, -1] if model.abstains else rows  # "none of these" is the last output
    weights = model.network.state_dict()
    for name, value in earlier.network.state_dict().items():
        if weights[name].shape == value.shape:
            weights[name].copy_(value)
        else:  # the last layer, where a new class starts as the mean of the others
            weights[name][:] = value.mean(0)
            weights[name][outputs] = value
    added = len(model.classes) - len(rows)
    growth = max(NEW_SHARE / (1 - NEW_SHARE) * len(rows) / added, 1)
    return torch.tensor([1 if name in earlier.classes else growth for name in model.classes])
