"""Small classifiers that predict the class from a description of the context, on unseen images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import linalg
from sklearn.ensemble import ExtraTreesClassifier

from figureground.shortcuts.cues import Features, Labels, Probabilities

FOLDS, TREES, FOREST_BYTES = 3, 100, 2**30

Predictor = Callable[[Features], Probabilities]


@dataclass(frozen=True)
class Forest:
    """Extremely randomised trees. A subclass puts another classifier in their place with `fit`."""

    classes: int
    #: The most images that it is fitted on.
    limit: int
    seed: int
    threads: int = 1
    #: Whether the trees get linear discriminants of the features. That helps where no single
    #: feature says much, as a tree takes them one at a time.
    discriminants: bool = False

    def sample(self, labels: Labels) -> NDArray[np.int64]:
        """The rows to fit on: at most `limit`, with small classes kept whole."""
        order = np.random.default_rng(self.seed).permutation(len(labels))
        places = pd.Series(labels[order]).groupby(labels[order]).cumcount().to_numpy()
        return order[np.argsort(places, kind="stable")[: self.limit]]

    def fit(self, known: Features, labels: Labels) -> Predictor:
        project = _discriminants(known, labels) if self.discriminants else np.asarray
        leaves = max(FOREST_BYTES // (TREES * 16 * self.classes), 2)  # each node has all classes
        trees = ExtraTreesClassifier(
            TREES,
            max_leaf_nodes=leaves if leaves < len(labels) else None,
            min_samples_leaf=min(3, max(1, np.bincount(labels).max() // 20)),
            class_weight="balanced",
            n_jobs=self.threads,
            random_state=self.seed % 2**32,
        ).fit(project(known), labels)

        def predict(new: Features) -> Probabilities:
            found = np.zeros((len(new), self.classes), np.float32)
            found[:, trees.classes_] = trees.set_params(n_jobs=1).predict_proba(project(new))
            return found

        return predict

    def guess(self, count: int) -> Probabilities:
        """Equal probabilities for `count` images."""
        return np.full((count, self.classes), 1 / self.classes, np.float32)

    def predict(self, known: Features, labels: Labels, new: Features) -> Probabilities:
        """Fit on a sample of the known images, and give the probabilities of the new ones."""
        if not (len(known) and len(new)):
            return self.guess(len(new))
        rows = self.sample(labels)
        return self.fit(known[rows], labels[rows])(new)

    def folds(self, labels: Labels, groups: Sequence[int]) -> NDArray[np.int64]:
        """Each image's fold, which it shares with its group.

        A class that is all one group could not be learned while that is held out, so its images
        are dealt out one by one.
        """
        groups = np.where(testable(labels, groups), groups, np.arange(len(labels))).tolist()
        leaders = np.random.default_rng(self.seed).permutation(np.unique(groups))
        fold = np.zeros(len(labels), int)
        fold[leaders[np.argsort(labels[leaders], kind="stable")]] = np.arange(len(leaders)) % FOLDS
        return fold[np.asarray(groups)]

    def cross_fit(self, features: Features, labels: Labels, groups: Sequence[int]) -> Probabilities:
        """Each image's probabilities, from a classifier that saw nothing of its group."""
        fold = self.folds(labels, groups)
        found = np.empty((len(labels), self.classes), np.float32)
        for held in (fold == number for number in range(FOLDS)):
            found[held] = self.predict(features[~held], labels[~held], features[held])
        return found


def testable(labels: Labels, groups: Sequence[int]) -> NDArray[np.bool_]:
    """Whether each image's class has a second group, from which it can be learned."""
    return pd.Series(groups).groupby(labels).transform("nunique").to_numpy() > 1


def groups_among(groups: Sequence[int], rows: NDArray[np.int64]) -> list[int]:
    """The groups of some rows, each named by the place of its first member among those rows."""
    _, first, group = np.unique(np.asarray(groups)[rows], return_index=True, return_inverse=True)
    return first[group].tolist()


def _discriminants(known: Features, labels: Labels) -> Callable[[Features], Features]:
    """The projection on the mixtures of features that best separate the classes."""
    mean, spread = known.mean(0), known.std(0) + 1e-6
    known = (known - mean) / spread
    centres = pd.DataFrame(known).groupby(labels).transform("mean").to_numpy()
    offsets = (known - centres).astype(np.float64)
    within = offsets.T @ offsets / len(known) + (1e-4 + 1 / len(known)) * np.eye(known.shape[1])
    _, axes = linalg.eigh(centres.T @ centres / len(known), within)
    axes = axes[:, -max(len(np.unique(labels)) - 1, 1) :].astype(np.float32)
    return lambda features: (features - mean) / spread @ axes
