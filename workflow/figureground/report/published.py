"""The figures that the papers report, from `results/reference/published.csv`."""

import csv
from functools import cache

from figureground import layout
from figureground.plan.presets import Study


@cache
def _figures() -> dict[tuple[str, str, str, str], tuple[float, float | None]]:
    figures: dict[tuple[str, str, str, str], tuple[float, float | None]] = {}
    with layout.PUBLISHED.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            key = row["study"], row["dataset"], row["setting"], row["method"].lower()
            figures.setdefault(key, (float(row["mean"]), float(row["std"]) if row["std"] else None))
    return figures


def published(study: Study, setting: str, experiment: str) -> tuple[float | None, float | None]:
    """The published mean and spread, where there are any."""
    if study.published is None:
        return None, None
    aligned = study.settings[setting]
    column = "" if aligned is None else f"{100 - aligned:g}%"  # that file counts the conflicting
    key = study.published.study, study.published.dataset, column, experiment
    return _figures().get(key, (None, None))
