"""Chooses how context-swap trains: which operators, or logit adjustment alone, or neither.

An operator earns a trial by moving the probe's answer to the donor's context. The trial, a short
training scored on held-out rare contexts, then shows whether the class is still readable.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from figureground.analysis.metrics import Correct, percent
from figureground.training.folds import Folds

Chain = tuple[str, ...]

#: The per cent of images that one more operator must move, and that leave nothing to add.
WORTH_A_TRIAL, MOVED = 5, 90
#: How many operators, the best on their own, are tried in combination.
COMBINED = 3
#: In standard errors: the lead that it takes to leave ordinary training, and that is no tie.
CLEAR, TIE = 2, 1.5
#: A short trial flatters logit adjustment, which has yet to memorise its few counter-examples.
#: So operators that move most of the context need only this share of its gain.
MOST, FLATTERY = 60, 0.6


@dataclass(frozen=True)
class Candidate:
    operators: Chain
    adjust: bool
    #: The per cent of swapped images that the probe puts in the donor's context.
    moved: float
    #: For each held-out image.
    correct: Correct


@dataclass
class Audition:
    folds: Folds
    moved: Callable[[Chain], float]
    trial: Callable[[Chain, bool], Correct]
    #: Every candidate, for the record. Figures are per cent.
    rows: list[dict[str, Any]] = field(default_factory=list)

    def choose(self, operators: Sequence[str], adjust: bool) -> Candidate:
        ordinary = self._try((), False, self.moved(()))
        chosen = fallback = self._try((), True, ordinary.moved) if adjust else ordinary
        if swapping := self._grow(fallback, operators, self._score(ordinary)):
            gain, rival = (self._score(c) - self._score(ordinary) for c in (swapping, fallback))
            if gain > rival * (FLATTERY if swapping.moved >= MOST else 1):
                chosen = swapping
        clear = (each for each in (chosen, fallback) if self._lead(each, ordinary) >= CLEAR)
        return next(clear, ordinary)

    def _grow(self, start: Candidate, operators: Sequence[str], bar: float) -> Candidate | None:
        """From the best single operator, add others for as long as they move more at no cost."""
        singles = sorted(self._extend(start, operators), key=self._score, reverse=True)
        pool = [each.operators[0] for each in singles[:COMBINED] if self._score(each) > bar]
        current = self._best(singles) if singles else None
        while current and current.moved < MOVED:
            best = self._best([current, *self._extend(current, pool)])
            if best is current:
                break
            current = best
        return current

    def _extend(self, base: Candidate, operators: Sequence[str]) -> list[Candidate]:
        tried = []
        for chain in ((*base.operators, name) for name in operators if name not in base.operators):
            if (moved := self.moved(chain)) >= base.moved + WORTH_A_TRIAL:
                tried.append(self._try(chain, base.adjust, moved))
            else:
                self.rows.append({"operators": chain, "adjust": base.adjust, "moved": moved})
        return tried

    def _best(self, candidates: Sequence[Candidate]) -> Candidate:
        """A tie goes to what moves most, as a long training finds whatever context is left.

        A further tie goes by usual images, which are many.
        """
        best = max(candidates, key=self._score)
        tied = [each for each in candidates if self._lead(best, each) < TIE]
        enough = max(each.moved for each in tied) - WORTH_A_TRIAL
        tied = [each for each in tied if each.moved > enough]
        return max(tied, key=lambda each: each.correct[~self.folds.rare].sum())

    def _try(self, operators: Chain, adjust: bool, moved: float) -> Candidate:
        correct, rare = self.trial(operators, adjust), self.folds.rare
        row = {"operators": operators, "adjust": adjust, "moved": moved if operators else None}
        figures = {"rare": percent(correct[rare]), "usual": percent(correct[~rare])}
        self.rows.append(row | figures | {"score": self.folds.score(correct)})
        return Candidate(operators, adjust, moved, correct)

    def _score(self, candidate: Candidate) -> float:
        return self.folds.score(candidate.correct)

    def _lead(self, candidate: Candidate, rival: Candidate) -> float:
        return self.folds.lead(candidate.correct, rival.correct)
