"""The tables of one study: its results over seeds, prior work, and each analysis."""

import pandas as pd

from figureground.report import budgets
from figureground.report.means import (
    SELECTIONS,
    accuracy_text,
    analysed,
    divergence_text,
    oracle_text,
    over_seeds,
    plus_minus,
)
from figureground.report.summary import Summary
from figureground.report.table import Table
from figureground.specs.studies import DEFAULT_SETTING

#: The experiments that stand beside prior work, and whose method each is.
HEADLINE = {"full": "our run of their method"} | dict.fromkeys(
    ("tuned", "tuned-fonts", "tuned-long"), "ours"
)


def study_table(summary: Summary, name: str, brief: bool = False) -> Table:
    """A row for each setting and experiment. `brief` leaves out its costs and what it had."""
    study, means = summary["studies"][name], over_seeds(summary, name)
    oracle = f"the same for {oracle_text(study)}. It is optimistic"
    if study["kind"] not in ("images", "sets"):
        oracle += "; the published checkpoints were also chosen on test images"
    budget, same_budget, differences = budgets.column(means)
    legend = {
        "Bias": "per cent of training images that have the usual context of their class.",
        "Held out": "the domain that is scored, and never trained on.",
        "Set": "",
        "Task": "how many classes an episode has.",
        "Experiment": same_budget,
        "Accuracy": f"per cent correct at {SELECTIONS[study['selection']]}; test images have no "
        f"say in that choice. Mean ± sample standard deviation over seeds.{divergence_text(means)}",
        "Oracle": f"{oracle}.",
        "Published": f"from {study['citation']}, at the full size." if study["citation"] else "",
        "Seeds": "",
        "Episodes": "random tasks in one run, each learned by a fresh model.",
        "CPU s": "CPU time of one run, with the stages that it builds on.",
        **budget,
        "Given": "what the method had beyond class labels.",
    }
    rows = [
        {
            "Bias": row["setting"],
            "Held out": row["setting"],
            "Set": row["setting"],
            "Task": row["setting"],
            "Episodes": str(row["episodes"]),
            "Experiment": row["experiment"],
            "Accuracy": accuracy_text(row),
            "Oracle": plus_minus(row["oracle_accuracy"], row["oracle_spread"])
            if row["diverged"] < row["seeds"]
            else "-",
            "Published": plus_minus(row["published"], row["published_spread"]),
            "Seeds": str(row["seeds"]),
            "CPU s": f"{row['cpu_seconds']:.0f}",
            "Budget": differences[number] if differences else "",
            "Given": row["given"],
        }
        for number, row in enumerate(means.to_dict("records"))
    ]
    has_episodes = any(row["Episodes"] != "0" for row in rows)
    is_shown = {
        "Bias": study["kind"] == "bias",
        "Held out": study["kind"] == "domain",
        "Set": study["kind"] == "sets",
        "Published": study["kind"] not in ("images", "sets"),
        "Task": has_episodes,
        "Episodes": has_episodes,
        "CPU s": not brief,
        "Budget": not brief,
        "Given": not brief,
    }
    legend = {column: text for column, text in legend.items() if is_shown.get(column, True)}
    cells = [[row[column] for column in legend] for row in rows]
    setting = next(
        (column for column in ("Bias", "Held out", "Set", "Task") if column in legend), ""
    )
    return Table(study["title"], study["note"], legend, cells, ("Accuracy",), setting)


def prior_work_table(summary: Summary, name: str) -> Table:
    study, means = summary["studies"][name], over_seeds(summary, name)
    ours = [
        {**row, "method": f"{row['experiment']} ({HEADLINE[row['experiment']]})"}
        for row in means.dropna(subset="accuracy").to_dict("records")
        if row["experiment"] in HEADLINE
    ]
    rows = sorted([*study["prior_work"], *ours], key=lambda row: (row["setting"], -row["accuracy"]))
    note = (
        f"The rows that we did not run are as quoted by {study['citation']}. Those methods learn "
        "from real images, of the same data set or of another, and the ones we ran from none. "
        f"{study['prior_work_note']} {study['note']}"
    )
    cells = [
        [
            row["setting"],
            row["method"],
            f"{row['accuracy']:.1f}" if row in ours else str(row["accuracy"]),
        ]
        for row in rows
    ]
    legend = {"Task": "", "Method": "", "Accuracy": ""}
    return _without_default(Table(f"{study['title']}: beside prior work", note, legend, cells))


