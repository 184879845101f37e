"""Accuracies, in per cent, from which predictions were correct."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Correct = NDArray[np.bool_]


def percent(correct: "Correct | pd.Series[bool]") -> float | None:
    return round(100 * float(correct.mean()), 3) if len(correct) else None


def breakdown(predictions: pd.DataFrame) -> dict[str, object]:
    """Accuracy overall, by episode or else by class, and by whether the context is usual."""
    correct = predictions["label"] == predictions["prediction"]
    found: dict[str, object] = {"accuracy": percent(correct)}
    if "episode" in predictions:
        found["episode_accuracy"] = [
            percent(hits) for _, hits in correct.groupby(predictions.episode)
        ]
    else:
        found["class_accuracy"] = {
            k: percent(hits) for k, hits in correct.groupby(predictions.label)
        }
        groups = [predictions[key] for key in ("label", "context") if key in predictions]
        found["worst_group_accuracy"] = round(100 * float(correct.groupby(groups).mean().min()), 3)
    if "aligned" in predictions:
        found["aligned_accuracy"] = percent(correct[predictions["aligned"]])
        found["conflicting_accuracy"] = percent(correct[~predictions["aligned"]])
    return found


def oracle(correct: Correct, holdout: float) -> tuple[int, float | None]:
    """The snapshot that test labels would pick, and its accuracy, from (snapshots, images).

    A random share `holdout` of the images picks and the rest score, as in Qi et al. With 0, all
    of them do both, as in Jin and Rinard.
    """
    count = correct.shape[1]
    picks = np.random.default_rng(0).permutation(count) < round(holdout * count)
    picking, scoring = (correct[:, picks], correct[:, ~picks]) if holdout else (correct, correct)
    best = int(picking.sum(1).argmax())
    return best, percent(scoring[best])
