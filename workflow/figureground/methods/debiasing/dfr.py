"""Deep feature reweighting (Kirichenko et al. 2023): ERM, then a new last layer on balanced data.

The layer is fitted on held-out images with context or domain labels, which no other method gets.
"""

import warnings
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, PositiveInt
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from figureground.methods._base import Metrics
from figureground.methods._settings import MinibatchSettings
from figureground.methods.debiasing.erm import Erm
from figureground.model import networks
from figureground.support.seeding import derive

Array = NDArray[Any]


class Settings(MinibatchSettings):
    labels: ClassVar[tuple[str, ...]] = ("contexts", "domains")
    balanced_set: ClassVar[bool] = True

    #: How many group-balanced subsamples are fitted and averaged.
    fits: PositiveInt = 20
    #: Inverse strengths of the L1 penalty. Worst-group accuracy on half of the images picks one.
    choices: tuple[PositiveFloat, ...] = Field((1, 0.7, 0.3, 0.1, 0.07, 0.03, 0.01), min_length=1)


def regress(features: Array, labels: Array, classes: int, choice: float) -> Array:
    """Fit an L1-penalised logistic regression, whose inverse strength is `choice`.

    Returns weights (classes, F + 1), with the intercepts last. A class without images is never the
    answer.
    """
    single = LogisticRegression(
        C=choice, l1_ratio=1, solver="liblinear", tol=1e-2, max_iter=20, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = OneVsRestClassifier(single).fit(features, labels)
    rows = np.array([[*each.coef_[0], *each.intercept_] for each in fitted.estimators_])
    layer = np.zeros((classes, features.shape[1] + 1))
    layer[:, -1] = -1e3
    layer[fitted.classes_] = np.concatenate([-rows, rows]) / 2 if len(rows) == 1 else rows
    return layer


def balanced(rows: Array, groups: Array, rng: np.random.Generator) -> Array:
    """A random subset of `rows` with equally many from each group that has any."""
    members = [rows[groups[rows] == group] for group in np.unique(groups[rows])]
    return np.concatenate([rng.permutation(own)[: min(map(len, members))] for own in members])


class Dfr(Erm[Settings]):
    def step(self, step: int) -> Metrics:
        metrics = super().step(step)
        if step == self.steps - 1 and metrics["loss"].isfinite():
            self.refit()
        return metrics

    @torch.no_grad()
    def refit(self) -> None:
        """Replace the last layer by the mean of regressions on balanced held-out samples."""
        held, classes = self.data.balanced, len(self.data.classes)
        assert held is not None and held.groups is not None
        _, head = networks.features_and_head(self.classifier.network)
        raw = networks.features(self.classifier.network, held.images).cpu().double().numpy()
        mean, spread = raw.mean(0), raw.std(0) + 1e-6
        features, labels = (raw - mean) / spread, held.labels.cpu().numpy()
        groups = held.groups.cpu().numpy() * classes + labels
        rng = np.random.default_rng(derive(self.streams.seed, "refit"))
        order = np.lexsort([rng.random(len(labels)), groups])
        fitting, scoring = balanced(order[::2], groups, rng), order[1::2]

        def worst_group(choice: float) -> tuple[float, float]:
            layer = regress(features[fitting], labels[fitting], classes, choice)
            hits = (features[scoring] @ layer[:, :-1].T + layer[:, -1]).argmax(1) == labels[scoring]
            return min(hits[groups[scoring] == g].mean() for g in set(groups[scoring])), hits.mean()

        choice = max(self.settings.choices, key=worst_group)
        samples = (balanced(order, groups, rng) for _ in range(self.settings.fits))
        layer = np.mean([regress(features[r], labels[r], classes, choice) for r in samples], 0)
        weight = layer[:, :-1] / spread  # so that the saved model needs no standardising
        head.weight.copy_(torch.tensor(weight))
        head.bias.copy_(torch.tensor(layer[:, -1] - weight @ mean))
