"""A saved model's scores on a user's labelled files.

A detector's scores on a user's photos with boxes.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from figureground.data.layouts import annotations, photos
from figureground.data.layouts.entries import Entry
from figureground.data.layouts.names import listing, the
from figureground.errors import FiguregroundError
from figureground.evaluation import detection
from figureground.evaluation.calibration import false_accepts
from figureground.evaluation.scores import score, tabulate
from figureground.model.classifier import NO_DETECTOR, Classifier
from figureground.model.detector import THRESHOLD, Detector, search
from figureground.model.inference import probabilities_of, scratch_folder, unlabelled, unreadable
from figureground.model.rejection import accepts
from figureground.support.jobs import log

#: The splits that are scored in place of all the images: the first that there is.
UNSEEN = ("test", "validation")


def evaluate_any(
    model: Classifier,
    source: Path,
    threshold: float | None,
    metadata: Path | None,
    unknown: Path | None,
    skip_broken: bool,
) -> dict[str, Any]:
    """Of photos with boxes, or else of labelled crops."""
    with scratch_folder() as scratch:
        if model.detects and (scenes := annotations.scan(source, scratch)):
            pass  # torchvision is slow to import

            if metadata or unknown:
                raise FiguregroundError(
                    f"{source} has boxes, and metadata and unknown are for crops. Leave them out."
                )
            return evaluate_boxes(model, scenes, source, threshold, skip_broken)
        try:
            return evaluate(model, source, metadata, unknown, skip_broken)
        except FiguregroundError:
            if not model.detects and annotations.has_boxes(source, scratch):
                raise FiguregroundError(f"{source} has boxes. {NO_DETECTOR}") from None
            raise


def evaluate(
    model: Classifier, source: Path, metadata: Path | None, unknown: Path | None, skip_broken: bool
) -> dict[str, Any]:
    if unknown and not model.threshold:
        raise FiguregroundError("unknown: the model has no threshold, so it accepts all. Give one.")
    broken: dict[str, str] = {}
    with scratch_folder() as scratch:
        entries = photos.scan(source, scratch, metadata=metadata, allow_empty=True)
        split = next((name for name in UNSEEN if any(e.split == name for e in entries)), None)
        if split:
            count, entries = len(entries), [entry for entry in entries if entry.split == split]
            log.info("Scoring the %s split: %d of the %d images.", split, len(entries), count)
        elif any(entry.split == "train" for entry in entries):
            split = "train" if all(entry.split == "train" for entry in entries) else None
            log.warning(
                "%s has no test or validation split, so training images are scored. "
                "If the model was trained on them, the scores are too high.",
                source,
            )
        photos.require_known(entries, model.classes, "the model")
        entries, probabilities = probabilities_of(model, entries, broken)
        _, strangers = probabilities_of(
            model, unlabelled([unknown] if unknown else [], scratch), broken
        )
    if broken and not (skip_broken and entries):
        raise unreadable(broken, "" if skip_broken else ", or use --skip-broken")
    labels = np.array([model.classes.index(entry.label) for entry in entries])
    scores = score(
        tabulate(model.classes, probabilities, labels, [e.context for e in entries]),
        model.threshold,
    )
    scores["split"] = split
    if len(strangers):
        scores["false_accepts"] = false_accepts(accepts(strangers.max(1), model.threshold))
    return scores | {"broken": [{"path": name, "reason": why} for name, why in broken.items()]}


def evaluate_boxes(
    model: Classifier,
    scenes: Sequence[annotations.Scene],
    source: Path,
    threshold: float | None,
    skip_broken: bool,
) -> dict[str, Any]:
    detector, classes = Detector(model, threshold=0), model.classes
    labels = {label for scene in scenes for label in scene.labels}
    if others := sorted(labels - set(classes)):
        if len(others) == len(labels):
            raise FiguregroundError(
                f"{source} has only {the('class', others)}, and the model knows "
                f"{listing(classes)}. Give the boxes the model's names."
            )
        log.warning("The model does not know %s, whose boxes are left out.", the("class", others))
    by_path, broken = {str(scene.file): scene for scene in scenes}, dict[str, str]()
    entries = (Entry(path, scene.file, "") for path, scene in by_path.items())
    found, truth = [], []
    for photo in search(detector, entries, len(by_path), broken):
        scene, (_, height, width) = by_path[str(photo.path)], photo.pixels.shape
        boxes = zip(scene.in_pixels(width, height), scene.labels, scene.crowds, strict=True)
        rows = [(*box, classes.index(name), crowd) for box, name, crowd in boxes if name in classes]
        truth.append(np.array(rows, float).reshape(-1, 6))
        found.append(photo.boxes)
    if broken and not (skip_broken and found):
        raise unreadable(broken, "" if skip_broken else ", or use --skip-broken")
    scores = detection.score(found, truth, classes, THRESHOLD if threshold is None else threshold)
    return scores | {"broken": [{"path": name, "reason": why} for name, why in broken.items()]}
