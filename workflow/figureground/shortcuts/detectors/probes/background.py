"""Probes the background of a photograph, by an encoder's features.

The tokens of the background have attended to the object, and name it even on a blank backdrop. So
the evidence comes only from crops that were encoded alone and show none of the object. The tokens,
which see more, then help to rank the images.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors

from figureground.data.store import Store
from figureground.shortcuts import verdict
from figureground.shortcuts.cues import (
    Cue,
    Evidence,
    Features,
    Images,
    Labels,
    Probabilities,
    Reading,
)
from figureground.shortcuts.detectors._base import Detector, Reader, typical
from figureground.shortcuts.forests import Forest, Predictor, groups_among

COMPONENTS, NEIGHBOURS = 16, 30
#: With fewer clear crops than this share, the objects fill the frame.
FEWEST_CLEAR = 1 / 3


class Background(Detector):
    order = 10

    def find(self, earlier: Sequence[Cue]) -> Iterator[Cue]:
        store, groups = self.store, self.search.groups
        if store.crops is None or store.clear is None:
            return
        clear = round(float(store.clear.mean()), 4)
        fills_frame = bool(
            store.clear.mean() < FEWEST_CLEAR or len(np.unique(store.labels[store.clear])) < 2
        )
        rows = np.flatnonzero(store.clear | fills_frame)
        evidence = self._judge(store.crops[rows], store.labels[rows], groups_among(groups, rows))
        if fills_frame and evidence.verdict == "yes":
            evidence = replace(evidence, verdict="inconclusive")
        views = self._views(store)
        each = [model.cross_fit(view.astype("f4"), store.labels, groups) for model, view in views]
        yield Cue(
            self.name,
            self.name,
            "a crop of the background",
            evidence,
            Reading(np.mean(each, 0)),
            sides=typical("background", store.classes, evidence),
            visible=True,
            preferred=True,  # it sees the most of the context, and ranks images best
            fills_frame=fills_frame,
            operators=("surround",),
            doubt="But the objects fill the frame, so most crops show them too."
            if fills_frame
            else "",
            note=f"In {clear:.0%} of the images, the background crop is clear of the object.",
            details={"clear": clear, "filled": fills_frame},
        )

    def reader(self, cue: Cue) -> Reader:
        def read(images: Images) -> Reading:
            pairs = zip(self._views(self.store), self._views(images.store), strict=True)
            each = [
                model.predict(known.astype("f4"), self.store.labels, new.astype("f4"))
                for (model, known), (_, new) in pairs
            ]
            return Reading(np.mean(each, 0))

        return read

    def _views(self, store: Store) -> list[tuple[Forest, Any]]:
        """The two classifiers that rank the images, each with the features that it reads."""
        settings = vars(self.search.forest)
        return [(Linear(**settings), store.crops), (Neighbours(**settings), store.grounds)]

    def _judge(self, crops: Any, labels: Labels, groups: Sequence[int]) -> Evidence:
        """Class by class, unless two sets of classes show a shortcut or put a no in doubt."""
        found = Linear(**vars(self.search.forest)).cross_fit(crops.astype("f4"), labels, groups)
        evidence = verdict.judge(found, labels, groups)
        if evidence.verdict != "yes" and (in_sets := verdict.judge_two_sets(found, labels, groups)):
            raises_doubt = evidence.verdict == "no" and in_sets.strength >= verdict.SHORTCUT
            if in_sets.verdict == "yes" or raises_doubt:
                return in_sets
        return evidence


@dataclass(frozen=True)
class Linear(Forest):
    """Logistic regression on the leading principal components."""

    def fit(self, known: Features, labels: Labels) -> Predictor:
        if len(np.unique(labels)) < 2 or not np.ptp(known, axis=0).any():
            return lambda new: self.guess(len(new))
        count = min(max(COMPONENTS, 2 * self.classes), 4 * COMPONENTS, *known.shape)
        axes = PCA(count, svd_solver="covariance_eigh").fit(known.astype(np.float32))
        scale = np.sqrt(axes.explained_variance_.sum())
        penalty = max(1e-4 * len(known), 0.1)
        fitted = LogisticRegression(C=1 / penalty, class_weight="balanced", max_iter=300, tol=1e-3)
        fitted.fit(axes.transform(known) / scale, labels)

        def predict(new: Features) -> Probabilities:
            found = np.zeros((len(new), self.classes), np.float32)
            found[:, fitted.classes_] = fitted.predict_proba(axes.transform(new) / scale)
            return found

        return predict


@dataclass(frozen=True)
class Neighbours(Forest):
    """A vote of the most similar images. Labels cannot steer it towards the object."""

    def fit(self, known: Features, labels: Labels) -> Predictor:
        centre, sizes = known.mean(0, dtype=np.float32), np.bincount(labels, minlength=self.classes)
        count = min(NEIGHBOURS, max(len(known) // self.classes // 3, 1))
        search = NearestNeighbors(n_neighbors=count).fit(_unit(known - centre))

        def predict(new: Features) -> Probabilities:
            near = labels[search.kneighbors(_unit(new - centre), return_distance=False)]
            votes = np.zeros((len(new), self.classes), np.float32)
            np.add.at(votes, (np.arange(len(new))[:, None], near), 1 / sizes[near])
            votes += 0.25 / len(known)
            return votes / votes.sum(1, keepdims=True)

        return predict


def _unit(rows: Features) -> Features:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-8)
