"""All that is said of a model on labelled images. Shares run from 0 to 1."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from figureground.analysis.calibration import calibration_error
from figureground.analysis.intervals import share
from figureground.model import Classifier

LISTED = 10


def score(
    model: Classifier,
    probabilities: NDArray[np.float32],
    labels: NDArray[np.int64],
    contexts: Sequence[str] = (),
) -> dict[str, Any]:
    """Accuracies take the likeliest class, whatever the threshold."""
    names, answers, confidence = model.classes, probabilities.argmax(1), probabilities.max(1)
    correct = answers == labels
    recall = {names[k]: float(correct[labels == k].mean()) for k in np.unique(labels)}
    confusions = Counter(zip(labels[~correct], answers[~correct], strict=True))
    accuracy, *interval = share(int(correct.sum()), len(correct))
    found: dict[str, Any] = {
        "accuracy": accuracy,
        "interval": interval,
        "balanced_accuracy": float(np.mean(list(recall.values()))),
        "images": len(labels),
        "calibration_error": calibration_error(confidence, correct),
        "recall": recall,
        "worst_classes": [n for n in sorted(recall, key=recall.__getitem__) if recall[n] < 1][
            :LISTED
        ],
        "confusions": [
            {"label": names[label], "prediction": names[answer], "images": count}
            for (label, answer), count in confusions.most_common(LISTED)
        ],
    }
    if model.threshold:
        accepted = confidence >= model.threshold
        found["threshold"], found["accepted"] = model.threshold, float(accepted.mean())
        found["accepted_accuracy"] = float(correct[accepted].mean()) if accepted.any() else None
    if any(contexts):
        found["groups"] = groups(correct, [names[label] for label in labels], contexts)
        found["worst_group_accuracy"] = found["groups"][0]["accuracy"]
    return found


def groups(
    correct: NDArray[np.bool_], labels: Sequence[str], contexts: Sequence[str]
) -> list[dict[str, Any]]:
    """Each class in each context, worst first. Images without a context are in none."""
    keys = list(zip(labels, contexts, strict=True))
    hits = Counter(key for key, is_right in zip(keys, correct, strict=True) if is_right)
    found = [
        {"label": key[0], "context": key[1], "images": count}
        | dict(zip(("accuracy", "low", "high"), share(hits[key], count), strict=True))
        for key, count in Counter(keys).items()
        if key[1]
    ]
    return sorted(found, key=lambda group: (group["accuracy"], group["high"]))
