"""Scores a model on labelled images. Every reported accuracy comes from here.

It reads only a table of predictions with one row an image, which `tabulate` and `predict` make.
`score` gives shares from 0 to 1. `breakdown` and `oracle`, for a run's record, give per cent.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from figureground.data.layouts.spreadsheets import table_text
from figureground.data.store import Store
from figureground.model.classifier import Classifier, accepts
from figureground.support import files
from figureground.support.intervals import Correct, as_percent, percent, share

#: The most classes and confusions that are listed as the worst.
LISTED = 10
#: The bins of confidence over which the calibration error is taken.
BINS = 10


def score(predictions: pd.DataFrame, threshold: float | None = None) -> dict[str, Any]:
    """Accuracy, recall, confusions, calibration and, with contexts, the worst groups.

    Accuracies take the likeliest class, whatever the threshold. If each image had a threshold of
    its own, a column `accepted` says which passed.
    """
    labels, confidence = predictions["label"], predictions["confidence"].to_numpy()
    right = labels == predictions["prediction"]
    correct, recall = right.to_numpy(), right.groupby(labels).mean().to_dict()
    confusions = Counter(zip(labels[~right], predictions["prediction"][~right], strict=True))
    accuracy, *interval = share(int(correct.sum()), len(correct))
    worst = [name for name in sorted(recall, key=recall.__getitem__) if recall[name] < 1]
    found: dict[str, Any] = {
        "accuracy": accuracy,
        "interval": interval,
        "balanced_accuracy": float(np.mean(list(recall.values()))),
        "images": len(labels),
        "calibration_error": calibration_error(confidence, correct),
        "recall": recall,
        "worst_classes": worst[:LISTED],
        "confusions": [
            {"label": label, "prediction": answer, "images": count}
            for (label, answer), count in confusions.most_common(LISTED)
        ],
    }
    if threshold:
        accepted = np.asarray(predictions.get("accepted", accepts(confidence, threshold)))
        found["threshold"], found["accepted"] = threshold, float(accepted.mean())
        found["accepted_accuracy"] = float(correct[accepted].mean()) if accepted.any() else None
    if "context" in predictions:
        found["groups"] = groups(correct, list(labels), list(map(str, predictions["context"])))
        found["worst_group_accuracy"] = found["groups"][0]["accuracy"]
    return found


def calibration_error(confidence: NDArray[np.float32], correct: NDArray[np.bool_]) -> float:
    """The mean gap between confidence and accuracy, over equally wide bins."""
    bins = (confidence * BINS).astype(int).clip(max=BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - correct)).sum() / len(correct))


def groups(
    correct: NDArray[np.bool_], labels: Sequence[str], contexts: Sequence[str]
) -> list[dict[str, Any]]:
    """The accuracy of each class in each context, worst first. Unknown contexts are left out."""
    keys = list(zip(labels, contexts, strict=True))
    hits = Counter(key for key, is_right in zip(keys, correct, strict=True) if is_right)
    found = [
        {"label": key[0], "context": key[1], "images": count}
        | dict(zip(("accuracy", "low", "high"), share(hits[key], count), strict=True))
        for key, count in Counter(keys).items()
        if key[1]
    ]
    return sorted(found, key=lambda group: (group["accuracy"], group["high"]))


def breakdown(predictions: pd.DataFrame) -> dict[str, object]:
    """The scores as a run's record keeps them: by episode or else class, and by context."""

    def accuracy(rows: pd.DataFrame) -> float | None:
        return as_percent(score(rows)["accuracy"]) if len(rows) else None

    scores, plain = score(predictions), predictions.drop(columns="context", errors="ignore")
    found: dict[str, object] = {"accuracy": as_percent(scores["accuracy"])}
    if "episode" in predictions:
        found["episode_accuracy"] = [accuracy(rows) for _, rows in plain.groupby("episode")]
    else:
        found["class_accuracy"] = {k: as_percent(v) for k, v in scores["recall"].items()}
        worst = scores.get("worst_group_accuracy", min(scores["recall"].values()))
        found["worst_group_accuracy"] = as_percent(worst)
        if len(scores["recall"]) == 2 and predictions["prediction"].isin(scores["recall"]).all():
            found["ranking"] = {"auc": as_percent(auc(predictions))}
    if "aligned" in predictions:
        found["aligned_accuracy"] = accuracy(plain[plain["aligned"]])
        found["conflicting_accuracy"] = accuracy(plain[~plain["aligned"]])
    return found


def auc(predictions: pd.DataFrame) -> float:
    """For two classes, the area under the ROC curve. It is the same for either class."""
    positive, confidence = predictions["label"].iloc[0], predictions["confidence"].astype(float)
    ranks = confidence.where(predictions["prediction"] == positive, 1 - confidence).rank()
    is_positive = predictions["label"] == positive
    count = int(is_positive.sum())
    return float(ranks[is_positive].mean() - (count + 1) / 2) / (len(ranks) - count)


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


def tabulate(
    classes: Sequence[str],
    probabilities: NDArray[np.float32],
    labels: NDArray[np.int64],
    contexts: Sequence[Any] | NDArray[Any] = (),
) -> pd.DataFrame:
    """The table of predictions that `score` reads.

    `labels` are indices into `classes`. An empty context is an unknown one.
    """
    names = np.array(classes, object)
    table = {"label": names[labels], "prediction": names[probabilities.argmax(1)]}
    known = {"context": contexts} if any(context != "" for context in contexts) else {}
    return pd.DataFrame(table | {"confidence": probabilities.max(1)} | known)


def predict(
    models: Sequence[Classifier], test: Store, given: NDArray[np.float32] | None = None
) -> pd.DataFrame:
    """One row for each test image of each model's classes. Several models are episodes.

    `given` holds the probabilities of a single model, if they are known already.
    """
    tables = []
    for episode, model in enumerate(models):
        own = replace(test, rows=np.arange(len(test))).only(model.classes)
        contexts = () if own.contexts is None else own.contexts
        probabilities = model.predict(own.inputs) if given is None else given
        table = tabulate(model.classes, probabilities, own.labels, contexts)
        table.insert(0, "image", np.asarray(own.rows))
        more = {"aligned": own.aligned, "episode": episode if len(models) > 1 else None}
        tables.append(table.assign(**{k: v for k, v in more.items() if v is not None}))
    return pd.concat(tables, ignore_index=True)


def write_predictions(path: Path, table: pd.DataFrame) -> None:
    rows = table.assign(confidence=table["confidence"].map("{:.4f}".format)).astype(str)
    files.write_text(path, table_text(list(rows.columns), rows.itertuples(index=False)))
