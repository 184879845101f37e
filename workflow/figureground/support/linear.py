"""Linear algebra that the search for cues, their test and their removal share.

Everything is solved in the space of the features, so time and memory are linear in the images.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

TINY = 1e-12


@dataclass(frozen=True)
class Scaling:
    """Centres features, and scales them to a mean squared length of 1."""

    centre: Floats
    length: float

    @classmethod
    def fit(cls, features: Floats) -> Self:
        variance = features.var(0, dtype=np.float64).sum()
        centre = features.mean(0, dtype=np.float64).astype(np.float32)
        return cls(centre, float(np.sqrt(variance + TINY)))

    def __call__(self, features: Floats) -> Floats:
        return (features.astype(np.float32) - self.centre) / self.length


def standardised(*parts: Floats) -> Floats:
    """The parts side by side and centred, with equal shares of a mean squared length of 1."""
    return np.hstack([Scaling.fit(part)(part) for part in parts]) / len(parts) ** 0.5


def unit(vectors: Floats) -> Floats:
    """The vectors along the last axis, scaled to length 1."""
    scaled: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + TINY)
    return scaled


def one_hot(codes: Integers, count: int) -> Floats:
    return (codes[:, None] == np.arange(count)).astype(np.float32)


def means_by(codes: Integers, values: Floats, count: int = 0) -> Floats:
    """The mean row of `values` for each code from 0 up. A code that no row has gets zeros."""
    sizes = np.bincount(codes, minlength=count)
    sums = np.zeros((len(sizes), *values.shape[1:]), values.dtype)
    np.add.at(sums, codes, values)
    means: Floats = (sums.T / sizes.clip(1)).T.astype(values.dtype)
    return means


def combined(*columns: Integers | Flags) -> Integers:
    """Numbers from 0 up the different combinations that the columns take."""
    return np.unique(np.column_stack(columns), axis=0, return_inverse=True)[1].ravel()


def deal_folds(items: Integers, strata: Integers, count: int, seed: int) -> list[Integers]:
    """The rows of each fold. An item's images share a fold, and each stratum is spread evenly."""
    _, first, item_of = np.unique(items, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(seed).random(len(first)), strata[first]))
    fold_of = (order.argsort() % count)[item_of]
    return [np.flatnonzero(fold_of == fold) for fold in np.unique(fold_of)]


def solve_ridge(gram: Floats, penalty: float, right: Floats) -> Floats:
    return np.linalg.solve(gram + penalty * np.eye(len(gram), dtype=gram.dtype), right)


class HeldOutRidge:
    """Ridge regression on centred features, which scores each fold from the other folds alone.

    The costly part does not depend on the targets, so scoring new ones is two matrix products.
    """

    def __init__(self, features: Floats, folds: list[Integers], share: float = 1) -> None:
        """`share` scales the penalty."""
        self.features, self.folds = features, folds
        self.gram = features.T @ features
        # In proportion to the images, so that "easy to read" means the same in a set of any size.
        self.penalty = share * max(3.0, len(features) / 200)
        self.parts = [features[rows] for rows in folds]
        self.solved = [
            solve_ridge(self.gram - part.T @ part, self.penalty, part.T).T for part in self.parts
        ]

    def scores(self, targets: Floats) -> Floats:
        """Held-out predictions (N, T) of the centred targets (N, T)."""
        targets = (targets - targets.mean(0)).astype(np.float32)
        total, scores = self.features.T @ targets, np.empty_like(targets)
        for rows, part, solved in zip(self.folds, self.parts, self.solved, strict=True):
            scores[rows] = solved @ (total - part.T @ targets[rows])
        return scores

    def weights(self, targets: Floats) -> Floats:
        """The weights fitted to all images, for use on new ones."""
        centred = (targets - targets.mean(0)).astype(np.float32)
        return solve_ridge(self.gram, self.penalty, self.features.T @ centred)
