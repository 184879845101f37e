"""A detector's average precision, precision and recall, by pycocotools."""

import contextlib
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from figureground.support.intervals import share

#: One photo's boxes (M, 6): x1, y1, x2, y2, the class, and then a detection's confidence, or
#: whether a true box is a crowd.
Boxes = NDArray[np.floating]
#: The most detections in one photo that are scored.
MAX_DETECTIONS = 300


def _dataset(photos: Sequence[Boxes], classes: int, last: str) -> Any:
    """Boxes as a COCO data set. `last` is COCO's name for their last column."""
    from pycocotools.coco import COCO

    rows = [(photo, *row) for photo, boxes in enumerate(photos) for row in boxes.tolist()]
    dataset: Any = COCO()
    dataset.dataset = {
        "images": [{"id": photo} for photo in range(len(photos))],
        "categories": [{"id": label} for label in range(classes)],
        "annotations": [
            {"id": number, "image_id": photo, "category_id": int(label), last: value}
            | {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1)}
            for number, (photo, x1, y1, x2, y2, label, value) in enumerate(rows, 1)
        ],
    }
    dataset.createIndex()
    return dataset


def _matched(found: Sequence[Boxes], truth: Sequence[Boxes], classes: int, by_class: bool) -> Any:
    """Match detections to true boxes: within each class, or with all classes as one."""
    from pycocotools.cocoeval import COCOeval

    with contextlib.redirect_stdout(io.StringIO()):  # it prints its progress
        sets = _dataset(truth, classes, "iscrowd"), _dataset(found, classes, "score")
        evaluation: Any = COCOeval(*sets, "bbox")
        options = evaluation.params
        options.useCats = 1 if by_class else 0
        options.maxDets, options.areaRng = [MAX_DETECTIONS], [[0, np.inf]]
        evaluation.evaluate()
        evaluation.accumulate()
    return evaluation


def score(
    found: Sequence[Boxes], truth: Sequence[Boxes], classes: Sequence[str], threshold: float
) -> dict[str, Any]:
    """Score each photo's detections against its true boxes, in shares from 0 to 1.

    The IoU is 0.5 except in `map_50_95`. A share is None where it has no denominator.
    Average precision ranks all of `found`. Precision and recall take those from `threshold` on.
    """
    named = _matched(found, truth, len(classes), by_class=True)
    unnamed = _matched(found, truth, len(classes), by_class=False)
    by_class = named.eval["precision"].mean(1)[..., 0, 0]  # (IoUs, classes), -1 for an absent one
    present = np.flatnonzero(by_class[0] >= 0).tolist()
    right = shown = 0
    for each in filter(None, named.evalImgs):
        is_shown = (np.array(each["dtScores"]) >= threshold) & ~each["dtIgnore"][0].astype(bool)
        right += int((each["dtMatches"][0][is_shown] > 0).sum())
        shown += int(is_shown.sum())
    objects = sum(int((boxes[:, 5] == 0).sum()) for boxes in truth)
    return {
        "images": len(truth),
        "objects": objects,
        "ap": float(unnamed.eval["precision"][0].mean()) if objects else None,
        "map": float(by_class[0, present].mean()) if objects else None,
        "map_50_95": float(by_class[:, present].mean()) if objects else None,
        "threshold": threshold,
        "precision": right / shown if shown else None,
        "precision_interval": share(right, shown)[1:] if shown else None,
        "recall": right / objects if objects else None,
        "recall_interval": share(right, objects)[1:] if objects else None,
        "false_per_image": (shown - right) / len(truth),
        "classes": {classes[label]: float(by_class[0, label]) for label in present},
    }
