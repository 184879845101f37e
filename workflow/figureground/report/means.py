"""A study's runs, averaged over seeds and put into words."""

from typing import Any

import pandas as pd

from figureground.report.summary import Summary

SELECTIONS = {
    "last": "the last checkpoint",
    "train-accuracy": "the checkpoint with the best training accuracy",
    "validation": "the checkpoint that is best on held-out training images",
    "worst-group": "the checkpoint whose worst group is best on validation images",
    "rare-contexts": "the checkpoint that is best on held-out images with rare inferred contexts",
    "rare-validation": "the checkpoint that is best on validation images with rare contexts",
}


#: What tables say of a mean that holds a run which diverged.
DIVERGED = "A run that diverged counts as 0."


def runs_of(summary: Summary, study: str) -> pd.DataFrame:
    """A study's runs. One that diverged scores 0 in each accuracy that the study measures.

    Leaving it out would raise the mean of just those methods that fail on their hardest seeds.
    """
    runs = pd.DataFrame(run for run in summary["runs"] if run["study"] == study)
    columns = [key for key in runs if str(key).endswith("accuracy")]
    runs = runs.astype(dict.fromkeys(columns, float))
    for key in columns:
        if key == "accuracy" or runs[key].notna().any():
            runs.loc[runs["diverged"], key] = 0
    return runs


def analysed(summary: Summary, study: str, analysis: str, **worst: float) -> pd.DataFrame:
    """What `analysis` recorded of each run, and the `worst` figures for those that diverged."""
    rows = summary["studies"][study][analysis]
    cells = {(row["setting"], row["experiment"]) for row in rows}
    failed = [
        {"setting": run["setting"], "experiment": run["experiment"], **worst}
        for run in summary["runs"]
        if run["study"] == study and run["diverged"]
        if (run["setting"], run["experiment"]) in cells
    ]
    return pd.DataFrame([*rows, *failed])


def over_seeds(summary: Summary, study: str) -> pd.DataFrame:
    """One row for each setting and experiment. Spreads are sample standard deviations."""
    groups = runs_of(summary, study).groupby(["study", "setting", "experiment"], sort=False)
    return groups.agg(
        seeds=("seed", "count"),
        diverged=("diverged", "sum"),
        episodes=("episodes", "first"),
        selection=("selection", "first"),
        accuracy=("accuracy", "mean"),
        spread=("accuracy", "std"),
        last_accuracy=("last_accuracy", "mean"),
        oracle_accuracy=("oracle_accuracy", "mean"),
        oracle_spread=("oracle_accuracy", "std"),
        aligned_accuracy=("aligned_accuracy", "mean"),
        conflicting_accuracy=("conflicting_accuracy", "mean"),
        worst_group_accuracy=("worst_group_accuracy", "mean"),
        worst_group_spread=("worst_group_accuracy", "std"),
        published=("published", "first"),
        published_spread=("published_spread", "first"),
        cpu_seconds=("cpu_seconds", "mean"),
        given=("given", "first"),
        data=("data", "first"),
        scored_on=("scored_on", "first"),
        method=("method", "first"),
        budget=("budget", "first"),
    ).reset_index()


def plus_minus(mean: float | None, spread: float | None = None) -> str:
    if pd.isna(mean):
        return "-"
    return f"{mean:.1f}" if pd.isna(spread) else f"{mean:.1f} ± {spread:.1f}"


def accuracy_text(row: dict[Any, Any]) -> str:
    """The accuracy in a row of `over_seeds`, with its spread and any runs that diverged."""
    if row["diverged"] == row["seeds"]:
        return "diverged"
    text = plus_minus(row["accuracy"], row["spread"])
    return f"{text}, {row['diverged']} diverged" if row["diverged"] else text


def divergence_text(means: pd.DataFrame) -> str:
    """A sentence to append to a legend, if any of the rows of `over_seeds` needs it."""
    return f" {DIVERGED}" if means["diverged"].any() else ""


def oracle_text(study: dict[str, Any]) -> str:
    holdout = study["oracle_holdout"]
    picker = (
        f"{holdout:.0%} of the test images, scored on the rest" if holdout else "the test images"
    )
    return f"the best checkpoint on {picker}"
