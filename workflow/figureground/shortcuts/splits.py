"""The search for cues: the easiest splits of the images in two that lie near the labels.

A shortcut is easier to read than the class. So a linear probe that starts from the labels, and is
then trained on its own held-out answers, drifts to the shortcut and settles there. The images
that change sides on the way are the exceptions. XRM (Pezeshki et al. 2024) is a relative.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from figureground.support.linear import (
    TINY,
    Flags,
    Floats,
    HeldOutRidge,
    Integers,
    Scaling,
    deal_folds,
    means_by,
)

FOLDS, ROUNDS = 10, 15
#: Each search after the first is blind to the splits found before it.
SEARCHES, MOST_SPLITS = 3, 12
#: Fewer exceptions than this may be no more than ambiguous images.
LEAST_EXCEPTIONS = 3
#: An image with a score nearer to 0 than this, halfway to its side, may just have been misread.
CLEAR = 0.5
#: Cutting one normal cloud in two gives a gap of 2.7.
LEAST_GAP = 4.5
#: The least difference in how often two sets of classes have a cue, as in 75% against 25%.
LEAST_CONTRAST = 0.5
#: The fewest items on a side. Fewer are outliers.
LEAST_SIDE = 10
#: The share of the search's penalty with which a split that was found is read again.
SHARP = 1 / 30


@dataclass(frozen=True)
class Split:
    """A split of the images in two, and how to read it in new images."""

    #: The name of the view in which it is clearest.
    view: str
    #: (N,), held out. The two sides lie around -1 and +1.
    scores: Floats
    #: (K,): the side on which each class mostly lies, compared with the other classes.
    usual: Flags
    #: The distance between the sides' mean scores, in deviations.
    gap: float
    weight: Floats
    bias: float

    @property
    def sides(self) -> Flags:
        return self.scores > 0

    def read(self, views: Mapping[str, Floats]) -> Floats:
        """The scores of new images."""
        return views[self.view] @ self.weight + self.bias

    def exceptions(self, labels: Integers) -> Flags:
        return np.not_equal(self.sides, self.usual[labels])

    def has_exceptions(self, labels: Integers) -> bool:
        """Whether enough images lie clearly on the side that is unusual for their class."""
        return bool((self.rarity(labels) > CLEAR).sum() >= LEAST_EXCEPTIONS)

    def rarity(self, labels: Integers) -> Floats:
        """How far each image lies on the side that is unusual for its class."""
        return np.where(self.usual[labels], -self.scores, self.scores)


def usual_sides(sides: Flags, labels: Integers) -> Flags:
    """(K,): whether each class is nearer to the class with the most of a cue than to the least."""
    shares = means_by(labels, sides.astype(np.float64))
    present = shares[np.unique(labels)]
    return np.greater(shares, (present.min() + present.max()) / 2)


def contrast(sides: Flags, labels: Integers) -> float:
    """How much more often the classes that usually have a cue have it than the others do."""
    expected = usual_sides(sides, labels)[labels]
    if expected.all() or not expected.any():
        return 0.0
    return float(sides[expected].mean() - sides[~expected].mean())


def _starts(features: Floats, labels: Integers) -> Flags:
    """(N, S): each class against the rest, and sets of classes that look alike in this view."""
    classes = labels.max() + 1
    sets = np.eye(classes, dtype=bool)
    if classes > 3:
        means = means_by(labels, features)
        axes = np.linalg.svd(means - means.mean(0), full_matrices=False)[0]
        sets = np.hstack([sets, axes[:, : min(classes - 1, 8)] > 0])
    return np.unique(sets != sets[0], axis=1)[labels]


def _side_means(scores: Floats, sides: Flags) -> tuple[Floats, Floats]:
    low, high = ((scores * each).sum(0) / each.sum(0).clip(1) for each in (~sides, sides))
    return low.astype(np.float32), high.astype(np.float32)


def settle(ridge: HeldOutRidge, sides: Flags) -> Flags:
    """Retrains on its own answers until they stop changing. Each column is a search of its own."""
    for _ in range(ROUNDS):
        scores = ridge.scores(sides.astype(np.float32))
        low, high = _side_means(scores, sides)
        before, sides = sides, scores > (low + high) / 2
        if np.array_equal(before, sides):
            break
    return sides


def _describe(
    view: str, scaling: Scaling, ridge: HeldOutRidge, settled: Flags, labels: Integers
) -> list[Split]:
    targets = settled.astype(np.float32)
    scores, weights = ridge.scores(targets), ridge.weights(targets) / scaling.length
    low, high = _side_means(scores, settled)
    middle, half = (high + low) / 2, (high - low).clip(TINY) / 2
    scores, weights = (scores - middle) / half, weights / half
    biases = -scaling.centre @ weights - middle / half
    splits = []
    for score, sides, weight, bias in zip(scores.T, settled.T, weights.T, biases, strict=True):
        if 0 < sides.sum() < len(sides):
            spread = np.sqrt((score[sides].var() + score[~sides].var()) / 2 + TINY)
            usual = usual_sides(score > 0, labels)
            splits.append(Split(view, score, usual, float(2 / spread), weight, float(bias)))
    return splits


def _within_classes(values: Floats, labels: Integers) -> Floats:
    return values - means_by(labels, values)[labels]


def _is_same(one: Split, other: Split, labels: Integers) -> bool:
    """Two cues of the same classes agree on most images, so it is their exceptions that count."""
    if len(np.unique(one.usual == other.usual)) > 1:
        return False
    first, second = one.exceptions(labels), other.exceptions(labels)
    if not one.has_exceptions(labels) and not other.has_exceptions(labels):
        return True
    return bool((first & second).sum() > min(first.sum(), second.sum()) / 2)


def _without(features: Floats, found: list[Split], labels: Integers) -> Floats:
    """The features, blind to the directions in which the cues found so far move them."""
    scores = np.column_stack([split.scores for split in found])
    axes = np.linalg.qr(features.T @ _within_classes(scores, labels))[0]
    return np.asarray(features - features @ axes @ axes.T)


def _is_cue(split: Split, labels: Integers, items: Integers) -> bool:
    smaller = min(len(np.unique(items[split.sides == side])) for side in (False, True))
    is_clear = split.gap >= LEAST_GAP and smaller >= LEAST_SIDE
    return is_clear and contrast(split.sides, labels) >= LEAST_CONTRAST


def find_splits(
    views: Mapping[str, Floats], labels: Integers, items: Integers, seed: int = 0
) -> list[Split]:
    """The clear splits that go with the labels: those with exceptions first, and then by gap.

    `labels` count from 0, and images with equal `items` show one thing, such as one patient. A
    split may be the class itself: `confirmation.judge` says what can be known of that.
    """
    folds = deal_folds(items, labels, FOLDS, seed)
    scalings = {name: Scaling.fit(view) for name, view in views.items()}
    ridges = {name: HeldOutRidge(scalings[name](view), folds) for name, view in views.items()}
    found: list[Split] = []

    @cache
    def sharp_ridge(view: str) -> HeldOutRidge:
        return HeldOutRidge(ridges[view].features, folds, SHARP)

    def sharpened(split: Split) -> Split:
        """The heavy penalty that finds a faint cue also misreads it, in images that would then
        pass for exceptions. From the sides that it has found, a light one reads them rightly."""
        ridge = sharp_ridge(split.view)
        settled = settle(ridge, split.sides[:, None])
        again = _describe(split.view, scalings[split.view], ridge, settled, labels)
        return max([split, *filter(is_cue, again)], key=lambda each: each.gap)

    def is_cue(split: Split) -> bool:
        return _is_cue(split, labels, items)

    def is_new(split: Split) -> bool:
        return not any(_is_same(split, other, labels) for other in found)

    for _ in range(SEARCHES):
        candidates = []
        for name, ridge in ridges.items():
            sides = _starts(ridge.features, labels)
            if found:  # an easier cue would draw every search to itself
                sides = settle(HeldOutRidge(_without(ridge.features, found, labels), folds), sides)
            candidates += _describe(name, scalings[name], ridge, settle(ridge, sides), labels)
        before = len(found)
        for split in sorted(candidates, key=lambda each: -each.gap):
            if is_cue(split) and is_new(split) and is_new(sharp := sharpened(split)):
                found.append(sharp)
        if len(found) == before:
            break
    # Every easy class is a clear split with no exception. Those must not crowd out the cues.
    found.sort(key=lambda each: (not each.has_exceptions(labels), -each.gap))
    return found[:MOST_SPLITS]
