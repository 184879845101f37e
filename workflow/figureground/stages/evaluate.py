"""Score a run's snapshots, and keep the selected model with its predictions and analyses."""

from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
import torch

from figureground.data.store import Store
from figureground.evaluation.analyses.subject import Subject, Weighted, weighted
from figureground.evaluation.scores import breakdown, oracle, predict, write_predictions
from figureground.model.classifier import Classifier
from figureground.model.frozen import Frozen
from figureground.specs.stage import RUN, Stage
from figureground.support import registry
from figureground.support.intervals import percent
from figureground.support.jobs import JobContext, read_record
from figureground.training import devices
from figureground.training.jobs import model_folders, snapshot_folder
from figureground.training.selection import Choice, chosen


class Settings(TypedDict):
    selection: str
    oracle_holdout: float
    analyses: list[str]
    #: What each further trial of a search changes.
    trials: NotRequired[dict[str, dict[str, Any]]]


STAGE = Stage(
    RUN + "{run}/evaluation-{key}",
    Settings,
    inputs=(
        "train*",
        "trial*",
        "select",
        "test",
        "templates",
        "backbone",
        "features",
    ),
    outputs=("predictions.csv",),
    follows=("train", "select"),
    threads="configured",
    gpu=True,
)


def run(job: JobContext[Settings]) -> None:
    inputs, changes = job.inputs, job.settings.get("trials", {})
    trials = ["train", *changes]
    with devices.acquire(job.device, job.threads) as device:
        choices = chosen(inputs, trials, job.settings["selection"])
        if choices:
            _score(job, choices[0], device)
        else:
            job.results["diverged"] = read_record(inputs["train"])["results"]["diverged"]
        job.machine |= devices.describe(device)
    if changes:
        scores = {choice.trial: choice.validation_accuracy for choice in choices}
        job.results["trials"] = [
            {"trial": name, "changes": changes.get(name, {}), "validation": scores.get(name)}
            for name in trials
        ]


def _score(job: JobContext, choice: Choice, device: torch.device) -> None:
    """The first that opens a test image."""
    trial, snapshots = job.inputs[choice.trial], choice.snapshots
    settings, test = read_record(trial)["job"]["settings"], Store.open(job.inputs["test"])

    def models(snapshot: int) -> list[Classifier]:
        step, folders = snapshots[snapshot]["step"], model_folders(trial, settings)
        return [Classifier.load(snapshot_folder(folder, step), device) for folder in folders]

    selected = models(choice.index)
    for model, folder in zip(selected, model_folders(job.folder, settings), strict=True):
        _deliver(job, model, test, folder / "model")
    if names := job.settings["analyses"]:
        subject: Subject | Weighted
        if "templates" in job.inputs:
            subject = Subject(selected, Store.open(job.inputs["templates"]), test, job.folder)
        else:
            subject = weighted(job.root, trial, selected[0], test, job.folder)
        job.results |= {name: registry.load("analyses", name)(subject) for name in names}
    if audition := job.inputs.get(f"{choice.trial}-audition"):
        job.results["audition"] = read_record(audition)["results"]
        if (audition / "swaps").is_dir():
            Store.open(audition / "swaps").save(job.folder / "swaps")
    if fallback := job.inputs.get(f"{choice.trial}-fallback"):
        job.results["fallback"] = read_record(fallback)["results"]
    if test.boxes is not None:
        found = job.results["scenes"]
        job.results |= {"accuracy": found["map"], "step": choice.step, "test_images": len(test)}
        job.results["snapshots"] = [snapshots[choice.index] | {"accuracy": found["map"]}]
        return
    predicted = [predict(models(index), test) for index in range(len(snapshots))]
    write_predictions(job.folder / "predictions.csv", predicted[choice.index])

    correct = np.stack([table["label"] == table["prediction"] for table in predicted])
    best, oracle_accuracy = oracle(correct, job.settings["oracle_holdout"])
    job.results |= {
        **breakdown(predicted[choice.index]),
        "trial": choice.trial,
        "step": choice.step,
        "validation_accuracy": choice.validation_accuracy,
        "oracle_accuracy": oracle_accuracy,
        "oracle_step": snapshots[best]["step"],
        "test_images": correct.shape[1],
        "snapshots": [
            row | {"accuracy": percent(hits)} for row, hits in zip(snapshots, correct, strict=True)
        ],
    }


def _deliver(job: JobContext, model: Classifier, test: Store, folder: Path) -> None:
    """It reads a photograph as the test images were read."""
    model.crop = test.crop or model.crop
    if "backbone" in job.inputs:
        model.frozen = Frozen.of(job.inputs["features"], job.inputs["backbone"])
    if model.framing and test.boxes is None and (side := test.images.shape[-1]) != model.side:
        model.cropped_side = side
    model.save(folder, linked=True)
