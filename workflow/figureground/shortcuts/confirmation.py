"""Whether a split that goes with the labels is a shortcut.

Its exceptions are either counter-examples or wrong labels, and the two call for opposite
remedies. An image with a wrong label is like any other on its side. A counter-example carries its
class with it, so it differs from its side as the two classes differ on the other side.

For a faint split, that difference must not be an easier cue. Beside a date stamp, the class itself
would otherwise be confirmed as a shortcut: its hard images are exceptions that carry their stamp.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from figureground.shortcuts.splits import CLEAR, LEAST_EXCEPTIONS, Split
from figureground.support.linear import (
    TINY,
    Flags,
    Floats,
    Integers,
    combined,
    means_by,
    solve_ridge,
    standardised,
)

#: The chance of a yes on wrong labels alone, shared among the splits that are tested.
SIGNIFICANCE = 0.025
#: Added to the covariance of the features, in mean variances.
SHRINKAGE = 3.0
#: A split with a narrower gap is faint. In the training images of the study `shortcuts`, true cues
#: have 8 or more, and splits that show the class about 6 or less.
FAINT = 7.0

Reason = Literal["confirmed", "maybe wrong labels", "one side only", "no counter-example"]


@dataclass(frozen=True)
class Verdict:
    reason: Reason
    #: None where the test cannot run.
    p_value: float | None = None

    @property
    def answer(self) -> Literal["yes", "inconclusive"]:
        return "yes" if self.reason == "confirmed" else "inconclusive"


def _residuals(features: Floats, scores: Floats) -> Floats:
    """Less their mean and their trend with `scores` (N, S)."""
    features, scores = features - features.mean(0), scores - scores.mean(0)
    return np.asarray(features - scores @ np.linalg.lstsq(scores, features)[0])


def _rank_statistic(values: Floats, higher: Flags) -> float:
    """Mann and Whitney's statistic, in deviations, for `values` being higher where flagged."""
    ranks, count, others = values.argsort().argsort(), higher.sum(), (~higher).sum()
    excess = ranks[higher].sum() - count * (len(values) - 1) / 2
    return float(excess / math.sqrt(count * others * (len(values) + 1) / 12))


def transfer(features: Floats, scores: Floats, expected: Flags) -> float:
    """In deviations, how well the classes' difference on each side separates them on the other.

    `scores` are the split's own, in which borderline images differ, and then those of any easier
    splits. `expected` is the usual side of each row's class. Both directions rest on the same
    exceptions, so their mean is given, which is no more variable than either.
    """
    sides = scores[:, 0] <= 0, scores[:, 0] > 0
    parts = [(_residuals(features[side], scores[side]), expected[side]) for side in sides]
    covariance = np.sum([part.T @ part for part, _ in parts], 0) / len(features)
    differences = np.column_stack([part[up].mean(0) - part[~up].mean(0) for part, up in parts])
    penalty = SHRINKAGE * float(np.diag(covariance).mean()) + TINY
    directions = solve_ridge(covariance, penalty, differences).T[::-1]
    pairs = zip(parts, directions, strict=True)
    return float(np.mean([_rank_statistic(part @ way, up) for (part, up), way in pairs]))


def _decide(p_value: float, tested: int) -> Verdict:
    is_confirmed = p_value < SIGNIFICANCE / tested
    return Verdict("confirmed" if is_confirmed else "maybe wrong labels", p_value)


def judge(
    split: Split, features: Floats, labels: Integers, items: Integers, easier: Sequence[Split] = ()
) -> Verdict:
    """The verdict on one split. `features` are all views, standardised."""
    expected = split.usual[labels]
    scores = np.column_stack([each.scores for each in (split, *easier)])
    # The images of an item are not separate evidence, so those in one group are averaged.
    rows = combined(items, expected, split.sides)
    first = np.unique(rows, return_index=True)[1]
    features, scores = means_by(rows, features), means_by(rows, scores)
    # A misread image would pass for a counter-example, so only clear ones are evidence.
    is_clear = np.abs(scores[:, 0]) > CLEAR
    features, scores, expected = features[is_clear], scores[is_clear], expected[first][is_clear]
    counts = [(expected & (scores[:, 0] <= 0)).sum(), (~expected & (scores[:, 0] > 0)).sum()]
    if max(counts) < LEAST_EXCEPTIONS:
        return Verdict("no counter-example")
    if min(counts) < LEAST_EXCEPTIONS:
        return Verdict("one side only")
    p_value = math.erfc(transfer(features, scores, expected) / math.sqrt(2)) / 2
    return _decide(p_value, 1)


def judge_all(
    splits: Sequence[Split], views: Mapping[str, Floats], labels: Integers, items: Integers
) -> list[Verdict]:
    """A verdict for each split. Only those that can be tested share the chance of a false yes."""
    features = standardised(*views.values())
    verdicts = []
    for split in splits:
        easier = [each for each in splits if split.gap < min(each.gap, FAINT)]
        verdicts.append(judge(split, features, labels, items, easier))
    tested = sum(each.p_value is not None for each in verdicts)
    return [each if each.p_value is None else _decide(each.p_value, tested) for each in verdicts]
