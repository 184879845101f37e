"""Accuracies, in per cent, from which predictions were correct."""

import numpy as np
from numpy.typing import NDArray

from figureground.data.store import Store

Correct = NDArray[np.bool_]


def percent(correct: Correct) -> float | None:
    return round(100 * float(correct.mean()), 3) if len(correct) else None


def breakdown(correct: Correct, test: Store) -> dict[str, object]:
    """Accuracy overall, by class and, where contexts are known, by whether they are the usual."""
    by_class = {name: percent(correct[test.labels == k]) for k, name in enumerate(test.classes)}
    found: dict[str, object] = {"accuracy": percent(correct), "class_accuracy": by_class}
    if test.contexts is not None:
        aligned = test.contexts == test.labels
        found["aligned_accuracy"] = percent(correct[aligned])
        found["conflicting_accuracy"] = percent(correct[~aligned])
    return found


def oracle(correct: Correct, holdout: float) -> tuple[int, float | None]:
    """The snapshot that test labels would pick, and its accuracy, from (snapshots, images).

    A random share `holdout` of the images picks and the rest score, as in Qi et al. With 0, all
    of them do both, as in Jin and Rinard.
    """
    count = correct.shape[1]
    picks = np.random.default_rng(0).permutation(count) < round(holdout * count)
    picking, scoring = (correct[:, picks], correct[:, ~picks]) if holdout else (correct, correct)
    best = int(picking.sum(1).argmax())
    return best, percent(scoring[best])
