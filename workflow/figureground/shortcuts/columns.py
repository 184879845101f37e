"""Probes of the columns of a user's metadata."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from figureground.data.layouts import splits
from figureground.data.layouts.entries import Entry
from figureground.data.parts import Part
from figureground.shortcuts import probes


def column_features(entries: list[Entry], probe: str) -> probes.Features:
    return probes.column(
        [entry.metadata.get(probe.removeprefix("column:"), "") for entry in entries]
    )


def probe_columns(
    train: Part, forest: probes.Forest
) -> Iterator[tuple[dict[str, Any], probes.Odds]]:
    """Each column's evidence and odds. Only rows with a value count, or the gaps would tell."""
    for name in dict.fromkeys(key for entry in train.entries for key in entry.metadata):
        rows = np.flatnonzero([name in entry.metadata for entry in train.entries])
        filled, labels = [train.entries[row] for row in rows], train.store.labels[rows]
        if len(np.unique(labels)) > 1:
            probe, groups = f"column:{name}", splits.groups(filled)
            odds = np.full((len(train.entries), forest.classes), 1 / forest.classes, np.float32)
            odds[rows] = forest.cross_fit(column_features(filled, probe), labels, groups)
            yield probes.judge(probe, odds[rows], labels, groups), odds
