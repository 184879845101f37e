"""Decides whether a cue is a shortcut, and which of several cues is the strongest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from figureground.shortcuts.cues import Cue, Evidence, Labels, Probabilities, Verdict
from figureground.shortcuts.forests import testable
from figureground.support.intervals import balanced_accuracy

#: From the weakest to the strongest.
VERDICTS: tuple[Verdict, ...] = ("no", "inconclusive", "yes")
#: Strengths, from chance (0) to perfect (1). A shortcut has at least the first, and a cue with
#: less than the second is none.
SHORTCUT, NO_SHORTCUT = 0.5, 0.4
NEARLY_PERFECT = 0.9
#: Fewer errors than this do not show whether a probe is sure when it is wrong.
FEWEST_ERRORS = 5


@dataclass(frozen=True)
class Answers:
    """A probe's answers on unseen images."""

    probabilities: Probabilities
    correct: NDArray[np.bool_]
    #: The ends of the 95% interval of its strength.
    least: float
    most: float

    @property
    def has_errors(self) -> bool:
        return bool((~self.correct).sum() >= FEWEST_ERRORS)

    @property
    def conviction(self) -> float:
        """How sure the probe is when wrong, as a share of how sure it is when right.

        A probe of the context is as sure of a counter-example as of any image. A probe that reads
        the object errs where it is in doubt.
        """
        runner_up, best = np.sort(self.probabilities)[:, -2:].T
        lead = best - runner_up
        return float(np.median(lead[~self.correct]) / max(np.median(lead[self.correct]), 1e-6))


#: Gives the verdict on a probe's answers, and whether the probe may be reading the object.
Rule = Callable[[Answers], tuple[Verdict, bool]]


def by_strength(answers: Answers) -> tuple[Verdict, bool]:
    """The rule for a probe that cannot see the object."""
    if answers.least >= SHORTCUT:
        return "yes", False
    return "no" if answers.most < NO_SHORTCUT else "inconclusive", False


def judge(
    probabilities: Probabilities, labels: Labels, groups: Sequence[int], rule: Rule = by_strength
) -> Evidence:
    """The evidence of cross-fitted probabilities. Classes of a single group are left out."""
    rows = testable(labels, groups)
    is_testable = len(np.unique(labels[rows])) > 1
    if is_testable:
        probabilities, labels = probabilities[rows], labels[rows]
    correct = probabilities.argmax(1) == labels
    accuracy, low, high = balanced_accuracy(correct, labels)
    chance = 1 / max(len(np.unique(labels)), 2)
    least, most = ((end - chance) / (1 - chance) for end in (low, high))
    verdict, sees_object = rule(Answers(probabilities, correct, least, most))
    accuracy, low, high, chance = (round(value, 4) for value in (accuracy, low, high, chance))
    verdict = verdict if is_testable else "inconclusive"
    return Evidence(accuracy, low, high, chance, verdict, sees_object)


def judge_two_sets(
    probabilities: Probabilities, labels: Labels, groups: Sequence[int], rule: Rule = by_strength
) -> Evidence | None:
    """The evidence for telling two sets of classes apart, as classes may share a context.

    The sets are chosen on half of the images and scored on the others. The result is None where
    there are too few classes or images for that.
    """
    present = np.unique(labels)
    chooses = np.asarray(pd.Series(groups).groupby(labels).rank(method="dense")) % 2 == 1
    if len(present) < 3 or chooses.all():
        return None
    means = pd.DataFrame(probabilities[chooses]).groupby(labels[chooses]).mean().to_numpy()
    side = np.linalg.svd(means - means.mean(0), full_matrices=False)[0][:, 0] > 0
    sets, rows = (present[side], present[~side]), np.flatnonzero(~chooses)
    if not all(map(len, sets)):
        return None
    of_sets = np.stack([probabilities[rows][:, members].mean(1) for members in sets], 1)
    true_sets = np.isin(labels[rows], sets[1]).astype(np.int64)
    evidence = judge(of_sets, true_sets, np.asarray(groups)[rows].tolist(), rule)
    return replace(evidence, sets=[members.tolist() for members in sets])


def rank(cue: Cue) -> tuple[int, float]:
    """A key that sorts stronger cues later: by verdict, and then by accuracy."""
    evidence, order = cue.evidence, VERDICTS.index(cue.verdict)
    if cue.preferred:
        return order, 2
    # These accuracies cannot be compared: they are of the object, or of an easier task.
    if (evidence.sees_object and cue.verdict == "no") or evidence.sets:
        return order, 0
    return order, evidence.accuracy - cue.handicap


def strongest(cues: Sequence[Cue]) -> Cue:
    """The cue that decides the verdict. A tie goes to the earlier one."""
    return max(cues, key=rank)


def reconciled(cues: Sequence[Cue]) -> list[Cue]:
    """Turns each no into inconclusive if a weaker cue got a yes.

    That can happen because detectors that also see the object have a higher bar.
    """
    bar = min((cue.evidence.strength for cue in cues if cue.verdict == "yes"), default=np.inf)
    return [
        cue.with_verdict("inconclusive")
        if cue.verdict == "no" and cue.evidence.strength >= bar
        else cue
        for cue in cues
    ]
