"""How rare each image's context is for its class, and which kinds of context there are."""

import warnings

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from figureground.data.store import Store
from figureground.shortcuts.cues import Labels, Probabilities
from figureground.training.folds import RARE

MOST_KINDS = 12


def rarity(probabilities: Probabilities, labels: Labels) -> NDArray[np.float32]:
    """From 0 to 1. Over a half, the context is rare for the class or is surely another's."""
    rows, rivals = np.arange(len(probabilities)), np.array(probabilities)
    rivals[rows, labels] = 0
    fit = np.minimum(probabilities[rows, labels] * probabilities.shape[1], (1 - rivals.max(1)) * 2)
    return 1 / (1 + fit / RARE)


def counter_examples(probabilities: Probabilities, store: Store) -> dict[str, int]:
    """How many images of each class have a rarity over a half."""
    counted = store.labels[rarity(probabilities, store.labels) > 0.5]
    counts = np.bincount(counted, minlength=len(store.classes))
    return dict(zip(store.classes, counts.tolist(), strict=True))


def kinds(
    store: Store, probabilities: Probabilities
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Each image's kind of context, the commonest first, and how far it is from typical of that.

    Backgrounds are clustered without labels. Where there are none, the probe's answer is the kind.
    """
    found, distances = probabilities.argmax(1), -probabilities.max(1)
    if store.grounds is not None:
        count = max(min(2 * len(store.classes) + 2, MOST_KINDS, len(store) // 10), 1)
        clusters = KMeans(count, n_init=2, random_state=0)
        with warnings.catch_warnings(action="ignore"):  # of fewer different images than clusters
            to_centres = clusters.fit_transform(store.grounds.astype("f4"))
        found, distances = to_centres.argmin(1), to_centres.min(1)
    return np.argsort(np.argsort(-np.bincount(found), kind="stable"))[found], distances
