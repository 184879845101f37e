"""Analyses beyond crops of known classes: refusing unknown ones, and searching whole scenes."""

import time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from figureground.data.store import batches
from figureground.errors import FiguregroundError
from figureground.evaluation import detection
from figureground.evaluation.analyses.subject import Subject
from figureground.evaluation.scores import write_predictions
from figureground.model.classifier import accepts
from figureground.model.detector import THRESHOLD, Detector
from figureground.support.intervals import percent
from figureground.support.messages import Progress

ACCEPTED = 0.95  # the share of the known classes' images at which false accepts are counted
SHARES = ("ap", "map", "map_50_95", "precision", "recall")


def analyse_rejection(subject: Subject) -> dict[str, Any]:
    """How well a model that learned only some classes tells the others from them."""
    model, test = subject.models[0], subject.test
    is_known = np.isin(test.classes, model.classes)[test.labels]
    if is_known.all():
        raise FiguregroundError("analyses: rejection needs unknown classes. Set `known: 0.5`.")
    confidence = model.predict(test.inputs).max(1)
    threshold = float(np.quantile(confidence[is_known], 1 - ACCEPTED, method="lower"))
    shipped = {}
    if model.threshold is not None:
        is_accepted = accepts(confidence, model.threshold)
        shipped["known_accepted"] = percent(is_accepted[is_known])
        shipped["unknown_accepted"] = percent(is_accepted[~is_known])
    return shipped | {
        "false_accepts": percent(accepts(confidence[~is_known], threshold)),
        "auroc": round(100 * roc_auc_score(is_known, confidence), 3),
        "known": int(is_known.sum()),
        "unknown": int((~is_known).sum()),
    }


def analyse_scenes(subject: Subject) -> dict[str, Any]:
    """A detector's average precision in per cent, and its speed. Its boxes are the predictions."""
    (model,), test = subject.models, subject.test
    assert test.boxes is not None
    detector, found, seconds = Detector(model, keeps_unsure=True), [], []
    progress = Progress(len(test), interval=10, unit="image")
    for (image,) in batches(test.images, 1):
        start = time.perf_counter()
        found.append(detector.find(image))
        seconds.append(time.perf_counter() - start)
        progress.update(len(found))
    truth = [np.pad(boxes[boxes[:, 4] >= 0], ((0, 0), (0, 1))) for boxes in test.boxes]
    scores = detection.score(found, truth, model.classes, THRESHOLD)
    rows = [
        (image, model.classes[int(index)], confidence, *np.round(box, 1))
        for image, boxes in enumerate(found)
        for *box, index, confidence in boxes.tolist()
    ]
    table = pd.DataFrame(
        rows, columns=["image", "prediction", "confidence", "x1", "y1", "x2", "y2"]
    )
    write_predictions(subject.folder / "predictions.csv", table)
    return {
        **{key: round(100 * (scores[key] or 0), 3) for key in SHARES},
        **{key: scores[key] for key in ("images", "objects", "false_per_image")},
        "seconds": round(float(np.median(seconds)), 3),
    }
