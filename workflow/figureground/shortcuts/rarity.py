"""What each probe sees, and how rare that makes an image's context.

Sorts images into kinds of context, to be looked at.
"""

import warnings

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from figureground.data.store import Store
from figureground.shortcuts import probes
from figureground.shortcuts.probes import Odds
from figureground.training.folds import RARE

SEES = {
    "background": "a crop of the background",
    "surround": "the outer edge of the image",
    "colour": "the colouring of the image",
    "texture": "the fine texture of the image",
    "scene": "the scene around the middle of the image",
    "combined": "the edge, colouring and texture of the image",
}


def sees(probe: str) -> str:
    return SEES.get(probe) or f"the column '{probe.removeprefix('column:')}'"


def rarity(odds: probes.Odds, labels: probes.Labels) -> NDArray[np.float32]:
    """From 0 to 1. Over a half, the context is rare for the class or is surely another's."""
    rows, rivals = np.arange(len(odds)), odds.copy()
    rivals[rows, labels] = 0
    fit = np.minimum(odds[rows, labels] * odds.shape[1], (1 - rivals.max(1)) * 2)
    return 1 / (1 + fit / RARE)


def counter_examples(odds: probes.Odds, store: Store) -> dict[str, int]:
    counted = store.labels[rarity(odds, store.labels) > 0.5]
    counts = np.bincount(counted, minlength=len(store.classes))
    return dict(zip(store.classes, counts.tolist(), strict=True))


MOST = 12


def kinds(store: Store, odds: Odds) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Each image's kind, the commonest first, and how far it is from typical of that kind.

    Grounds are clustered without labels. Where there are none, the probe's answer is the kind.
    """
    found, distances = odds.argmax(1), -odds.max(1)
    if store.grounds is not None:
        count = max(min(2 * len(store.classes) + 2, MOST, len(store) // 10), 1)
        with warnings.catch_warnings(action="ignore"):  # of fewer different images than clusters
            all_ = KMeans(count, n_init=2, random_state=0).fit_transform(store.grounds.astype("f4"))
        found, distances = all_.argmin(1), all_.min(1)
    return np.argsort(np.argsort(-np.bincount(found), kind="stable"))[found], distances
