"""Cue removal: a linear head on frozen features that reads the class and not some given cues.

Features are modelled as the mean of their class, plus a shift for each cue, plus noise. The shifts
are measured within classes, so a cue needs exceptions in only one class, and several cues need no
image in each of their combinations. The head is the linear discriminant of that model.

A head fitted to a few exceptions learns them by heart, and still leans on the cue in new images.
So its lean is measured on held-out images, and cancelled with a probe that reads the cue.

The stage `removal` puts it in the place of a method, where it does better. See docs/debias.md.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
import torch.nn.functional as F

from figureground.methods._base import Method, Metrics, TrainingData
from figureground.specs.settings import MethodSettings
from figureground.support.linear import (
    TINY,
    Floats,
    Integers,
    combined,
    deal_folds,
    one_hot,
    solve_ridge,
)
from figureground.support.seeding import Streams

FOLDS = 10
#: Added to the covariance of the features, in mean variances, for the classes and for the probes.
SHRINKAGE, PROBE_SHRINKAGE = 3.0, 0.5
#: A shift measured on this many exceptions is halved. With none it is zero, and not undefined.
PRIOR_EXCEPTIONS = 0.5


class Settings(MethodSettings):
    study: ClassVar[str | None] = None

    network: str = "token-head"


@dataclass(frozen=True)
class Head:
    """Logits are `features @ weight + bias`. They take all classes as equally likely."""

    weight: Floats
    bias: Floats

    def __call__(self, features: Floats) -> Floats:
        return features @ self.weight + self.bias


@dataclass(frozen=True)
class Fitted:
    head: Head
    #: (N, K): each training image's logits from a head that did not see its item.
    held_out: Floats


@dataclass(frozen=True)
class Shifts:
    """Direct measurements of what a cue adds to the features, as `shortcuts.marks` makes them."""

    #: (M, D): the features with the cue, less those without it.
    differences: Floats
    #: (M,): the training image of each, and which cue it measures.
    rows: Integers
    cues: Integers


def _effects(gram: Floats, products: Floats, classes: int) -> Floats:
    """Least squares for the class means, and below them the cues' shifts."""
    penalties = np.where(np.arange(len(gram)) < classes, 1e-6, PRIOR_EXCEPTIONS)
    return np.linalg.solve(gram + np.diag(penalties), products)


def _discriminant(moments: Floats, width: int, classes: int) -> Head:
    """From the moments of [features, classes, cues]: the logits, and then a probe for each cue."""
    squares, mixed = moments[:width, :width], moments[width:, :width]
    design = moments[width:, width:]
    count = np.trace(design[:classes, :classes])
    effects = _effects(design, mixed, classes)
    means, shifts = effects[:classes], effects[classes:]
    noise = (squares - mixed.T @ effects) / count
    variance = float(np.diag(noise).mean()) + TINY
    # A cue that is present half of the time, whatever the class, has a variance of 1/4.
    spread, centre = noise + shifts.T @ shifts / 4, means.mean(0)
    weight = solve_ridge(spread, SHRINKAGE * variance, (means - centre).T)
    bias = -((means + centre) / 2 * weight.T).sum(1)
    probes = solve_ridge(squares / count, PROBE_SHRINKAGE * variance, mixed[classes:].T / count)
    return Head(np.hstack([weight, probes]), np.r_[bias, np.zeros(len(shifts))])


def _cancelling(outputs: Floats, design: Floats, classes: int) -> Head:
    """The map from held-out logits and probes to logits that do not move with the cues."""
    effects = _effects(design.T @ design, design.T @ outputs, classes)
    leans, readings = effects[classes:, :classes], effects[classes:, classes:]
    # Subtracting a cue's probe from the logits also adds the probe's noise. So the noisier the
    # probe, the less of it is subtracted, as in a Wiener filter.
    errors = (outputs - design @ effects)[:, classes:]
    spread = errors.T @ errors / len(design) + readings.T @ readings / 4
    amounts = solve_ridge(spread, 1e-4, readings.T @ leans / 4)
    weight = np.vstack([np.eye(classes), -amounts])
    # The bias gives each pair of classes equal margins against each other.
    typical = effects[:classes] @ weight
    margins = np.diag(typical)[:, None] - typical
    return Head(weight, (margins.T - margins).mean(1) / 2)


def fit_head(
    features: Floats,
    labels: Integers,
    cues: Integers,
    items: Integers,
    seed: int = 0,
    measured: Shifts | None = None,
) -> Fitted:
    """Fits the head to centred `features`. `cues` (N, C) are 1 where a cue is present, else 0.

    With no cue (C is 0) this is ordinary linear discriminant analysis.
    """
    classes, (count, width) = int(labels.max()) + 1, features.shape
    design = np.hstack([one_hot(labels, classes), cues - 0.5]).astype(np.float64)
    strata = combined(labels, cues > 0.5)
    if measured is not None:  # a difference is one more row, with a cue and no class
        features = np.vstack([features, measured.differences])
        design = np.vstack([design, one_hot(classes + measured.cues, design.shape[1])])
        items, strata = np.r_[items, items[measured.rows]], np.r_[strata, strata[measured.rows]]
    folds = deal_folds(items, strata, FOLDS, seed)
    tables = (np.hstack([features[rows], design[rows]]) for rows in folds)
    moments = [table.T @ table for table in tables]
    total = np.sum(moments, 0)

    outputs, is_image = np.empty_like(design), design[:, :classes].sum(1, keepdims=True)
    for rows, own in zip(folds, moments, strict=True):
        head = _discriminant(total - own, width, classes)
        outputs[rows] = features[rows] @ head.weight + is_image[rows] * head.bias
    held_out = np.empty((len(design), classes))
    for rows in folds:
        others = np.delete(outputs, rows, 0), np.delete(design, rows, 0)
        held_out[rows] = _cancelling(*others, classes)(outputs[rows])

    first, second = _discriminant(total, width, classes), _cancelling(outputs, design, classes)
    return Fitted(Head(first.weight @ second.weight, second(first.bias)), held_out[:count])


class CueRemoval(Method[Settings]):
    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        self.steps, self.classifier = 1, self.new_classifier()

    @torch.no_grad()
    def step(self, step: int) -> Metrics:
        data, layers = self.data, self.layers
        assert data.sides is not None and data.items is not None
        features, labels, sides, items = (
            each.cpu().numpy()
            for each in (data.images.flatten(1), data.labels, data.sides, data.items)
        )
        centre = features.mean(0, dtype=np.float32)
        measured = None
        if data.shifts is not None and data.shifted is not None:
            measured = Shifts(data.shifts.cpu().numpy(), *data.shifted.cpu().numpy().T)
        head = fit_head(features - centre, labels, sides, items, self.streams.seed, measured).head
        layers[1].shares.fill_(1)  # it reads the class token and the figure alike
        layers[2].weight.copy_(torch.tensor(head.weight.T / layers[1].gain))
        layers[2].bias.copy_(torch.tensor(head.bias - centre @ head.weight))
        return {"loss": F.cross_entropy(self.classifier(data.images.float()), data.labels)}

    @property
    def layers(self) -> Any:
        return self.classifier.network
