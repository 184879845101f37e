"""Accuracies in per cent, and 95% intervals, from 0 to 1, for them and their differences."""

import numpy as np
from numpy.typing import NDArray

Z = 1.96

#: Whether each image was answered correctly.
Correct = NDArray[np.bool_]
Interval = tuple[float, float, float]  # the estimate, and its lower and upper end


def share(hits: int, count: int) -> Interval:
    """A share and its Wilson interval, which holds for few images and near 0 or 1.

    SciPy's would cost every scoring job a second to import.
    """
    middle = (hits + Z**2 / 2) / (count + Z**2)
    reach = Z * (hits * (count - hits) / count + Z**2 / 4) ** 0.5 / (count + Z**2)
    return hits / count, middle - reach if hits else 0.0, middle + reach if hits < count else 1.0


def balanced_accuracy(correct: NDArray[np.bool_], labels: NDArray[np.int64]) -> Interval:
    """The mean recall of the classes that occur, and its interval.

    For the interval each class gets one more hit and miss, or a small class would look certain.
    """
    counts = np.bincount(labels)
    hits, counts = np.bincount(labels, correct)[counts > 0], counts[counts > 0]
    smoothed = (hits + 1) / (counts + 2)
    error = float(np.sqrt((smoothed * (1 - smoothed) / counts).sum()) / len(counts))
    mean = float((hits / counts).mean())
    return mean, max(mean - Z * error, 0), min(mean + Z * error, 1)


def difference(gains: NDArray[np.float64], strata: NDArray[np.int64]) -> Interval:
    """The mean of paired `gains` (seeds, images), with strata counting equally.

    Both the choice of images and the seeds add to its error.
    """
    parts = [gains[:, strata == stratum] for stratum in np.unique(strata)]
    by_seed = np.mean([part.mean(1) for part in parts], 0)
    # As if each stratum also held a gain and a loss, or three lucky images would look certain.
    variances = [np.append(part.mean(0), [-1, 1]).var() / part.shape[1] for part in parts]
    variance = sum(variances) / len(parts) ** 2
    if len(by_seed) > 1:
        variance += by_seed.var(ddof=1) / len(by_seed)
    mean, error = float(by_seed.mean()), float(np.sqrt(variance))
    return mean, max(mean - Z * error, -1), min(mean + Z * error, 1)


def gap(one: NDArray[np.bool_], other: NDArray[np.bool_]) -> Interval:
    """The difference of two shares among different images, by Newcombe's method."""
    (a, a_low, a_high), (b, b_low, b_high) = (share(int(e.sum()), len(e)) for e in (one, other))
    below, above = float(np.hypot(a - a_low, b_high - b)), float(np.hypot(a_high - a, b - b_low))
    return a - b, a - b - below, a - b + above


def percent(correct: Correct) -> float | None:
    return as_percent(correct.mean()) if len(correct) else None


def as_percent(share: float) -> float:
    return round(100 * float(share), 3)
