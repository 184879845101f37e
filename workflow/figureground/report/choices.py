"""The tables of what was chosen without context labels: operators, and checkpoints."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from figureground.report.means import over_seeds, plus_minus
from figureground.report.summary import Summary
from figureground.report.table import Table

#: A smaller gap between the last checkpoint and the oracle is noise, in points.
SMALLEST_GAP = 1
CANDIDATES = {
    "Candidate": "",
    "Moved": "per cent of swapped images that the probe puts in the donor's context.",
    "Kept": "their correlation with the originals, in per cent. These two earn a trial.",
    "Rare": "per cent correct, after a short training, on held-out images in rare contexts.",
    "Usual": "the same in usual ones.",
    "Score": "the two weighted as in unbiased data. A tie goes to the earlier operators.",
    "Chosen": "",
}
#: What some probes see, as the subject of a sentence.
PROBED = {"colour": "the colour", "surround": "the image's edge", "texture": "the texture"}


def named(candidate: Mapping[str, Any]) -> str:
    """A candidate of the operator search, in words."""
    fallback = "logit adjustment alone" if candidate["adjust"] else "ordinary training"
    return " + ".join(candidate["operators"]) or fallback


def candidate_rows(search: Mapping[str, Any]) -> list[list[str]]:
    """A row under `CANDIDATES` for each candidate of one operator search."""
    return [
        [
            named(each),
            *(plus_minus(each.get(key)) for key in ("moved", "kept", "rare", "usual", "score")),
            "yes" if named(each) == named(search["chosen"]) else "",
        ]
        for each in search["candidates"] or [search["chosen"]]
    ]


def found_and_removed(summary: Summary, name: str) -> str:
    """Sentences on the run that gained most by removing a shortcut that it found itself, if any."""
    runs = {
        (run["setting"], run["experiment"], run["seed"]): run
        for run in summary["runs"]
        if run["study"] == name and not run["diverged"]
    }
    best, text = 0, ""
    for search in summary["studies"][name]["auditions"]:
        own = runs.get((search["setting"], search["experiment"], search["seed"]))
        control = own and runs.get((own["setting"], own["control"], own["seed"]))
        if not (own and control and search["probe"]["verdict"] == "yes") or search["ordinary"]:
            continue
        if (gain := own["accuracy"] - control["accuracy"]) > best:
            probe, best = search["probe"], gain
            seen = PROBED.get(probe["probe"], "the context")
            text = (
                "A shortcut was found and removed, without labels for it. In the setting "
                f"{own['setting']}, {seen} alone gives the class of {probe['accuracy']:.0%} of the "
                f"training images. Ordinary training then gets {control['accuracy']:.1f}% of the "
                f"test images right, and {own['experiment']} gets {own['accuracy']:.1f}%."
            )
    return text


def trials_table(summary: Summary, name: str) -> Table:
    study = summary["studies"][name]
    firsts = {(run["setting"], run["experiment"]): run for run in study["auditions"][::-1]}
    rows = [[*cell, *row] for cell, run in reversed(firsts.items()) for row in candidate_rows(run)]
    legend = {"Setting": "", "Experiment": "", **CANDIDATES}
    return Table(f"{study['title']}: trials of operators", "Of the first seed.", legend, rows)


def operators_table(summary: Summary, name: str) -> Table:
    study = summary["studies"][name]
    legend = {
        "Setting": "",
        "Experiment": "",
        "Probe": "the description that predicts the class best, and its per cent correct.",
        "Rare images": "the held-out training images that judge the trials.",
        "Chosen": "with the number of seeds that chose it.",
    }
    rows = []
    for cell, runs in pd.DataFrame(study["auditions"]).groupby(
        ["setting", "experiment"], sort=False
    ):
        probes = pd.DataFrame(list(runs["probe"]))
        found = f"{'/'.join(probes['probe'].unique())}, {100 * probes['accuracy'].mean():.1f}"
        chosen = (f"{plan} ({n})" for plan, n in Counter(map(named, runs["chosen"])).most_common())
        rows.append(
            [*map(str, cell), found, f"{runs['rare_images'].mean():.0f}", "; ".join(chosen)]
        )
    return Table(f"{study['title']}: what context-swap chose", "", legend, rows)


def recovery_table(summary: Summary, name: str) -> Table:
    legend = {
        "Setting": "",
        "Experiment": "",
        "Last": "per cent correct at the last checkpoint.",
        "Selected": "the same at the one that rare inferred contexts pick.",
        "Oracle": "the same at the one that test images pick.",
        "Recovered": f"the share of the gap between last and oracle, if that is {SMALLEST_GAP} "
        "point or more.",
    }
    rows = []
    for row in over_seeds(summary, name).to_dict("records"):
        last, selected, oracle = (row[f"{kind}accuracy"] for kind in ("last_", "", "oracle_"))
        gap = oracle - last
        share = f"{(selected - last) / gap:.0%}" if gap >= SMALLEST_GAP else "-"
        figures = map(plus_minus, (last, selected, oracle))
        rows.append([row["setting"], row["experiment"], *figures, share])
    title = f"{summary['studies'][name]['title']}: last, selected and best checkpoint"
    return Table(title, "Means over seeds.", legend, rows)


def fallbacks_table(summary: Summary, name: str) -> Table:
    study = summary["studies"][name]
    legend = {
        "Setting": "",
        "Experiment": "",
        "Shortcut": "the audit's verdict on the training images.",
        "Form": "how much of the method was used, with the number of seeds.",
    }
    rows = []
    for cell, runs in pd.DataFrame(study["fallbacks"]).groupby(
        ["setting", "experiment"], sort=False
    ):
        counted = (Counter(runs[key]).most_common() for key in ("verdict", "form"))
        rows.append([*map(str, cell), *("; ".join(f"{v} ({n})" for v, n in c) for c in counted)])
    return Table(f"{study['title']}: how far figure-ground went", "", legend, rows)
