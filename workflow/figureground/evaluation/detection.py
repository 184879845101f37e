"""Average precision of detections, by pycocotools."""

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
MOST = 300  # detections a photo that count


def _dataset(photos: Sequence[Boxes], classes: int, last: str) -> Any:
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


def _matched(found: Sequence[Boxes], truth: Sequence[Boxes], classes: int, named: bool) -> Any:
    from pycocotools.cocoeval import COCOeval

    with contextlib.redirect_stdout(io.StringIO()):  # it prints its progress
        sets = _dataset(truth, classes, "iscrowd"), _dataset(found, classes, "score")
        evaluation: Any = COCOeval(*sets, "bbox")
        options = evaluation.params
        options.useCats, options.maxDets, options.areaRng = int(named), [MOST], [[0, np.inf]]
        evaluation.evaluate()
        evaluation.accumulate()
    return evaluation


def score(
    found: Sequence[Boxes], truth: Sequence[Boxes], classes: Sequence[str], threshold: float
) -> dict[str, Any]:
    """Shares from 0 to 1, at an IoU of 0.5 but for `map_50_95`; None where nothing defines one.

    Average precision ranks all of `found`. Precision and recall take those from `threshold` on.
    """
    named, unnamed = (_matched(found, truth, len(classes), each) for each in (True, False))
    by_class = named.eval["precision"].mean(1)[..., 0, 0]  # (IoUs, classes), -1 for an absent one
    present = np.flatnonzero(by_class[0] >= 0).tolist()
    right = shown = 0
    for each in filter(None, named.evalImgs):
        counts = (np.array(each["dtScores"]) >= threshold) & ~each["dtIgnore"][0].astype(bool)
        right, shown = (
            right + int((each["dtMatches"][0][counts] > 0).sum()),
            shown + int(counts.sum()),
        )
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
