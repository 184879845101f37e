"""Cross-fitting on inferred groups: a stand-in for unbiased data that needs no context labels.

Images with a rare context are too few to set aside. So two trainings each leave out half of them,
with a sample of usual images, and are scored on what they left out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from figureground.support import files

FOLDS = (0, 1)
#: The most rare images that are held out, and the most usual ones, over both folds.
MOST_HELD_OUT = 1500
#: A context is rare for a class if it gives that class less than this share of an even chance.
RARE = 0.5
#: Fewer rare images than this say nothing.
FEWEST = 10


def is_rare(probabilities: NDArray[np.float32], labels: NDArray[np.int64]) -> NDArray[np.bool_]:
    """The images whose context clearly speaks against their class.

    That is far less than a probe's errors, most of which are usual images that it cannot read.
    """
    return probabilities[np.arange(len(labels)), labels] < RARE / probabilities.shape[1]


@dataclass(frozen=True)
class Folds:
    """The training images that two trials hold out, and how their answers are scored."""

    #: The rows of the held-out images, the fold that holds each out, and whether each is rare.
    rows: NDArray[np.int64]
    fold: NDArray[np.int64]
    rare: NDArray[np.bool_]
    #: Each image's weight in the score. The weights sum to 1.
    weights: NDArray[np.float64]

    @classmethod
    def draw(
        cls,
        probabilities: NDArray[np.float32] | None,
        labels: NDArray[np.int64],
        groups: Sequence[int],
        seed: int,
    ) -> Self:
        """Choose the held-out images by a probe's probabilities, without which none is rare.

        The images of one group are never parted.
        """
        rare = (
            np.zeros(len(labels), bool) if probabilities is None else is_rare(probabilities, labels)
        )
        if rare.sum() < FEWEST:
            rare[:] = False
        members = np.asarray(groups)
        order = np.random.default_rng(seed).permutation(len(labels))
        sizes = np.bincount(members)

        def first_groups(rows: NDArray[np.int64], most: int) -> list[int]:
            """The groups of the first rows, up to `most` images but at least one for each fold."""
            found = np.array(list(dict.fromkeys(members[rows])), int)
            return found[: max(int((sizes[found].cumsum() <= most).sum()), len(FOLDS))].tolist()

        usual = first_groups(order[~rare[order]], min(MOST_HELD_OUT, len(labels) // 5))
        leaders = list(dict.fromkeys(first_groups(order[rare[order]], MOST_HELD_OUT) + usual))
        fold = np.full(len(labels), -1)
        fold[leaders] = np.arange(len(leaders)) % len(FOLDS)
        rows = np.flatnonzero(fold[members] >= 0)
        rare = rare[rows]
        # Where context says nothing, one image in K has its class's usual one.
        share = 1 / probabilities.shape[1] if probabilities is not None and rare.any() else 1
        weights = np.where(rare, (1 - share) / max(rare.sum(), 1), share / max((~rare).sum(), 1))
        return cls(rows, fold[members[rows]], rare, weights)

    def held(self, fold: int) -> NDArray[np.int64]:
        """The rows that a fold holds out."""
        return self.rows[self.fold == fold]

    def kept(self, fold: int, count: int) -> NDArray[np.int64]:
        """The rows that a fold trains on, of `count` in all."""
        return np.setdiff1d(np.arange(count), self.held(fold))

    def join(self, parts: Sequence[NDArray[np.bool_]]) -> NDArray[np.bool_]:
        """Join the folds' results: whether each held-out image was read correctly."""
        correct = np.empty(len(self.rows), bool)
        for fold, part in zip(FOLDS, parts, strict=True):
            correct[self.fold == fold] = part
        return correct

    def score(self, correct: NDArray[np.bool_]) -> float:
        """An estimate of the accuracy on unbiased images, in per cent."""
        return round(100 * float(self.weights @ correct), 3)

    def lead(self, correct: NDArray[np.bool_], rival: NDArray[np.bool_]) -> float:
        """By how many standard errors one model is ahead of another."""
        gains = self.weights * (correct.astype(float) - rival)
        return float(gains.sum() / max(np.linalg.norm(gains), 1e-12))

    def latest_best(self, answers: Sequence[NDArray[np.bool_]]) -> int:
        """The index of the last model that is within a standard error of the best.

        Taking the last keeps noise from ending a training early.
        """
        best = max(answers, key=self.score)
        return max(index for index, each in enumerate(answers) if self.lead(best, each) < 1)

    def save(self, folder: Path) -> None:
        files.write_document(
            folder / "folds.json", "folds", {k: v.tolist() for k, v in vars(self).items()}
        )

    @classmethod
    def open(cls, folder: Path) -> Self:
        saved = files.read_document(folder / "folds.json", "folds")
        return cls(*(np.array(saved[key]) for key in ("rows", "fold", "rare", "weights")))
