"""Is the label predictable from a description of the context? Forests try, on unseen images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import linalg
from sklearn.ensemble import ExtraTreesClassifier

from figureground.support.intervals import balanced_accuracy

FOLDS, TREES, FOREST_BYTES = 3, 100, 2**30
#: The descriptions whose single features say little.
SHARPENED = ("texture", "scene", "combined")
#: Of the way from chance to perfect: at least this is a shortcut, and less than that is none.
SHORTCUT, NONE = 0.5, 0.4
#: Texture also shows the object: plain handwritten digits get 0.7 of the way, and two of them 0.99.
#: It needs errors that look like counter-examples, or to be nearly perfect on many classes.
TEXTURE, CONVICTION, FEWEST_ERRORS = 0.75, 0.75, 5
#: The conviction under which the surround is taken to show outlines. Tight digits have 0.25 to 0.4.
OUTLINE = 0.5
NEARLY_PERFECT, MANY_CLASSES = 0.9, 5
#: By how much a probe that also sees some of the object must beat the others.
HANDICAPS = {"texture": 0.02, "combined": 0.03}

Features = NDArray[np.float32]
Odds = NDArray[np.float32]  # (N, classes), as if classes were equally large
Labels = NDArray[np.int64]


@dataclass(frozen=True)
class Forest:
    classes: int
    #: The most images that it is grown on.
    limit: int
    seed: int
    threads: int = 1

    def sample(self, labels: Labels) -> NDArray[np.int64]:
        """The rows to grow on. Small classes stay whole."""
        order = np.random.default_rng(self.seed).permutation(len(labels))
        places = pd.Series(labels[order]).groupby(labels[order]).cumcount().to_numpy()
        return order[np.argsort(places, kind="stable")[: self.limit]]

    def grow(self, known: Features, labels: Labels, sharpen: bool) -> Callable[[Features], Odds]:
        mix = _discriminants(known, labels) if sharpen else np.asarray
        leaves = max(FOREST_BYTES // (TREES * 16 * self.classes), 2)  # each node has all classes
        trees = ExtraTreesClassifier(
            TREES,
            max_leaf_nodes=leaves if leaves < len(labels) else None,
            min_samples_leaf=min(3, max(1, np.bincount(labels).max() // 20)),
            class_weight="balanced",
            n_jobs=self.threads,
            random_state=self.seed % 2**32,
        ).fit(mix(known), labels)

        def odds(asked: Features) -> Odds:
            found = np.zeros((len(asked), self.classes), np.float32)
            found[:, trees.classes_] = trees.set_params(n_jobs=1).predict_proba(mix(asked))
            return found

        return odds

    def odds(self, known: Features, labels: Labels, asked: Features, sharpen: bool = False) -> Odds:
        if not (len(known) and len(asked)):
            return np.full((len(asked), self.classes), 1 / self.classes, np.float32)
        rows = self.sample(labels)
        return self.grow(known[rows], labels[rows], sharpen)(asked)

    def folds(self, labels: Labels, groups: Sequence[int]) -> NDArray[np.int64]:
        """Each image's fold, which it shares with its group.

        A class that is all one group cannot be held out so. Its images stand alone instead.
        """
        groups = np.where(testable(labels, groups), groups, np.arange(len(labels))).tolist()
        leaders = np.random.default_rng(self.seed).permutation(np.unique(groups))
        fold = np.zeros(len(labels), int)
        fold[leaders[np.argsort(labels[leaders], kind="stable")]] = np.arange(len(leaders)) % FOLDS
        return fold[np.asarray(groups)]

    def cross_fit(
        self, features: Features, labels: Labels, groups: Sequence[int], sharpen: bool = False
    ) -> Odds:
        """Each image's odds come from a forest that saw nothing of its group."""
        fold = self.folds(labels, groups)
        odds = np.empty((len(labels), self.classes), np.float32)
        for held in (fold == number for number in range(FOLDS)):
            odds[held] = self.odds(features[~held], labels[~held], features[held], sharpen)
        return odds


def testable(labels: Labels, groups: Sequence[int]) -> NDArray[np.bool_]:
    """The images whose class has another group, to learn them from."""
    return pd.Series(groups).groupby(labels).transform("nunique").to_numpy() > 1


def _discriminants(known: Features, labels: Labels) -> Callable[[Features], Features]:
    """The mixtures of features that best part the classes. Trees take features one at a time."""
    mean, spread = known.mean(0), known.std(0) + 1e-6
    known = (known - mean) / spread
    centres = pd.DataFrame(known).groupby(labels).transform("mean").to_numpy()
    offsets = (known - centres).astype(np.float64)
    within = offsets.T @ offsets / len(known) + (1e-4 + 1 / len(known)) * np.eye(known.shape[1])
    _, axes = linalg.eigh(centres.T @ centres / len(known), within)
    axes = axes[:, -max(len(np.unique(labels)) - 1, 1) :].astype(np.float32)
    return lambda features: (features - mean) / spread @ axes


