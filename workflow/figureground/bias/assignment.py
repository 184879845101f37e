"""Which image gets which context (Nam et al. 2020)."""

import numpy as np
from numpy.typing import NDArray


def assign_contexts(
    labels: NDArray[np.int64], classes: int, aligned: float, rng: np.random.Generator
) -> NDArray[np.int64]:
    """Give the share `aligned` of class y context y, and spread the rest evenly over the others.

    The counts are Nam et al.'s rounded running totals. They deal contexts in data set order; we
    shuffle each class first, so that seeds differ in which images conflict.
    """
    contexts = np.empty_like(labels)
    for label in range(classes):
        rows = rng.permutation(np.flatnonzero(labels == label))
        shares = np.full(classes, (1 - aligned) / (classes - 1))
        shares[label] = aligned
        ends = np.round(len(rows) * shares.cumsum())
        contexts[rows] = np.searchsorted(ends, np.arange(len(rows)), side="right")
    return contexts
