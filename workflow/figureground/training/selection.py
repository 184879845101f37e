"""Picks the trial and the checkpoint that stand for a run. Nothing here can reach a test image."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from figureground.data.store import Store
from figureground.model.classifier import Classifier
from figureground.support.intervals import Correct
from figureground.support.jobs import read_record
from figureground.training.folds import FOLDS, Folds
from figureground.training.jobs import snapshot_folders

#: The rules that go by a training's own record, and the column that they read.
RECORDED = {"last": "step", "train-accuracy": "train_accuracy"}


@dataclass(frozen=True)
class Choice:
    trial: str
    #: The trial's snapshots, with their validation accuracy if it was measured.
    snapshots: list[dict[str, Any]]
    index: int

    @property
    def step(self) -> int:
        return self.snapshots[self.index]["step"]

    @property
    def validation_accuracy(self) -> float | None:
        return self.snapshots[self.index].get("validation_accuracy")


@dataclass(frozen=True)
class HeldOut:
    """Images that can judge a snapshot, as it was not trained on them."""

    #: Given a trial and a snapshot's index, which of the images it reads correctly, if known.
    answers: Callable[[str, int], Correct | None]
    #: Turns those answers into a score in per cent.
    score: Callable[[Correct], float]
    #: With these, a later snapshot within a standard error of the best is as good.
    folds: Folds | None = None


def select(trials: Mapping[str, Path], rule: str, held: HeldOut | None = None) -> list[Choice]:
    """The snapshot that `rule` picks of each trial that did not diverge, the best trial first."""
    choices = []
    for name, folder in trials.items():
        if not (rows := read_record(folder)["results"].get("snapshots")):
            continue
        index, answers = _latest_best([row[RECORDED.get(rule, "step")] for row in rows]), {}
        for place in ([index] if rule in RECORDED else range(len(rows))) if held else ():
            if held and (correct := held.answers(name, place)) is not None:
                answers[place], rows[place]["validation_accuracy"] = correct, held.score(correct)
        if held and len(answers) == len(rows):
            scores = [row["validation_accuracy"] for row in rows]
            index = (
                held.folds.latest_best([*answers.values()]) if held.folds else _latest_best(scores)
            )
        choices.append(Choice(name, rows, index))
    return sorted(choices, key=lambda choice: -(choice.validation_accuracy or 0))


def _latest_best(scores: Sequence[float]) -> int:
    return max(range(len(scores)), key=lambda index: (scores[index], index))


def chosen(inputs: Mapping[str, Path], trials: Sequence[str], rule: str = "last") -> list[Choice]:
    """What the `select` job chose. A run without that job is decided by its trainings' records."""
    if "select" not in inputs:
        return select({name: inputs[name] for name in trials}, rule)
    made = (Choice(**each) for each in read_record(inputs["select"])["results"]["choices"])
    return [choice for choice in made if choice.trial in trials]


def _correct(folder: Path, store: Store, device: torch.device) -> Correct:
    """Whether a model reads each image correctly. An image of a class that it lacks passes."""
    model = Classifier.load(folder, device)
    names = np.array(store.classes)[store.labels]
    answers = np.array(model.classes)[model.predict(store.inputs).argmax(1)]
    return (answers == names) | ~np.isin(names, model.classes)


def validation(inputs: Mapping[str, Path], device: torch.device) -> HeldOut:
    store = Store.open(inputs["validation"])
    return HeldOut(
        lambda trial, index: _correct(snapshot_folders(inputs[trial])[index], store, device),
        lambda correct: round(100 * float(correct.mean()), 3),
    )


def worst_group(inputs: Mapping[str, Path], device: torch.device) -> HeldOut:
    """Judge by the validation images' worst group: one class in one context or domain."""
    every, store = validation(inputs, device), Store.open(inputs["validation"])
    groups = np.array(store.labels)
    for names in (store.contexts, store.domains):
        if names is not None:
            groups = groups * len(names) + np.unique(names, return_inverse=True)[1]
    members = [groups == group for group in np.unique(groups)]
    return HeldOut(every.answers, lambda correct: min(every.score(correct[m]) for m in members))


def rare_validation(inputs: Mapping[str, Path], folds: Folds, device: torch.device) -> HeldOut:
    """Judge by the rare contexts among the validation images, or else by their worst class."""
    every, labels = validation(inputs, device), Store.open(inputs["validation"]).labels
    if folds.rare.any():
        return HeldOut(lambda *at: np.asarray(every.answers(*at))[folds.rows], folds.score, folds)
    classes = [labels == label for label in np.unique(labels)]
    return HeldOut(every.answers, lambda correct: min(every.score(correct[c]) for c in classes))


def cross_fitted(inputs: Mapping[str, Path], device: torch.device) -> HeldOut:
    """Judge a snapshot by its counterparts in the folds, unless one of those diverged."""
    folds, train = Folds.open(inputs["probe"]), Store.open(inputs["data"])
    held = [train.take(folds.held(fold)) for fold in FOLDS]

    def answers(trial: str, index: int) -> Correct | None:
        runs = [inputs[f"{trial}-fold{fold}"] for fold in FOLDS]
        if any("diverged" in read_record(run)["results"] for run in runs):
            return None
        count = len(snapshot_folders(inputs[trial]))
        models = (
            some[((index + 1) * len(some) - 1) // count] for some in map(snapshot_folders, runs)
        )
        return folds.join([_correct(m, some, device) for m, some in zip(models, held, strict=True)])

    return HeldOut(answers, folds.score, folds)
