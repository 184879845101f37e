"""Accuracy by group, a group being one class on one side of a cue, from held-out answers."""

from dataclasses import dataclass

import numpy as np

from figureground.shortcuts.cues import UNKNOWN
from figureground.support.intervals import Correct, Interval, difference
from figureground.support.linear import Floats, Integers, combined, means_by

#: A group with fewer items says too little to be counted.
LEAST_ITEMS = 3
#: How many draws give an interval.
DRAWS = 2000


@dataclass(frozen=True)
class GroupAccuracy:
    worst: Interval
    mean: Interval
    #: The items in the smallest group that was counted.
    smallest: int
    #: How many groups have too few items to count. With any, the worst may be far worse.
    unmeasured: int

    @property
    def merit(self) -> float:
        """What models are compared by. The mean alone would forgive one group that fails."""
        return self.worst[0] + self.mean[0]


@dataclass(frozen=True)
class Groups:
    """Labelled images, with the side that each is on for one or more cues.

    Each cue is crossed with the classes by itself, as a combination of several cues is mostly too
    rare to measure. An item counts once in a group, however many images show it.
    """

    labels: Integers
    #: (N, cues): 0, 1 or `UNKNOWN`.
    sides: Integers
    items: Integers

    def accuracy(self, correct: Correct) -> GroupAccuracy | None:
        """The worst group and the mean of groups, or None if no group is large enough."""
        right, counts = [], []
        for means, groups in self._by_item(correct.astype(float)):
            right += np.bincount(groups, means).tolist()
            counts += np.bincount(groups).tolist()
        is_counted = np.array(counts) >= LEAST_ITEMS
        if not is_counted.any():
            return None
        hits, sizes = np.array(right)[is_counted], np.array(counts)[is_counted]
        draws = np.random.default_rng(0).beta(hits + 0.5, sizes - hits + 0.5, (DRAWS, len(sizes)))
        return GroupAccuracy(
            _interval((hits / sizes).min(), draws.min(1)),
            _interval((hits / sizes).mean(), draws.mean(1)),
            int(sizes.min()),
            2 * self.sides.shape[1] * len(np.unique(self.labels)) - len(sizes),
        )

    def gain(self, correct: Correct, rival: Correct) -> Interval:
        """By how much one model leads another in the mean of groups, on the same images.

        Cues share their images, so the ends of their intervals are averaged, which is cautious.
        """
        found = []
        for gains, groups in self._by_item(correct.astype(float) - rival):
            if (is_counted := np.bincount(groups)[groups] >= LEAST_ITEMS).any():
                found.append(
                    difference(
                        gains[None, is_counted].astype(float), groups[is_counted].astype(int)
                    )
                )
        mean, low, high = np.mean(found, 0).tolist()
        return mean, low, high

    def _by_item(self, values: Floats) -> list[tuple[Floats, Integers]]:
        """For each cue, the mean of `values` for every item in every group, and that group."""
        found = []
        for side in self.sides.T:
            if len(rows := np.flatnonzero(side != UNKNOWN)):
                groups = combined(self.labels[rows], side[rows])
                cells = combined(groups, self.items[rows])
                firsts = np.unique(cells, return_index=True)[1]
                found.append((means_by(cells, values[rows]), groups[firsts]))
        return found


def _interval(value: float, draws: Floats) -> Interval:
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(value), float(min(low, value)), float(max(high, value))
