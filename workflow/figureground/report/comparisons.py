"""The tables that set the methods of a bias or domain study side by side."""

import json
from dataclasses import replace
from typing import Any

import pandas as pd
from scipy import stats

from figureground.report import budgets
from figureground.report.means import (
    SELECTIONS,
    accuracy_text,
    analysed,
    divergence_text,
    oracle_text,
    over_seeds,
    plus_minus,
    runs_of,
)
from figureground.report.summary import Summary
from figureground.report.table import Table
from figureground.specs.settings import CONTROL

FEWEST_SEEDS = 3
WORST_GROUP = (
    "Each cell has the per cent correct in the worst group, of one class in one context, as the "
    "mean ± sample standard deviation over seeds."
)


def grid_rows(summary: Summary, name: str) -> dict[str, tuple[str, list[str]]]:
    """Each grid's title and finished experiments.

    The first grid also takes those that no grid lists. A grid that would only repeat the rows of
    earlier ones is left out.
    """
    study = summary["studies"][name]
    finished = list(study["experiments"])
    placed = {experiment for grid in study["grids"] for experiment in grid["experiments"]}
    found: dict[str, tuple[str, list[str]]] = {}
    for number, grid in enumerate(study["grids"]):
        rows = [experiment for experiment in grid["experiments"] if experiment in finished]
        if number == 0:
            rows += [experiment for experiment in finished if experiment not in placed]
        if set(rows) - {e for _, earlier in found.values() for e in earlier}:
            found[grid["name"]] = grid["title"], rows
    return found


def grids(summary: Summary, name: str) -> dict[str, Table]:
    """A study's grids: tables with a row for each experiment and a column for each setting."""
    study, means = summary["studies"][name], over_seeds(summary, name)
    described = {grid["name"]: grid for grid in study["grids"]}
    tables: dict[str, Table] = {}
    for key, (title, experiments) in grid_rows(summary, name).items():
        shown = pd.concat(means[means["experiment"] == each] for each in experiments)
        # The settings of the rows that this grid adds, in the study's order.
        earlier = {row[0] for table in tables.values() for row in table.rows}
        own = set(shown[~shown["experiment"].isin(earlier)]["setting"])
        settings = [s for s in dict.fromkeys(means["setting"]) if s in own]
        meanings = _meanings(study)
        if described[key].get("measure") == "worst_group_accuracy":
            meanings = {"accuracy": WORST_GROUP}
            shown = shown.assign(
                accuracy=shown["worst_group_accuracy"],
                spread=shown["worst_group_spread"],
                oracle_accuracy=None,
            )
        note = described[key].get("note") or study["note"]
        empty = Table(f"{study['title']}: {title}", note, {}, [])
        tables[key] = _grid(empty, study["kind"], shown, settings, meanings)
    return tables


def _meanings(study: dict[str, Any]) -> dict[str, str]:
    """What each of the figures in a cell of a grid is."""
    meanings = {
        "accuracy": f"Each cell has the per cent correct at {SELECTIONS[study['selection']]}, as "
        "the mean ± sample standard deviation over seeds; test images have no say in that choice.",
        "oracle": f"the oracle, {oracle_text(study)}",
    }
    if study["citation"]:
        meanings["published"] = f"the figure of {study['citation']}, at the full size"
    return meanings


def _grid(
    empty: Table, kind: str, means: pd.DataFrame, settings: list[str], meanings: dict[str, str]
) -> Table:
    """Fill a grid. Its `parts` have one figure a cell, where it has up to three."""
    with_mean = kind == "domain" and len(settings) > 1
    columns = [f"{setting}% bias" if kind == "bias" else setting for setting in settings]
    if with_mean:
        columns.append("Mean")
    budget, same_budget, differences = budgets.column(means)
    last = {"Seeds": "", **budget, "Given": "what the method had beyond class labels."}

    def filled(figures: pd.DataFrame, meaning: str) -> Table:
        rows = []
        for experiment, own in figures.groupby("experiment", sort=False):
            row = grid_row(own, settings, with_mean)
            if differences:
                pairs = zip(means["experiment"], differences, strict=True)
                row.insert(-1, " or ".join(dict.fromkeys(d for e, d in pairs if e == experiment)))
            rows.append(row)
        first = f"{meaning}{divergence_text(figures)} {same_budget}".strip()
        legend = {"Experiment": first} | dict.fromkeys(columns, "") | last
        return replace(empty, legend=legend, rows=rows, ranked=tuple(columns))

    alone = means.assign(oracle_accuracy=None, published=None)
    parts, whole = {"": filled(alone, meanings["accuracy"])}, meanings["accuracy"]
    for key, brackets, mean, spread in (
        ("oracle", "square brackets", "oracle_accuracy", "oracle_spread"),
        ("published", "round ones", "published", "published_spread"),
    ):
        if key in meanings:
            whole += f" In {brackets} is {meanings[key]}."
        if key in meanings and means[mean].notna().any():
            figures = alone.assign(accuracy=means[mean], spread=means[spread], diverged=0)
            part = filled(figures[means[mean].notna()], "")
            legend = {"Experiment": f"Each cell has {meanings[key]}."} | dict.fromkeys(columns, "")
            rows = [row[: len(legend)] for row in part.rows]
            title = f"{empty.title}, {key}"
            parts[key] = replace(part, title=title, note="", legend=legend, rows=rows)
    return replace(filled(means, whole), parts=parts)


