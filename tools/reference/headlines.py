"""The tables of headline figures in the README and in papers.md, from the kept records."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from tabulate import tabulate

from figureground.report.comparisons import paired_difference
from figureground.report.means import over_seeds, plus_minus, runs_of
from figureground.report.summary import Summary
from tools.reference.records import MARK

#: Each row's words, study, setting (or all, for their mean), ordinary training and method.
OURS = (
    ("Lesions with pen marks, worst group", "shortcuts", "ink", "erm", "debias"),
    ("Age, biased by sex, worst group", "shortcuts", "faces", "erm", "debias"),
    ("Waterbirds, worst group", "waterbirds", "95", "erm", "figure-ground"),
    ("PACS, unseen styles", "pacs", None, "erm-dinov2", "figure-ground"),
    ("Groceries from 81 catalogue pictures", "grocery", "default", "nearest", "product"),
    ("Brand logos from 14 drawings", "logos", "default", "nearest", "product"),
    ("Colored MNIST, 99.5% biased", "colored-mnist", "99.5", "erm", "context-swap"),
    ("GTSRB from 43 pictograms", "signs", "default", "baseline", "tuned"),
    ("MNIST from ten glyphs", "digits", "default", "baseline", "tuned"),
)
PAPERS = (
    ("MNIST from ten glyphs", "digits", "default", "baseline", "full"),
    ("GTSRB from 43 pictograms", "signs", "default", "baseline", "full"),
    ("Omniglot 20-way, from other glyphs", "omniglot", "20-way", "baseline", "full"),
    ("Colored MNIST, 99.5% biased", "colored-mnist", "99.5", "erm", "irmcon-ipw"),
    ("Corrupted CIFAR-10, 95% biased", "corrupted-cifar", "95", "erm", "irmcon-ipw"),
    ("BAR, 95% biased", "bar", "95", "erm", "irmcon-ipw"),
    # Not the rows on a ResNet-18, whose features were chosen on images of the held-out domains.
    ("PACS, mean of four domains", "pacs", None, "erm-dinov2", "irmcon-ipw-dinov2"),
)


def _chosen(rows: pd.DataFrame, setting: str | None, name: str) -> pd.DataFrame:
    rows = rows[rows["experiment"] == name]
    return rows[rows["setting"] == setting] if setting else rows


def _measured(summary: Summary, study: str, setting: str | None, names: list[str]) -> list[str]:
    """The figures of ordinary training and of the method, and the gain with its interval."""
    all_runs = runs_of(summary, study)
    grids: list[dict[str, Any]] = summary["studies"][study]["grids"]
    cells, by_seed = [], []
    for name in names:
        runs = _chosen(all_runs, setting, name)
        measure = next((g["measure"] for g in grids if name in g["experiments"]), "accuracy")
        scores = runs.groupby("seed")[measure].mean()
        figure = plus_minus(scores.mean(), scores.std())
        cells.append(f"{figure} {MARK}" if runs["stale"].any() else figure)
        by_seed.append(scores)
    return [*cells, paired_difference(by_seed[1] - by_seed[0])]


def _published(summary: Summary, study: str, setting: str | None, names: list[str]) -> str:
    means, names = over_seeds(summary, study), [name.removesuffix("-dinov2") for name in names]
    figures = (_chosen(means, setting, name)["published"].astype(float).mean() for name in names)
    return " to ".join(map(plus_minus, figures))


def _table(
    summary: Summary, lines: Sequence[tuple[Any, ...]], columns: Sequence[str], results: str
) -> str:
    """`results` is the path of results.md from the page that the table is for."""
    rows = []
    for words, study, setting, *names in lines:
        row = [words, f"`{names[1]}`"]
        if runs_of(summary, study).empty:
            row += ["-" for _ in columns[len(row) :]]
        else:
            row += _measured(summary, study, setting, names)
            if "published" in columns:
                row.append(_published(summary, study, setting, names))
        rows.append(row)
    table = tabulate(rows, columns, "github", disable_numparse=True)
    if MARK in table:
        table += f"\n\n{MARK} marks a [stale]({results}#how-to-read-the-tables) figure."
    return table


def our_table(summary: Summary) -> str:
    columns = "data", "method", "baseline", "ours", "gain"
    return _table(summary, OURS, columns, "docs/results.md")


def papers_table(summary: Summary) -> str:
    columns = "data", "method", "plain training", "the method", "gain", "published"
    return _table(summary, PAPERS, columns, "results.md")