def theory_table(summary: Summary, name: str) -> Table:
    study = summary["studies"][name]
    legend = {
        "Task": "",
        "Experiment": "",
        "Object error": "how far an object's mean classification over contexts is from its label.",
        "Alpha": "the largest object error.",
        "K": "the mean context bias: how much the answer depends on the context.",
        "Lower": "K / 2, which the risk never falls below.",
        "Risk": "the hinge loss, twice the error rate.",
        "Upper": "K / (2 - alpha), which the risk never exceeds. It is void for a class whose "
        "alpha is 1 or more: some object is then wrong in at least half of the contexts.",
    }
    cells = []
    for names, runs in pd.DataFrame(study["theory"]).groupby(["setting", "experiment"], sort=False):
        error, k, lower, risk = (
            f"{runs[c].mean():.4f}" for c in ("object_error", "k", "lower", "risk")
        )
        void = runs["void_classes"].sum()
        upper = (
            f"void for {void} of {runs['classes'].sum()}" if void else f"{runs['upper'].mean():.4f}"
        )
        cells.append([*map(str, names), error, f"{runs['alpha'].max():.2f}", k, lower, risk, upper])
    note = (
        "Mild poses of the templates, each seen in 30 contexts: noise, blotches and other "
        "templates. "
        "Each class is taken against the rest, and figures are means over classes and models. "
        "No real image is involved."
    )
    return _without_default(Table(f"{study['title']}: context bias", note, legend, cells))


def attack_table(summary: Summary, name: str) -> Table:
    study = summary["studies"][name]
    points = pd.DataFrame(study["attack"])
    means = points.pivot_table("accuracy", ["experiment", "start"], "budget", sort=False)
    legend = {
        "Experiment": "",
        "Start": "the background before the attack: noise, or the attacked image of another sign.",
        **{str(budget): "" for budget in means.columns},
    }
    cells = [
        [*names, *(f"{accuracy:.0f}" for accuracy in row)]
        for names, row in zip(means.index, means.to_numpy(), strict=True)
    ]
    note = (
        f"Per cent correct on {points['images'].iloc[0]} synthetic signs, when gradient ascent may "
        "move each pixel of the background by the column's budget, of 255. The sign is left alone."
    )
    return Table(f"{study['title']}: background attack", note, legend, cells)


def _without_default(table: Table) -> Table:
    """Drop the first column if the study has no settings."""
    if any(row[0] != DEFAULT_SETTING for row in table.rows):
        return table
    legend = dict(list(table.legend.items())[1:])
    return Table(table.title, table.note, legend, [row[1:] for row in table.rows])


def _by_experiment(runs: pd.DataFrame, keys: list[str]) -> dict[str, list[str]]:
    """Each experiment's row: its name, the mean and spread of each key, and its seeds."""
    return {
        str(name): [
            str(name),
            *(plus_minus(own[k].mean(), own[k].std()) for k in keys),
            str(len(own)),
        ]
        for name, own in runs.groupby("experiment", sort=False)
    }


def scenes_table(summary: Summary, name: str) -> Table:
    study = summary["studies"][name]
    shares = ["ap", "map", "map_50_95", "precision", "recall"]
    runs, first = analysed(summary, name, "scenes", **dict.fromkeys(shares, 0)), study["scenes"][0]
    legend = {
        "Experiment": "",
        "AP": "average precision in per cent at an IoU of 0.5, with all classes taken as one.",
        "mAP": "its mean over the classes that the scenes show.",
        "mAP 50-95": "the mean of that over IoUs from 0.5 to 0.95.",
        "Precision": "of the boxes that `detect` reports by default, with the right class.",
        "Recall": "",
        "Seeds": "",
        "s a scene": "the median time to search one decoded scene.",
    }
    seconds = runs.groupby("experiment")["seconds"].mean()
    rows = _by_experiment(runs, shares)
    note = f"On {first['objects']:,} objects in {first['images']:,} scenes."
    cells = [[*row, f"{seconds[key]:.2f}"] for key, row in rows.items()]
    return Table(f"{study['title']}: detection", note, legend, cells)


def rejection_table(summary: Summary, name: str) -> Table:
    study = summary["studies"][name]
    legend = {
        "Experiment": "",
        "False accepts": "per cent of the other classes' images above the confidence that 95% of "
        "the learned classes' images reach.",
        "AUROC": "of the confidence, between the two kinds of image.",
    }
    keys = ["false_accepts", "auroc"]
    if any("known_accepted" in run for run in study["rejection"]):
        keys += ["known_accepted", "unknown_accepted"]
        legend["Known accepted"] = "per cent at the model's own threshold, which no photo set."
        legend["Unknown accepted"] = ""
    legend["Seeds"] = ""
    note = "Each model learns a share of the classes, drawn by its seed, and is shown all."
    worst = {"false_accepts": 100, "auroc": 0, "known_accepted": 0, "unknown_accepted": 100}
    rows = _by_experiment(analysed(summary, name, "rejection", **worst), keys)
    return Table(f"{study['title']}: none of these", note, legend, list(rows.values()))