def judge(name: str, odds: Odds, labels: Labels, groups: Sequence[int]) -> dict[str, Any]:
    """One probe's evidence and verdict. Accuracies are balanced over classes, from 0 to 1."""
    rows = testable(labels, groups)
    is_testable = len(np.unique(labels[rows])) > 1
    if is_testable:
        odds, labels = odds[rows], labels[rows]
    correct = odds.argmax(1) == labels
    accuracy, low, high = balanced_accuracy(correct, labels)
    chance = 1 / max(len(np.unique(labels)), 2)
    least, most = ((end - chance) / (1 - chance) for end in (low, high))
    verdict = "yes" if least >= SHORTCUT else "no" if most < NONE else "inconclusive"
    if name in ("texture", "combined"):
        verdict = _judge_texture(odds, correct, least, most)
    is_outline = name == "surround" and _reads_outlines(odds, correct, least)
    if is_outline:
        verdict = "inconclusive" if verdict == "yes" else "no"
    verdict = verdict if is_testable else "inconclusive"
    found = {"accuracy": accuracy, "low": low, "high": high, "chance": chance}
    rounded = {key: round(value, 4) for key, value in found.items()}
    sees_object = is_outline or name in HANDICAPS
    return {"probe": name, **rounded, "verdict": verdict, "sees_object": sees_object}


def _reads_outlines(odds: Odds, correct: NDArray[np.bool_], least: float) -> bool:
    """Objects that reach the edge show there too. Then it errs in doubt, as texture does."""
    is_sure = least >= NEARLY_PERFECT or (~correct).sum() < FEWEST_ERRORS or not correct.any()
    return not is_sure and conviction(odds, correct) < OUTLINE


def judge_in_sets(name: str, odds: Odds, labels: Labels, groups: Sequence[int]) -> dict[str, Any]:
    """As `judge`, but classes may share a context: it also tries to tell two sets of them apart.

    The sets are chosen on half of the images and scored on the others.
    """
    found, present = judge(name, odds, labels, groups), np.unique(labels)
    chooses = np.asarray(pd.Series(groups).groupby(labels).rank(method="dense")) % 2 == 1
    if found["verdict"] == "yes" or found["sees_object"] or len(present) < 3 or chooses.all():
        return found
    means = pd.DataFrame(odds[chooses]).groupby(labels[chooses]).mean().to_numpy()
    side = np.linalg.svd(means - means.mean(0), full_matrices=False)[0][:, 0] > 0
    sets, rows = (present[side], present[~side]), np.flatnonzero(~chooses)
    if not all(map(len, sets)):
        return found
    two = np.stack([odds[rows][:, members].mean(1) for members in sets], 1)
    sides = np.isin(labels[rows], sets[1]).astype(np.int64)
    parted = judge(name, two, sides, np.asarray(groups)[rows].tolist())
    is_doubtful = name == "background" and found["verdict"] == "no" and _way(parted) >= SHORTCUT
    if parted["verdict"] == "yes" or is_doubtful:
        return parted | {"sets": [members.tolist() for members in sets]}
    return found


def _way(probe: dict[str, Any]) -> float:
    """How far it gets from chance to perfect."""
    return (probe["accuracy"] - probe["chance"]) / (1 - probe["chance"])


def _judge_texture(odds: Odds, correct: NDArray[np.bool_], least: float, most: float) -> str:
    has_many = odds.shape[1] >= MANY_CLASSES
    if has_many and least >= NEARLY_PERFECT:
        return "yes"
    if most < TEXTURE:
        return "no"
    if (~correct).sum() < FEWEST_ERRORS:
        return "inconclusive"
    if conviction(odds, correct) >= CONVICTION:
        return "yes" if least >= TEXTURE else "inconclusive"
    return "inconclusive" if has_many and most >= NEARLY_PERFECT else "no"


def conviction(odds: Odds, correct: NDArray[np.bool_]) -> float:
    """How sure a probe is when wrong, against when right.

    A probe of the context is as sure of a counter-example as of any image. A probe that reads the
    object errs where it is in doubt.
    """
    runner_up, best = np.sort(odds)[:, -2:].T
    lead = best - runner_up
    return float(np.median(lead[~correct]) / max(np.median(lead[correct]), 1e-6))


def strongest(evidence: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The probe that decides. Where none finds a shortcut, texture may be reading the object."""

    def rank(probe: dict[str, Any]) -> tuple[int, float]:
        is_suspect = probe.get("sees_object") and probe["verdict"] == "no"
        order = ("no", "inconclusive", "yes").index(probe["verdict"])
        if probe["probe"] == "background":  # it sees the most, and ranks images best
            return order, 2
        if is_suspect or "sets" in probe:
            return order, 0
        return order, probe["accuracy"] - HANDICAPS.get(probe["probe"], 0)

    return max(evidence, key=rank)


def reconciled(evidence: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Probes that also see the object have a higher bar, and must not seem to deny a weaker yes."""
    bar = min((_way(probe) for probe in evidence if probe["verdict"] == "yes"), default=2)
    return [
        probe | {"verdict": "inconclusive"}
        if probe["verdict"] == "no" and _way(probe) >= bar
        else probe
        for probe in evidence
    ]


def column(values: Sequence[str]) -> Features:
    """A metadata column as features: its rank as a number, a date or a text, and its commonest."""
    texts = pd.Series(values, dtype=object)
    given = texts[texts != ""]
    keys: Any = pd.to_numeric(given.str.replace(",", "."), errors="coerce")
    if keys.isna().any():
        dates = given.str.replace(r"^(\d{4}):(\d\d):", r"\1-\2-", regex=True)  # as EXIF has them
        is_day_first = bool(dates.str.match(r"(1[3-9]|[23]\d)[./-]").any())
        keys = pd.to_datetime(
            dates, errors="coerce", format="mixed", dayfirst=is_day_first, utc=True
        )
    ranks = (given if keys.isna().any() else keys).rank(method="dense").reindex(texts.index)
    counts = texts.value_counts()
    common = [texts == value for value in counts[counts > 2].index[:50]]
    return np.stack([ranks.fillna(0), *common], 1).astype(np.float32)
