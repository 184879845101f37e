"""Picks a run's trial and checkpoint. Nothing here can reach a test image."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from figureground.analysis.metrics import Correct, percent
from figureground.data.store import Store
from figureground.model import Classifier
from figureground.stage import read_record
from figureground.training.folds import FOLDS, Folds
from figureground.training.jobs import snapshot_folder, snapshot_folders
from figureground.training.selection import select

Snapshots = list[dict[str, Any]]


@dataclass(frozen=True)
class Choice:
    trial: str
    #: The trial's snapshots, with their validation accuracy if it was measured.
    snapshots: Snapshots
    index: int

    @property
    def validation_accuracy(self) -> float | None:
        return self.snapshots[self.index].get("validation_accuracy")


def choose(
    trials: Sequence[str], inputs: Mapping[str, Path], rule: str, device: torch.device
) -> list[Choice]:
    """The snapshot that `rule` picks of each trial that did not diverge, the best trial first."""
    choices = []
    for name in trials:
        if not (snapshots := read_record(inputs[name])["results"].get("snapshots")):
            continue
        if rule == "rare-contexts":  # which has no folds where there is nothing to choose
            index = _cross_fitted(name, snapshots, inputs, device) if "probe" in inputs else 0
            choices.append(Choice(name, snapshots, index))
            continue
        if "validation" in inputs:
            validation = Store.open(inputs["validation"])
            for row in snapshots if rule == "validation" else [snapshots[select(snapshots, rule)]]:
                folder = snapshot_folder(inputs[name], row["step"])
                row["validation_accuracy"] = percent(correct(folder, validation, device))
        choices.append(Choice(name, snapshots, select(snapshots, rule)))
    return sorted(choices, key=lambda choice: -(choice.validation_accuracy or 0))


def correct(model: Path, store: Store, device: torch.device) -> Correct:
    return Classifier.load(model, device).predict(store.inputs).argmax(1) == store.labels


def _cross_fitted(
    trial: str, snapshots: Snapshots, inputs: Mapping[str, Path], device: torch.device
) -> int:
    """Score each snapshot by its counterparts in the folds. If one diverged, the last stands."""
    folds, train = Folds.open(inputs["probe"]), Store.open(inputs["data"])
    runs = [inputs[f"{trial}-fold{fold}"] for fold in FOLDS]
    if any("diverged" in read_record(run)["results"] for run in runs):
        return len(snapshots) - 1
    by_fold = []
    for fold, run in zip(FOLDS, runs, strict=True):
        models, held = snapshot_folders(run), train.take(folds.held(fold))
        places = ((n * len(models) - 1) // len(snapshots) for n in range(1, len(snapshots) + 1))
        by_fold.append([correct(models[place], held, device) for place in places])
    answers = [folds.join(parts) for parts in zip(*by_fold, strict=True)]
    for row, each in zip(snapshots, answers, strict=True):
        row["validation_accuracy"] = folds.score(each)
    return folds.latest_best(answers)
