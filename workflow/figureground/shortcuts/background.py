"""What the background of a photograph gives away, by a transformer's features.

The tokens of the ground have attended to the object and name it even on a blank backdrop. So the
evidence comes only from crops that were passed alone and show none of the object. The ground,
which sees more, then helps to rank the images.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors

from figureground.data.store import Store
from figureground.shortcuts import probes
from figureground.shortcuts.probes import Features, Forest, Labels, Odds

NAME = "background"
COMPONENTS, NEIGHBOURS = 16, 30
#: With fewer clear crops than this share, the objects fill the frame.
FEWEST_CLEAR = 1 / 3


@dataclass(frozen=True)
class Linear(Forest):
    """Logistic regression on the leading principal components."""

    def grow(self, known: Features, labels: Labels, sharpen: bool) -> Callable[[Features], Odds]:
        if len(np.unique(labels)) < 2 or not np.ptp(known, axis=0).any():
            return lambda asked: np.full((len(asked), self.classes), 1 / self.classes, np.float32)
        count = min(max(COMPONENTS, 2 * self.classes), 4 * COMPONENTS, *known.shape)
        axes = PCA(count, svd_solver="covariance_eigh").fit(known.astype(np.float32))
        scale = np.sqrt(axes.explained_variance_.sum())
        penalty = max(1e-4 * len(known), 0.1)
        fitted = LogisticRegression(C=1 / penalty, class_weight="balanced", max_iter=300, tol=1e-3)
        fitted.fit(axes.transform(known) / scale, labels)

        def odds(asked: Features) -> Odds:
            found = np.zeros((len(asked), self.classes), np.float32)
            found[:, fitted.classes_] = fitted.predict_proba(axes.transform(asked) / scale)
            return found

        return odds


@dataclass(frozen=True)
class Neighbours(Forest):
    """The classes of the most similar images. Labels cannot steer it towards the object."""

    def grow(self, known: Features, labels: Labels, sharpen: bool) -> Callable[[Features], Odds]:

        centre, sizes = known.mean(0, dtype=np.float32), np.bincount(labels, minlength=self.classes)
        count = min(NEIGHBOURS, max(len(known) // self.classes // 3, 1))
        search = NearestNeighbors(n_neighbors=count).fit(_unit(known - centre))

        def odds(asked: Features) -> Odds:
            near = labels[search.kneighbors(_unit(asked - centre), return_distance=False)]
            votes = np.zeros((len(asked), self.classes), np.float32)
            np.add.at(votes, (np.arange(len(asked))[:, None], near), 1 / sizes[near])
            votes += 0.25 / len(known)
            return votes / votes.sum(1, keepdims=True)

        return odds


def _unit(rows: Features) -> Features:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-8)


def _views(store: Store, forest: Forest) -> list[tuple[Forest, Any]]:
    return [(Linear(**vars(forest)), store.crops), (Neighbours(**vars(forest)), store.grounds)]


def evidence(store: Store, groups: Sequence[int], forest: Forest) -> dict[str, Any]:
    assert store.clear is not None and store.crops is not None
    is_filled = store.clear.mean() < FEWEST_CLEAR or len(np.unique(store.labels[store.clear])) < 2
    rows = np.flatnonzero(store.clear | is_filled)
    leaders, place = np.unique(np.asarray(groups)[rows], return_index=True)
    members, labels = place[np.searchsorted(leaders, np.asarray(groups)[rows])], store.labels[rows]
    odds = Linear(**vars(forest)).cross_fit(
        store.crops[rows].astype("f4"), labels, members.tolist()
    )
    found = probes.judge_in_sets(NAME, odds, labels, members.tolist())
    found |= {"clear": round(float(store.clear.mean()), 4), "filled": bool(is_filled)}
    if is_filled and found["verdict"] == "yes":  # the crops show the objects too
        found["verdict"] = "inconclusive"
    return found


def cross_fit(store: Store, groups: Sequence[int], forest: Forest) -> Odds:
    views = _views(store, forest)
    return np.mean([p.cross_fit(v.astype("f4"), store.labels, groups) for p, v in views], 0)


def odds(train: Store, asked: Store, forest: Forest) -> Odds:
    pairs = zip(_views(train, forest), _views(asked, forest), strict=True)
    each = [p.odds(k.astype("f4"), train.labels, a.astype("f4")) for (p, k), (_, a) in pairs]
    return np.mean(each, 0)
