"""Which figures a study gets, with their captions."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from figureground import files
from figureground.data.slices import spread
from figureground.data.store import Store
from figureground.plan.presets import DEFAULT_SETTING
from figureground.report import plots
from figureground.report.sheets import headed, sheet, strips
from figureground.report.summary import Summary
from figureground.report.tables import over_seeds
from figureground.stage import read_record

COLUMNS = 10  # classes on a sheet

#: The pictures that analyses leave in an evaluation's folder, and how to draw and caption them.
ANALYSIS_SHEETS = {
    "misleading": (
        strips,
        "The contexts that sway each experiment's first model most, worst first, over the class "
        "that each pulls it towards. An empty row means that no context stood out.",
    ),
    "saliency-attacked": (
        headed,
        "Three signs under a background attack of growing budget, starting from the previous "
        "image, each over its Grad-CAM. A red frame marks a wrong answer.",
    ),
    "saliency-real": (
        headed,
        "Real images under their class, as the network sees them, then Grad-CAM and guided "
        "Grad-CAM. A red frame marks a wrong answer.",
    ),
}


@dataclass(frozen=True)
class Captioned:
    name: str
    figure: Figure
    caption: str

    def save(self, folder: Path, study: str) -> list[Path]:
        paths = [folder / f"{study}-{self.name}.{kind}" for kind in ("png", "pdf")]
        for path in paths:
            with files.atomic(path) as scratch:
                self.figure.savefig(scratch, dpi=200)
        return paths


def study_figures(summary: Summary, study: str, root: Path) -> Iterator[Captioned]:
    runs = [run for run in summary["runs"] if run["study"] == study]
    records = [read_record(root / run["folder"]) for run in runs]
    means = over_seeds(summary, study)
    is_bias = summary["studies"][study]["kind"] == "bias"

    bars = "Bars, where there are several seeds, span one standard deviation each way."
    if is_bias:
        caption = "Accuracy as the bias grows, from left to right."
        yield Captioned("accuracy", plots.accuracy_by_ratio(means), f"{caption} {bars}")
    else:
        caption = "Accuracy of each experiment."
        yield Captioned("accuracy", plots.accuracy_by_experiment(means), f"{caption} {bars}")

    snapshots = pd.DataFrame(
        {**run, **snapshot}
        for run, record in zip(runs, records, strict=True)
        for snapshot in record["results"]["snapshots"]
    )
    titles = {run["setting"]: run["setting"].replace(DEFAULT_SETTING, "") for run in runs}
    titles = {setting: f"bias {title}%" if is_bias else title for setting, title in titles.items()}
    caption = "Accuracy at each checkpoint, averaged over seeds. It is measured after training."
    yield Captioned("curves", plots.learning_curves(snapshots, titles), caption)

    if is_bias:
        yield _bias_sheet(records, root)
    else:
        shown: dict[str, dict[str, Any]] = {}  # each experiment's first seed in the last setting
        for run, record in zip(runs, records, strict=True):
            if run["setting"] == runs[-1]["setting"]:
                shown.setdefault(run["experiment"], record)
        yield _template_sheet(shown, root)
        yield from _analysis_sheets(shown, root)
    if points := summary["studies"][study]["attack"]:
        caption = "Accuracy on synthetic signs when only their backgrounds are attacked."
        yield Captioned("attack", plots.accuracy_by_budget(pd.DataFrame(points)), caption)


def _stores(root: Path, folders: dict[str, str]) -> dict[str, Store]:
    """Those that still exist: users may clear the cache and keep their runs."""
    return {
        title: Store.open(root / path) for title, path in folders.items() if (root / path).is_dir()
    }


def _trained_on(record: dict[str, Any]) -> str:
    test = record["job"]["inputs"]["test"]
    return next(f for f, job in record["upstream"].items() if job["stage"] == "split" and f != test)


def _template_sheet(records: dict[str, dict[str, Any]], root: Path) -> Captioned:
    """`records` holds one run of each experiment."""
    inputs = {name: record["job"]["inputs"] for name, record in records.items()}
    first = next(iter(inputs.values()))
    folders = {"templates": first["templates"], "scored on": first["test"]}
    for name, own in inputs.items():
        if own["templates"] not in folders.values():
            folders[f"templates of {name}"] = own["templates"]
        (examples, *_) = sorted((root / own["train"]).glob("**/examples"))
        folders[f"trained on: {name}"] = examples.relative_to(root).as_posix()
    blocks = _stores(root, folders)
    known = list(blocks.values())[-1].classes
    classes = [known[index] for index in spread(len(known), COLUMNS)]
    caption = (
        "The templates, the real images that the classifier is scored on, and images from each "
        "experiment's training. Where contexts are earlier images, another class shows behind."
    )
    blocks = {title: store.only(classes) for title, store in blocks.items()}
    return Captioned("images", sheet(blocks), caption)


def _analysis_sheets(records: dict[str, dict[str, Any]], root: Path) -> Iterator[Captioned]:
    for name, (draw, caption) in ANALYSIS_SHEETS.items():
        folders = {key: f"{record['job']['folder']}/{name}" for key, record in records.items()}
        if stores := _stores(root, folders):
            yield Captioned(name, draw(stores), caption)


def _bias_sheet(records: list[dict[str, Any]], root: Path) -> Captioned:
    job = records[-1]["job"]
    title = f"trained on, at bias {job['names']['setting']}%"
    blocks = _stores(root, {title: _trained_on(records[-1])})
    if train := blocks.get(title):
        rare = train.take(np.flatnonzero(train.contexts != train.labels))
        blocks[f"among those, {len(rare):,} of {len(train):,} have an unusual context"] = rare
    else:
        blocks = _stores(root, {title: f"{job['inputs']['train']}/examples"})
    blocks |= _stores(root, {"scored on": job["inputs"]["test"]})
    caption = "Training and test images, one column a class. No method is told which are unusual."
    return Captioned("images", sheet(blocks, rows=4), caption)