def grid_row(means: pd.DataFrame, settings: list[str], with_mean: bool) -> list[str]:
    found = {row["setting"]: row for row in means.to_dict("records")}
    cells = [_cell(accuracy_text(found[s]), found[s]) if s in found else "-" for s in settings]
    if with_mean:
        figures = means.set_index("setting").reindex(settings)
        mean = (
            figures[["accuracy", "oracle_accuracy", "published"]].astype(float).mean(skipna=False)
        )
        cells.append(_cell(plus_minus(mean["accuracy"]), mean))
    seeds = " to ".join(map(str, dict.fromkeys([means["seeds"].min(), means["seeds"].max()])))
    return [means["experiment"].iloc[0], *cells, seeds, means["given"].iloc[0]]


def _cell(text: str, row: Any) -> str:
    """Follow `text` with the [oracle] and the (published) figure, where `row` has them."""
    if pd.notna(row["oracle_accuracy"]) and text != "diverged":
        text += f" [{row['oracle_accuracy']:.1f}]"
    if pd.notna(row["published"]):
        text += f" ({row['published']:.1f})"
    return text


def paired_difference(differences: "pd.Series[float]") -> str:
    """The mean of each seed's difference, with Student's 95% interval. NaNs are left out."""
    gains = differences.dropna()
    if gains.empty:
        return "-"
    if len(gains) < FEWEST_SEEDS:
        return f"{gains.mean():+.1f} (too few seeds)"
    margin = stats.t.ppf(0.975, len(gains) - 1) * gains.std() / len(gains) ** 0.5
    return f"{gains.mean():+.1f} ({gains.mean() - margin:+.1f} to {gains.mean() + margin:+.1f})"


def groups_table(summary: Summary, name: str) -> Table:
    runs = runs_of(summary, name).groupby(["setting", "experiment"])
    by_seed = {cell: rows.set_index("seed")["accuracy"] for cell, rows in runs}
    own = [run for run in summary["runs"] if run["study"] == name]
    controls = {run["experiment"]: run.get("control", CONTROL) for run in own}
    legend = {
        "Setting": "",
        "Experiment": "",
        "Aligned": "per cent correct where the context is the class's usual one.",
        "Conflicting": "the same where it is another.",
        "Worst group": "the lowest of any class in any one context, or of any class if contexts "
        "have no labels.",
        f"Against {CONTROL}": "the difference in accuracy on the same backbone, paired by seed, "
        f"with its 95% interval from {FEWEST_SEEDS} seeds or more.",
    }
    rows = []
    for row in over_seeds(summary, name).to_dict("records"):
        cell = row["setting"], row["experiment"]
        control = row["setting"], controls[row["experiment"]]
        is_paired = control in by_seed and cell != control
        figures = (row[f"{kind}_accuracy"] for kind in ("aligned", "conflicting", "worst_group"))
        gain = paired_difference(by_seed[cell] - by_seed[control]) if is_paired else "-"
        rows.append([*cell, *map(plus_minus, figures), gain])
    title = f"{summary['studies'][name]['title']}: by group, and against {CONTROL}"
    return Table(
        title, "Means over seeds.", legend, rows, ("Conflicting", "Worst group"), "Setting"
    ).filled()


def auc_table(summary: Summary, name: str) -> Table:
    study = summary["studies"][name]
    runs = analysed(summary, name, "auc", auc=0)
    settings = list(dict.fromkeys(runs["setting"]))
    rows = []
    for experiment, own in runs.groupby("experiment", sort=False):
        seeds = (own["auc"][own["setting"] == setting] for setting in settings)
        rows.append([str(experiment), *(plus_minus(each.mean(), each.std()) for each in seeds)])
    meaning = "Each cell has the area under the ROC curve in per cent, for sets of two classes."
    legend = {"Experiment": meaning} | dict.fromkeys(settings, "")
    return Table(f"{study['title']}: AUC", "", legend, rows, tuple(settings))


def diagnostics_table(summary: Summary, name: str) -> Table:
    study = summary["studies"][name]
    legend = {
        "Setting": "",
        "Experiment": "",
        "Reader, train": "per cent of classes that the context reader gets right at the end.",
        "Reader, test": "the same on test images. Above chance, it has learned some of the object.",
        "Precision": "per cent of unusual contexts among the highest weights, taking as many as "
        "there are unusual images.",
        "AUROC": "of the weights as a detector of those images.",
        "Context probe": "per cent of contexts that a linear classifier reads from the embedding.",
        "Class probe": "the same for classes.",
    }
    keys = ["train", "test", "precision", "auroc", "context_probe", "class_probe"]
    runs = pd.DataFrame(run | run["reader"][-1] for run in study["diagnostics"])
    groups = runs.reindex(columns=["setting", "experiment", *keys]).groupby(
        ["setting", "experiment"], sort=False
    )
    rows = []
    for names, seeds in groups:
        means = seeds[keys].astype(float).mean()
        cells = {key: plus_minus(mean) for key, mean in means.items()}
        cells["auroc"] = f"{means['auroc']:.3f}" if pd.notna(means["auroc"]) else "-"
        rows.append([*map(str, names), *cells.values()])
    note = "A weight is an image's mean over the training. Accuracies are of up to 2,000 images."
    return Table(f"{study['title']}: what was taken for the context", note, legend, rows).filled()


def search_table(summary: Summary, name: str) -> Table:
    study = summary["studies"][name]
    legend = {
        "Setting": "",
        "Experiment": "",
        "Seed": "",
        "Changes": "to the experiment's own settings.",
        "Validation": "per cent correct on held-out images, which alone choose.",
        "Chosen": "",
    }
    rows = [
        [
            *(str(trial[key]) for key in ("setting", "experiment", "seed")),
            json.dumps(trial["changes"]) if trial["changes"] else "none",
            "diverged" if trial["validation"] is None else f"{trial['validation']:.1f}",
            "yes" if trial["chosen"] else "",
        ]
        for trial in study["search"]
    ]
    return Table(f"{study['title']}: search", "Only a chosen trial is tested.", legend, rows)
