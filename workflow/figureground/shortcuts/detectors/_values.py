"""Turns one recorded value an image, such as a camera or a file's size, into a cue."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from figureground.shortcuts import verdict
from figureground.shortcuts.cues import UNKNOWN, Cue, Features, Images, Probabilities, Reading
from figureground.shortcuts.detectors._base import Detector, Reader
from figureground.shortcuts.forests import groups_among
from figureground.support.intervals import balanced_accuracy

#: How programs and people write a missing number or date, in lower case.
MISSING = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "unknown"}
MISSING |= {"missing", "-", "--", ".", "?"}
#: The most values that get a feature of their own, and the most that each make a side.
COMMON, MOST_SIDES = 50, 12
#: Ranges of values are the sides, unless they predict the class this much worse than all values.
LOST_BY_RANGES = 0.1


class Values(Detector):
    """A detector of properties that have one value for each image, as text."""

    @abstractmethod
    def values(self, images: Images) -> Mapping[str, Sequence[str]]:
        """Each property by the name of its cue. A value is empty where an image has none."""

    @abstractmethod
    def words(self, name: str) -> tuple[str, str]:
        """A property as `Cue.sees`, and as the start of a side: "the JPEG quality"."""

    @cached_property
    def known(self) -> Mapping[str, Sequence[str]]:
        """The properties of the training images."""
        return self.values(self.search.images)

    def find(self, earlier: Sequence[Cue]) -> Iterator[Cue]:
        """Only images with a value count, or the gaps themselves would give the class away."""
        forest = self.search.forest
        for name, values in self.known.items():
            rows = np.flatnonzero(np.array(values) != "")
            labels, groups = self.store.labels[rows], groups_among(self.search.groups, rows)
            if len(np.unique(labels)) < 2:
                continue
            probabilities = forest.guess(len(values))
            described = features([values[row] for row in rows.tolist()])
            probabilities[rows] = forest.cross_fit(described, labels, groups)
            evidence = verdict.judge(probabilities[rows], labels, groups)
            sees, start = self.words(name)
            sides, endings = self._sides(values, probabilities, evidence.accuracy)
            named = [f"{start} {ending}" for ending in endings]
            yield Cue(self.name, name, sees, evidence, Reading(probabilities, sides), sides=named)

    def reader(self, cue: Cue) -> Reader:
        known = self.known[cue.name]

        def read(images: Images) -> Reading:
            forest, count = self.search.forest, len(known)
            both = [*known, *self.values(images).get(cue.name, [""] * len(images.store))]
            given = np.array(both) != ""
            described = features(both)  # ranked together
            fitted = described[:count][given[:count]], self.store.labels[given[:count]]
            found = forest.predict(*fitted, described[count:])
            found[~given[count:]] = 1 / forest.classes
            everything = np.concatenate([cue.reading.probabilities, found])
            return Reading(found, self._sides(both, everything, cue.evidence.accuracy)[0][count:])

        return read

    def _sides(
        self, values: Sequence[str], probabilities: Probabilities, accuracy: float
    ) -> tuple[NDArray[np.int64], list[str]]:
        """Each image's side, and what each side holds: one value, a range, or a class's values.

        They are chosen on the training images, which come first among `values`.
        """
        texts, count = pd.Series(values, dtype=object), len(self.store)
        distinct = sorted(set(values[:count]) - {""})
        if len(distinct) <= MOST_SIDES:
            numbers = {value: side for side, value in enumerate(distinct)}
            return np.array([numbers.get(value, UNKNOWN) for value in values]), list(
                map(_quoted, distinct)
            )
        keys = sort_keys(texts)
        known = keys[keys.index < count].sort_values(kind="stable")
        places, labels = known.searchsorted(known)[:, None], self.store.labels[known.index]
        leaves = min(len(self.store.classes), MOST_SIDES)
        tree = DecisionTreeClassifier(
            max_leaf_nodes=leaves, class_weight="balanced", random_state=0
        )
        correct = tree.fit(places, labels).predict(places) == labels
        if balanced_accuracy(correct, labels)[0] < accuracy - LOST_BY_RANGES:
            sides = np.where(texts == "", UNKNOWN, probabilities.argmax(1))
            return sides, [f"like those of '{name}'" for name in self.store.classes]
        firsts = np.flatnonzero(np.diff(tree.apply(places), prepend=-1))
        lasts = np.append(firsts[1:], len(known)) - 1
        sides = np.full(len(texts), UNKNOWN)
        sides[keys.index] = known.iloc[firsts[1:]].searchsorted(keys, side="right")
        ends = zip(texts[known.index[firsts]], texts[known.index[lasts]], strict=True)
        return sides, [first if first == last else f"{first} to {last}" for first, last in ends]


def _quoted(value: str) -> str:
    return value if value[0].isdigit() else f"'{value}'"


def features(values: Sequence[str]) -> Features:
    """Each value's rank in the column, or 0 if it is missing, and flags for the commonest."""
    texts = pd.Series(values, dtype=object)
    ranks = sort_keys(texts).rank(method="dense").reindex(texts.index)
    counts = texts.value_counts()
    common = [texts == value for value in counts[counts > 2].index[:COMMON]]
    return np.stack([ranks.fillna(0), *common], 1).astype(np.float32)


def sort_keys(texts: "pd.Series[Any]") -> "pd.Series[Any]":
    """The values that are not missing: as numbers if all are numbers, else as dates or as text.

    In a column of text only an empty cell is missing, since `NA` may be a region.
    """
    given = texts[~texts.str.strip().str.lower().isin(MISSING)]
    for parse in (_numbers, _dates):
        if len(given) and (keys := parse(given)).notna().all():
            return keys
    return texts[texts != ""]


def _numbers(texts: "pd.Series[Any]") -> "pd.Series[Any]":
    """Reads `1,200.5`, `1.200,5` and `1 200,5`. Whether a comma groups digits is told by all."""
    texts = texts.str.replace(r"(?<=\d)[\s'’](?=\d{3}(\D|$))", "", regex=True)  # noqa: RUF001
    with_comma = texts[texts.str.contains(",")].str.strip()
    if with_comma.str.fullmatch(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?").all():
        return pd.to_numeric(texts.str.replace(",", ""), errors="coerce")
    if with_comma.str.contains(".", regex=False).any():
        texts = texts.str.replace(r"\.(?=\d{3}(\D|$))", "", regex=True)
    return pd.to_numeric(texts.str.replace(",", "."), errors="coerce")


def _dates(texts: "pd.Series[Any]") -> "pd.Series[Any]":
    dates = texts.str.replace(r"^(\d{4}):(\d\d):", r"\1-\2-", regex=True)  # as EXIF has them
    is_day_first = bool(dates.str.match(r"(1[3-9]|[23]\d)[./-]").any())
    return pd.to_datetime(dates, errors="coerce", format="mixed", dayfirst=is_day_first, utc=True)
