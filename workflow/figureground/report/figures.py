"""Which figures a study gets, with their captions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from figureground.data.store import Store
from figureground.data.subsets import spread
from figureground.errors import FiguregroundError
from figureground.report import plots
from figureground.report.comparisons import grid_rows
from figureground.report.means import over_seeds, runs_of
from figureground.report.sheets import headed, sheet, strips
from figureground.report.summary import Summary
from figureground.specs.studies import DEFAULT_SETTING
from figureground.support import files
from figureground.support.jobs import read_record

COLUMNS = 10  # classes on a sheet
#: How a setting is put into words, by the kind of study.
SETTING_FORMS = {"bias": "bias {}%", "domain": "{} held out"}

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
    "stressed": (
        lambda stores: sheet(stores, rows=6),
        "The training images of each class that got the most weight, highest first. They should "
        "have unusual contexts, and not just be hard to read.",
    ),
    "swaps": (
        headed,
        "What the chosen operators do: training images under their class, a donor for each, and "
        "each image in its donor's context.",
    ),
    "attention": (
        headed,
        "Test images, then Grad-CAM of the context reader, which should look at the surround, "
        "and of the classifier, which should look at the object.",
    ),
}


@dataclass(frozen=True)
class Captioned:
    """A figure with its caption, and the name that its files end in."""

    name: str
    figure: Figure
    caption: str

    def save(self, folder: Path, study: str) -> list[Path]:
        paths = [folder / f"{study}-{self.name}.{kind}" for kind in ("png", "pdf")]
        for path in paths:
            # Publishers refuse matplotlib's Type 3 fonts. Type 42 is TrueType.
            with files.atomic(path) as scratch, matplotlib.rc_context({"pdf.fonttype": 42}):
                self.figure.savefig(scratch, dpi=200)
        return paths


def study_figures(summary: Summary, study: str, root: Path) -> Iterator[Captioned]:
    every = runs_of(summary, study).to_dict("records")
    runs = [run for run in summary["runs"] if run["study"] == study and not run["diverged"]]
    if not runs:
        return
    all_records = [read_record(root / run["folder"]) for run in every]
    records = [record for record in all_records if "diverged" not in record["results"]]
    described, means = summary["studies"][study], over_seeds(summary, study)
    kind, diagnosed = described["kind"], described["diagnostics"]
    form = SETTING_FORMS.get(kind, "{}")

    grids = grid_rows(summary, study) or {"": ("", list(means["experiment"]))}
    yield from _accuracies(described, grids, means, every, all_records)
    (_, first_grid), *_ = grids.values()
    # A run that diverged has no curve, and a mean of the others alone would flatter its experiment.
    unstable = {run["experiment"] for run in every if run["diverged"]}
    yield from _curves([name for name in first_grid if name not in unstable], runs, records, form)

    # Each experiment's first seed, in the last setting that was analysed, or else the last.
    shown: dict[str, dict[str, Any]] = {}
    for run, record in zip(runs, records, strict=True):
        if run["setting"] == (diagnosed or runs)[-1]["setting"]:
            shown.setdefault(run["experiment"], record)
    if kind == "template":
        yield _template_sheet(shown, root)
    else:
        yield from _real_sheet(records[-1], form, root)
        shown = {name: record for name, record in shown.items() if name in first_grid}
        yield from _diagnostics(diagnosed, shown, root)
    yield from _analysis_sheets(shown, root)
    if points := described["attack"]:
        caption = "Accuracy on synthetic signs when only their backgrounds are attacked."
        yield Captioned("attack", plots.accuracy_by_budget(pd.DataFrame(points)), caption)


def _accuracies(
    study: dict[str, Any],
    grids: dict[str, tuple[str, list[str]]],
    means: pd.DataFrame,
    runs: list[dict[Any, Any]],
    records: list[dict[str, Any]],
) -> Iterator[Captioned]:
    """One plot for each grid, of the kind that suits the study."""
    kind = study["kind"]
    bars = "Bars, where there are several seeds, span one standard deviation each way."
    sweeps = {grid["name"]: grid.get("sweep") for grid in study["grids"]}
    for number, (name, (title, experiments)) in enumerate(grids.items()):
        rows = means[means["experiment"].isin(experiments)]
        if (key := sweeps.get(name)) and len(points := _swept(runs, records, experiments, key)):
            figure = plots.accuracy_by_value(points, key, SETTING_FORMS.get(kind, "{}"))
            caption = f"Accuracy against {key}"
        elif kind == "bias" and rows["setting"].nunique() > 1:
            figure, caption = plots.accuracy_by_ratio(rows), "Accuracy as the bias grows"
        elif kind == "sets":
            worst = rows.assign(
                accuracy=rows["worst_group_accuracy"], spread=rows["worst_group_spread"]
            )
            figure = plots.accuracy_by_domain(worst, "accuracy in the worst group (%)")
            caption = "The worst group of each set"
        elif kind == "domain":
            figure, caption = plots.accuracy_by_domain(rows), "Accuracy on each held-out domain"
        else:
            figure, caption = plots.accuracy_by_experiment(rows), "Accuracy of each experiment"
        if number == 0:
            yield Captioned("accuracy", figure, f"{caption}. {bars}")
        else:
            yield Captioned(f"accuracy-{name}", figure, f"{caption}: {title}. {bars}")


def _curves(
    experiments: list[str], runs: list[dict[str, Any]], records: list[dict[str, Any]], form: str
) -> Iterator[Captioned]:
    """The learning curves of `experiments`, if any run has more than one snapshot."""
    snapshots = pd.DataFrame(
        {**run, **snapshot}
        for run, record in zip(runs, records, strict=True)
        for snapshot in record["results"]["snapshots"]
        if run["experiment"] in experiments
    )
    if len(snapshots) and snapshots.duplicated(["experiment", "setting", "seed"]).any():
        titles = {s: form.format(s.replace(DEFAULT_SETTING, "")) for s in snapshots["setting"]}
        caption = "Accuracy at each checkpoint, averaged over seeds. It is measured after training."
        yield Captioned("curves", plots.learning_curves(snapshots, titles), caption)


def _swept(
    runs: list[dict[str, Any]], records: list[dict[str, Any]], experiments: list[str], key: str
) -> pd.DataFrame:
    """The runs of `experiments`, each with its method and the value that it had for `key`.

    Settings in which only one value was tried are left out.
    """
    trained = (each["upstream"][each["job"]["inputs"]["train"]]["settings"] for each in records)
    points = pd.DataFrame(
        run | {"method": settings["method"], "value": settings["options"].get(key)}
        for run, settings in zip(runs, trained, strict=True)
        if run["experiment"] in experiments
    )
    return (
        points.groupby("setting").filter(lambda own: own["value"].nunique() > 1)
        if len(points)
        else points
    )


def _stores(root: Path, folders: dict[str, str]) -> dict[str, Store]:
    """Open the stores that still exist, as users may clear the cache and keep their runs."""
    found = {}
    for title, path in folders.items():
        with suppress(FiguregroundError):
            found[title] = Store.open(root / path)
    return found


def _template_sheet(records: dict[str, dict[str, Any]], root: Path) -> Captioned:
    """Templates, test images and training images. `records` holds one run of each experiment."""
    inputs = {name: record["job"]["inputs"] for name, record in records.items()}
    first = next(iter(inputs.values()))
    folders = {"templates": first["templates"], "scored on": first["test"]}
    for name, own in inputs.items():
        if own["templates"] not in folders.values():
            folders[f"templates of {name}"] = own["templates"]
        for examples in sorted((root / own["train"]).glob("**/examples"))[:1]:
            folders[f"trained on: {name}"] = examples.relative_to(root).as_posix()
    blocks = {
        title: store for title, store in _stores(root, folders).items() if store.boxes is None
    }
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


def _diagnostics(
    diagnosed: list[dict[str, Any]], shown: dict[str, dict[str, Any]], root: Path
) -> Iterator[Captioned]:
    points = pd.DataFrame(
        {"experiment": run["experiment"], **point}
        for run in diagnosed
        if run["experiment"] in shown and run["setting"] == diagnosed[-1]["setting"]
        for point in run["reader"]
    )
    if len(points):
        caption = (
            f"Accuracy of the network that should read the context ({diagnosed[-1]['setting']})"
            ". One that reads nothing else does no better than chance where context says nothing."
        )
        yield Captioned("context-reader", plots.reader_accuracy(points), caption)
    for name, record in shown.items():
        if (path := root / record["job"]["folder"] / "embedding.json").is_file():
            places = pd.DataFrame(files.read_document(path, "embedding")["points"])
            caption = f"The context embedding of {name}, by t-SNE. Only contexts should cluster."
            yield Captioned(f"embedding-{name}", plots.embedding(places), caption)


def _real_sheet(record: dict[str, Any], form: str, root: Path) -> Iterator[Captioned]:
    job = record["job"]
    trained, setting = job["inputs"]["train"], form.format(job["names"]["setting"])
    title = "trained on" if setting == DEFAULT_SETTING else f"trained on, {setting}"
    blocks = _stores(root, {title: read_record(root / trained)["job"]["inputs"]["data"]})
    blocks = blocks or _stores(root, {title: f"{trained}/examples"})
    if (train := blocks.get(title)) and (aligned := train.aligned) is not None:
        rare = train.take(np.flatnonzero(~aligned))
        blocks[f"among those, {len(rare):,} of {len(train):,} have an unusual context"] = rare
    blocks |= _stores(root, {"scored on": job["inputs"]["test"]})
    if blocks:
        known = next(iter(blocks.values())).classes
        if len(known) > COLUMNS:
            shown = [known[index] for index in spread(len(known), COLUMNS)]
            blocks = {title: store.only(shown) for title, store in blocks.items()}
        yield Captioned(
            "images", sheet(blocks, rows=4), "Training and test images, one column a class."
        )
