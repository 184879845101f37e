"""Score a run's snapshots, and keep the selected model with its predictions and analyses."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd
import torch

from figureground.data.store import Store, write_array
from figureground.evaluation.analyses.subject import Subject, Weighted, weighted
from figureground.evaluation.scores import breakdown, oracle, predict, write_predictions
from figureground.evaluation.shipping import Calibrated, calibrate
from figureground.model.box_proposer import BoxProposer
from figureground.model.classifier import Classifier
from figureground.model.frozen import Frozen
from figureground.specs.stage import RUN, Stage
from figureground.support import registry
from figureground.support.intervals import percent
from figureground.support.jobs import JobContext, read_record
from figureground.training import devices
from figureground.training.jobs import model_folders, snapshot_folder, snapshot_folders
from figureground.training.selection import Choice, chosen


class Calibration(TypedDict):
    #: Whether the model gets a threshold for "none of these".
    reject: bool
    #: Whether it was trained on the test images too, which are then scored by cross-validation.
    trained_on_test: bool
    #: Whether the test images must not calibrate it.
    held_out: NotRequired[bool]


class Settings(TypedDict):
    selection: str
    oracle_holdout: float
    analyses: list[str]
    #: What each further trial of a search changes.
    trials: NotRequired[dict[str, dict[str, Any]]]
    calibration: NotRequired[Calibration]
    #: Whether the saved model holds its encoder's weights, and not a link to them.
    standalone: NotRequired[bool]


STAGE = Stage(
    RUN + "{run}/evaluation-{key}",
    Settings,
    inputs=(
        *("train*", "trial*", "select", "refit", "backbone", "features", "proposer"),
        *("test", "validation", "unknown", "templates", "backgrounds", "captions"),
    ),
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
            _evaluate(job, choices[0], device)
        else:
            job.results["diverged"] = read_record(inputs["train"])["results"]["diverged"]
        job.machine |= devices.describe(device)
    if changes:
        scores = {choice.trial: choice.validation_accuracy for choice in choices}
        job.results["trials"] = [
            {"trial": name, "changes": changes.get(name, {}), "validation": scores.get(name)}
            for name in trials
        ]


def _evaluate(job: JobContext[Settings], choice: Choice, device: torch.device) -> None:
    """Everything after the choice of a checkpoint. No test image is opened before it."""
    trial, snapshots = job.inputs[choice.trial], choice.snapshots
    training = read_record(trial)["job"]["settings"]

    def models(snapshot: int) -> list[Classifier]:
        step, folders = snapshots[snapshot]["step"], model_folders(trial, training)
        return [Classifier.load(snapshot_folder(folder, step), device) for folder in folders]

    selected, probabilities = models(choice.index), None
    test = Store.open(job.inputs["test"]) if "test" in job.inputs else None
    scored = test
    if proposer := job.inputs.get("proposer"):
        selected[0].proposer = BoxProposer.open(proposer).to(device)
    if calibration := job.settings.get("calibration"):
        calibrated = calibrate(selected[0], job.inputs, training, **calibration, device=device)
        _keep_answers(job, selected[0], calibrated, is_synthetic=test is None)
        scored, probabilities = calibrated.scored, calibrated.probabilities
        if calibration.get("held_out"):  # those include the images of classes that it lacks
            probabilities = None
    for model, folder in zip(selected, model_folders(job.folder, training), strict=True):
        _save(job, model, test, folder / "model")
    _keep_choices(job, choice.trial)
    if not scored:
        return

    if names := job.settings["analyses"]:
        subject: Subject | Weighted
        if proposer and scored.boxes is not None:  # so far it is a head without its encoder
            selected = [Classifier.load(job.folder / "model", device)]
        if "templates" in job.inputs:
            subject = Subject(selected, Store.open(job.inputs["templates"]), scored, job.folder)
        else:
            subject = weighted(job.root, trial, selected[0], scored, job.folder)
        job.results |= {name: registry.load("analyses", name)(subject) for name in names}
    if scored.boxes is not None:
        found = job.results["scenes"]
        job.results |= {"accuracy": found["map"], "step": choice.step, "test_images": len(scored)}
        job.results["snapshots"] = [snapshots[choice.index] | {"accuracy": found["map"]}]
        return
    predicted = [
        predict(models(index), scored, probabilities if index == choice.index else None)
        for index in range(len(snapshots))
    ]
    write_predictions(job.folder / "predictions.csv", predicted[choice.index])
    job.results |= _figures(predicted, choice, job.settings["oracle_holdout"])


def _figures(predicted: Sequence[pd.DataFrame], choice: Choice, holdout: float) -> dict[str, Any]:
    """The accuracies of the chosen snapshot, of the oracle's, and of each."""
    correct = np.stack([table["label"] == table["prediction"] for table in predicted])
    best, oracle_accuracy = oracle(correct, holdout)
    return {
        **breakdown(predicted[choice.index]),
        "trial": choice.trial,
        "step": choice.step,
        "validation_accuracy": choice.validation_accuracy,
        "oracle_accuracy": oracle_accuracy,
        "oracle_step": choice.snapshots[best]["step"],
        "test_images": correct.shape[1],
        "snapshots": [
            row | {"accuracy": percent(hits)}
            for row, hits in zip(choice.snapshots, correct, strict=True)
        ],
    }


def _keep_answers(
    job: JobContext[Settings], model: Classifier, calibrated: Calibrated, is_synthetic: bool
) -> None:
    """Keep all that a command's page says of a model, so that the page need not run it."""
    write_array(job.folder / "probabilities.npy", calibrated.probabilities)
    write_array(job.folder / "accepted.npy", calibrated.accepted)
    if is_synthetic and calibrated.scored:
        calibrated.scored.save(job.folder / "synthetic")
    job.results["calibration"] = {
        "basis": calibrated.basis,
        "threshold": model.threshold,
        "false_accepts": calibrated.false_accepts,
        "abstains": model.has_none,
        "detects": model.detects,
    }


def _keep_choices(job: JobContext[Settings], trial: str) -> None:
    """Copy what the operator search or the fallback chose, for the tables."""
    if audition := job.inputs.get(f"{trial}-audition"):
        job.results["audition"] = read_record(audition)["results"]
        if (audition / "swaps").is_dir():
            Store.open(audition / "swaps").save(job.folder / "swaps")
    if fallback := job.inputs.get(f"{trial}-fallback"):
        job.results["fallback"] = read_record(fallback)["results"]


def _save(job: JobContext[Settings], model: Classifier, test: Store | None, folder: Path) -> None:
    """Save the model so that it reads a photograph as the test images were read."""
    if refit := job.inputs.get("refit"):
        calibration = model.temperature, model.threshold
        model = Classifier.load(snapshot_folders(refit)[-1])
        model.temperature, model.threshold = calibration
    if features := job.inputs.get("features"):
        model.frozen = Frozen.of(features, job.inputs["backbone"])
        model.crop = Store.open(features).crop or model.crop
    if test is not None:
        model.crop = test.crop or model.crop
        if model.framing and test.boxes is None and (side := test.images.shape[-1]) != model.side:
            model.cropped_side = side
    model.save(folder, linked=not job.settings.get("standalone"))
