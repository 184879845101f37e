"""Chooses a method's settings by trials on held-out training images, without context labels.

`choose_form` finds the strongest form of a method that does no harm. `OperatorSearch` chooses how
context-swap trains: with which operators, with logit adjustment alone, or with neither.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from figureground.data.store import Store
from figureground.errors import FiguregroundError
from figureground.methods._base import TrainingData, build
from figureground.model import networks
from figureground.support import files
from figureground.support.intervals import Correct, Z, percent
from figureground.support.jobs import JobContext, log
from figureground.support.seeding import Streams, derive
from figureground.training.folds import FOLDS, Folds
from figureground.training.loading import load_data

WHOLE = "the whole method"
#: The tolerated loss of accuracy, by verdict. Dropping a real shortcut costs some on held-out
#: images, as the shortcut is right on most of them.
TOLERATED_LOSS = {"yes": 0.02, "inconclusive": 0.005}
#: With this many rare images, they count for a quarter of the score; with very many, for a half.
ENOUGH_RARE = 50


def image_weights(labels: NDArray[np.int64], rare: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Each image's weight in the score. Among images in usual contexts, classes count equally."""
    share = 0.5 * rare.sum() / (rare.sum() + ENOUGH_RARE)
    sizes = np.bincount(labels[~rare], minlength=labels.max() + 1).clip(1)
    usual = np.where(rare, 0, 1 / sizes[labels])
    return np.where(rare, share / max(rare.sum(), 1), (1 - share) * usual / max(usual.sum(), 1e-9))


def choose_form(
    forms: Mapping[str, dict[str, Any]],
    verdict: str,
    fills_frame: bool,
    weights: NDArray[np.float64],
    trial: Callable[[dict[str, Any]], Correct],
) -> dict[str, Any]:
    """The first form of a method that loses no more than is tolerated against ordinary training.

    `forms` are ever milder changes to the settings, of which the last gives ordinary training. The
    whole method is tried before them, unless the objects fill the frame and masks mean nothing.
    """
    *corrected, ordinary = forms.items()
    if not fills_frame:
        corrected.insert(0, (WHOLE, {}))
    chosen, tried = ordinary, []
    if verdict != "no":
        control = trial(ordinary[1])
        for name, changes in corrected:
            gains = weights * (trial(changes).astype(float) - control)
            tolerated = TOLERATED_LOSS[verdict]
            if verdict == "yes":  # only a loss beyond the noise speaks against a needed correction
                tolerated += Z * float(np.linalg.norm(gains))
            tried.append({"form": name, "gain": round(float(gains.sum()), 4)})
            if gains.sum() >= -tolerated:
                chosen = name, changes
                break
    return {"form": chosen[0], "chosen": chosen[1], "ordinary": chosen is ordinary, "tried": tried}


#: Operators that are applied in turn.
Chain = tuple[str, ...]

LONGEST_CHAIN, TRIALS = 3, 5
#: The per cent of images that each operator of a chain must add to those moved.
LEAST_ADDED = 5
#: A smaller lead is a tie, in standard errors.
CLEAR_LEAD = 2
#: A short trial flatters logit adjustment, which has yet to memorise its few counter-examples.
#: So operators that move most of the context need only this share of its gain.
MOSTLY_MOVED, ADJUSTMENT_DISCOUNT = 60, 0.5


@dataclass(frozen=True)
class Effect:
    """What a chain of operators does to images."""

    #: The per cent of swapped images that the probe puts in the donor's context.
    moved: float
    #: The correlation of their lightness with the original's, in per cent.
    kept: float


@dataclass(frozen=True)
class Candidate:
    """A way to train, and the result of its trial."""

    operators: Chain
    adjust: bool
    moved: float
    #: Whether each held-out image was read correctly.
    correct: Correct


