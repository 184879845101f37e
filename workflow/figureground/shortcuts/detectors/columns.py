"""Probes each column of the user's metadata."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from figureground.data.layouts.entries import Entry
from figureground.shortcuts import verdict
from figureground.shortcuts.cues import Cue, Features, Images, Reading
from figureground.shortcuts.detectors._base import Detector, Reader
from figureground.shortcuts.forests import groups_among

PREFIX = "column:"
#: How programs and people write a missing number or date, in lower case.
MISSING = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "unknown"}
MISSING |= {"missing", "-", "--", ".", "?"}
#: The most values of a column that get a feature of their own.
COMMON = 50


class Columns(Detector):
    def find(self, earlier: Sequence[Cue]) -> Iterator[Cue]:
        """Only rows with a value count, or the gaps themselves would give the class away."""
        entries, forest = self.search.images.entries, self.search.forest
        for column in dict.fromkeys(key for entry in entries for key in entry.metadata):
            rows = np.flatnonzero([column in entry.metadata for entry in entries])
            labels, groups = self.store.labels[rows], groups_among(self.search.groups, rows)
            if len(np.unique(labels)) < 2:
                continue
            described = features(_values([entries[row] for row in rows.tolist()], column))
            probabilities = forest.guess(len(entries))
            probabilities[rows] = forest.cross_fit(described, labels, groups)
            evidence = verdict.judge(probabilities[rows], labels, groups)
            sees = f"the column '{column}'"
            yield Cue(self.name, PREFIX + column, sees, evidence, Reading(probabilities))

    def reader(self, cue: Cue) -> Reader:
        def read(images: Images) -> Reading:
            entries = [*self.search.images.entries, *images.entries]  # ranked together
            described = features(_values(entries, cue.name.removeprefix(PREFIX)))
            known, new = np.split(described, [len(self.store)])
            return Reading(self.search.forest.predict(known, self.store.labels, new))

        return read


def _values(entries: Sequence[Entry], column: str) -> list[str]:
    return [entry.metadata.get(column, "") for entry in entries]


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
