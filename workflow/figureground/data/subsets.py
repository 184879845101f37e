"""Repeatable subsets of a data set: spaced samples, slices of each class, and episodes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from figureground.data.store import Store
from figureground.errors import FiguregroundError


def spread(count: int, wanted: int) -> NDArray[np.int64]:
    """Up to `wanted` evenly spaced indices below `count`, from 0."""
    wanted = min(count, wanted)
    return np.arange(wanted) * count // max(wanted, 1)


def slice_classes(store: Store, span: Sequence[float]) -> Store:
    """Keep the same stretch of every class, in order: (0, 0.8) is each one's first four fifths."""
    if tuple(span) == (0, 1):
        return store
    keep = np.zeros(len(store), dtype=bool)
    for label in range(len(store.classes)):
        rows = np.flatnonzero(store.labels == label)
        start, stop = (round(len(rows) * end) for end in span)
        keep[rows[start:stop]] = True
    return store.take(np.flatnonzero(keep))


def draw_episodes(
    classes: Sequence[str], seed: int, ways: int, count: int, groups: Sequence[str], inside: bool
) -> list[list[str]]:
    """The classes of `count` episodes, which are small tasks of `ways` classes for a fresh model.

    Classes are named `group/class`, and are drawn from `inside` or outside `groups`.
    Episode n is the same whatever the count, so experiments meet the same tasks.
    """
    pool = [name for name in classes if (name.partition("/")[0] in groups) == inside]
    if len(pool) < ways:
        raise FiguregroundError(f"ways: {ways} is more than the {len(pool)} classes. Lower it.")
    rngs = (np.random.default_rng([seed, ways, episode]) for episode in range(count))
    return [[pool[index] for index in rng.permutation(len(pool))[:ways]] for rng in rngs]