@dataclass
class OperatorSearch:
    """Tries the most promising chains of operators, and logit adjustment, against neither.

    A chain earns a trial by moving the probe's answer to the donor's context while the image still
    looks like itself. The trial, a short training scored on held-out rare contexts, then shows
    whether the class is still readable.
    """

    folds: Folds
    effect: Callable[[Chain], Effect]
    trial: Callable[[Chain, bool], Correct]
    #: Every trial, for the record. Figures are per cent.
    rows: list[dict[str, Any]] = field(default_factory=list)

    def choose(self, operators: Sequence[str], adjust: bool) -> Candidate:
        ordinary = self._try((), False)
        adjusted = self._try((), True) if adjust else ordinary
        if tried := [self._try(chain, adjust, e) for chain, e in self._shortlist(operators)]:
            # A tie goes to the shortlist's order: a long training finds whatever context is left.
            top = max(tried, key=self._score)
            best = next(each for each in tried if self._lead(top, each) < CLEAR_LEAD)
            gain, rival = (self._score(each) - self._score(ordinary) for each in (best, adjusted))
            on_rare = self.folds.lead(
                best.correct & self.folds.rare, ordinary.correct & self.folds.rare
            )
            if best.moved >= MOSTLY_MOVED:
                rival *= ADJUSTMENT_DISCOUNT
            if on_rare >= CLEAR_LEAD and gain > max(rival, 0):
                return best
        return adjusted if self._lead(adjusted, ordinary) >= CLEAR_LEAD else ordinary

    def _shortlist(self, operators: Sequence[str]) -> list[tuple[Chain, Effect]]:
        """The best chains among those in which every operator adds something."""
        chains = [c for size in range(LONGEST_CHAIN + 1) for c in combinations(operators, size)]
        effects = {chain: self.effect(chain) for chain in chains}
        useful = [
            (chain, effects[chain])
            for chain in chains[1:]
            if all(
                effects[chain].moved >= effects[shorter].moved + LEAST_ADDED
                for shorter in combinations(chain, len(chain) - 1)
            )
        ]
        return sorted(useful, key=lambda item: -item[1].moved * item[1].kept)[:TRIALS]

    def _try(self, operators: Chain, adjust: bool, effect: Effect | None = None) -> Candidate:
        correct, rare = self.trial(operators, adjust), self.folds.rare
        row = {"operators": operators, "adjust": adjust, **(vars(effect) if effect else {})}
        figures = {"rare": percent(correct[rare]), "usual": percent(correct[~rare])}
        self.rows.append(row | figures | {"score": self.folds.score(correct)})
        return Candidate(operators, adjust, effect.moved if effect else 0, correct)

    def _score(self, candidate: Candidate) -> float:
        return self.folds.score(candidate.correct)

    def _lead(self, candidate: Candidate, rival: Candidate) -> float:
        return self.folds.lead(candidate.correct, rival.correct)


#: The fewest steps of a useful trial, and the greatest share of the training that it may take.
FEWEST_STEPS, LONGEST_TRIAL = 120, 0.2


@dataclass
class Trials:
    """Short cross-fitted trainings of one method. A restarted job repeats no finished one."""

    job: JobContext
    data: TrainingData
    folds: Folds
    finished: dict[str, list[bool]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.path = self.job.folder / "trials.json"
        self.job.scratch.append(self.path)
        with suppress(FiguregroundError):  # there is none, or it is damaged
            saved = files.read_document(self.path, "checkpoint")
            self.finished, self.job.stopwatch.earlier = saved["finished"], saved["time"]

    def run(self, changes: dict[str, Any]) -> NDArray[np.bool_]:
        """Whether each held-out image is read correctly, with these changes to the options."""
        key = json.dumps(changes)
        if key not in self.finished:
            self.finished[key] = self.folds.join([self._fold(changes, n) for n in FOLDS]).tolist()
            saved = {"finished": self.finished, "time": self.job.stopwatch.read()}
            files.write_document(self.path, "checkpoint", saved)
        return np.array(self.finished[key])

    def _fold(self, changes: dict[str, Any], fold: int) -> NDArray[np.bool_]:
        settings, device = self.job.settings, self.data.labels.device
        options = settings["options"] | changes
        kept = torch.tensor(self.folds.kept(fold, len(self.data.labels)), device=device)
        streams = Streams(derive(settings["seed"], "trial", fold), device)
        method = build(settings["method"], options, self.data.take(kept), streams)
        least = min(FEWEST_STEPS, LONGEST_TRIAL * method.steps)
        method.steps = max(round(max(options["trial_length"] * method.steps, least)), 1)
        for step in range(method.steps):
            streams.seed_default("step", step)
            method.step(step)
        held = torch.tensor(self.folds.held(fold), device=device)
        answers = networks.apply(method.classifier, self.data.images[held]).argmax(1)
        return (answers == self.data.labels[held]).cpu().numpy()


class CrossValidation:
    """Trains a job's method without each of the probe's folds in turn, and scores that fold."""

    def __init__(self, job: JobContext, store: Store, device: torch.device) -> None:
        self.settings, self.store, self.device = job.settings, store, device
        self.folds = np.load(job.inputs["probe"] / "fold.npy")
        self.data = load_data(store, job.inputs, job.settings, device)

    def run(self, changes: dict[str, Any]) -> Correct:
        """Whether each image is answered correctly, with those changes to the settings."""
        settings, store, device = self.settings, self.store, self.device
        correct = np.zeros(len(store), bool)
        for fold in np.unique(self.folds).tolist():
            held, streams = self.folds == fold, Streams(derive(settings["seed"], fold), device)
            if not held.all():
                kept = self.data.take(torch.tensor(np.flatnonzero(~held), device=device))
                method = build(settings["method"], settings["options"] | changes, kept, streams)
                for step in range(method.steps):
                    method.step(step)
                answers = networks.apply(method.classifier, store.inputs[held]).argmax(1)
                correct[held] = answers.cpu().numpy() == store.labels[held]
        log.info("a trial gets %.1f%% of the held-out images right", 100 * correct.mean())
        return correct
