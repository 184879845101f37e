"""`evaluate`: a saved model's scores on a user's labelled crops, or on photos with boxes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from figureground.data.layouts import annotations, photos
from figureground.data.layouts.entries import Entry
from figureground.data.layouts.names import the
from figureground.errors import FiguregroundError
from figureground.evaluation import detection
from figureground.evaluation.calibration import false_accepts
from figureground.evaluation.scores import score, tabulate
from figureground.model import inference
from figureground.model.classifier import NO_DETECTOR, Classifier, accepts
from figureground.support import files
from figureground.support.messages import log

#: Of these splits, the first that the images have is scored in place of all of them.
HELD_OUT = ("test", "validation")
#: The file beside a model that lists its training images, and the digits kept of each checksum.
TRAINED_ON, DIGITS = "trained-on.json", 16


def evaluate(
    model: Classifier,
    source: Path,
    *,
    threshold: float | None,
    metadata: Path | None,
    unknown: Path | None,
    skip_broken: bool,
) -> dict[str, Any]:
    """Score detections if `source` has boxes, and else classes. See `api.evaluate`."""
    with inference.scratch_folder() as scratch:
        if model.detects and (scenes := annotations.scan(source, scratch)):
            if metadata or unknown:
                raise FiguregroundError(
                    f"{source} has boxes, and metadata and unknown are for crops. Leave them out."
                )
            if others := annotations.other_classes(scenes, model.classes, source):
                named = the("class", others)
                log.warning("The model does not know %s, whose boxes are left out.", named)
            return score_boxes(model, scenes, threshold, skip_broken)
        try:
            return _score_crops(model, source, scratch, metadata, unknown, skip_broken)
        except FiguregroundError:
            if not model.detects and annotations.has_boxes(source, scratch):
                raise FiguregroundError(f"{source} has boxes. {NO_DETECTOR}") from None
            raise


def _score_crops(
    model: Classifier,
    source: Path,
    scratch: Path,
    metadata: Path | None,
    unknown: Path | None,
    skip_broken: bool,
) -> dict[str, Any]:
    if unknown and not model.threshold:
        raise FiguregroundError("unknown: the model has no threshold, so it accepts all. Give one.")
    split, listed = _held_out(photos.scan(source, scratch, metadata=metadata, allow_empty=True))
    entries = _unseen(model, listed, source)
    trained_on = len(listed) - len(entries)
    photos.require_known(entries, model.classes, "the model")

    broken: inference.Unreadable = {}
    entries, probabilities = inference.probabilities_of(model, entries, broken)
    others = inference.list_files([unknown], scratch) if unknown else []
    _, of_unknowns = inference.probabilities_of(model, others, broken)
    skipped = _skipped(broken, skip_broken, len(entries))

    labels = np.array([model.classes.index(entry.label) for entry in entries])
    predictions = tabulate(
        model.classes, probabilities, labels, [entry.context for entry in entries]
    )
    scores = score(predictions, model.threshold) | {"split": split, "trained_on": trained_on}
    if len(of_unknowns):
        scores["false_accepts"] = false_accepts(accepts(of_unknowns.max(1), model.threshold))
    return scores | {"broken": skipped}


def _held_out(entries: list[Entry]) -> tuple[str | None, list[Entry]]:
    """The name and the images of the split to score. Without a held-out one, all are scored."""
    for split in HELD_OUT:
        if chosen := [entry for entry in entries if entry.split == split]:
            log.info("Scoring the %s split: %d of the %d images.", split, len(chosen), len(entries))
            return split, chosen
    return ("train" if all(entry.split == "train" for entry in entries) else None), entries


def _unseen(model: Classifier, entries: list[Entry], source: Path) -> list[Entry]:
    """Leave out the files that the model was trained on, whatever they are called now."""
    if model.folder is None or not (path := model.folder / TRAINED_ON).is_file():
        if any(entry.split == "train" for entry in entries):
            log.warning(
                "%s has no test or validation split, so training images are scored. "
                "If the model was trained on them, the scores are too high.",
                source,
            )
        return entries
    checksums = files.read_document(path, "trained-on").get("checksums")
    if not isinstance(checksums, list):
        raise files.damaged(path, "it lists no checksums")
    seen = set(map(str, checksums))
    unseen = [entry for entry in entries if entry.checksum[:DIGITS] not in seen]
    if not unseen:
        raise FiguregroundError(
            f"The model was trained on all {len(entries):,} images to be scored in {source}, so a "
            "score would say nothing of new ones. Give other images, or see the model's report."
        )
    if count := len(entries) - len(unseen):
        log.warning(
            "The model was trained on %d of the %d images, which are left out.", count, len(entries)
        )
    return unseen


def score_boxes(
    model: Classifier,
    scenes: Sequence[annotations.Scene],
    threshold: float | None,
    skip_broken: bool,
) -> dict[str, Any]:
    """Score the model as a detector. Boxes of classes that it lacks are left out."""
    from figureground.model.detector import THRESHOLD, Detector, search  # slow to import

    classes = model.classes
    by_path = {str(scene.file): scene for scene in scenes}
    entries = [Entry(path, scene.file, "") for path, scene in by_path.items()]
    broken: inference.Unreadable = {}
    found, truth = [], []
    for photo in search(Detector(model, threshold, keeps_unsure=True), entries, broken):
        scene, (_, height, width) = by_path[str(photo.path)], photo.pixels.shape
        boxes = zip(scene.in_pixels(width, height), scene.labels, scene.crowds, strict=True)
        rows = [(*box, classes.index(name), crowd) for box, name, crowd in boxes if name in classes]
        truth.append(np.array(rows, float).reshape(-1, 6))
        found.append(photo.boxes)
    skipped = _skipped(broken, skip_broken, len(found))
    scores = detection.score(found, truth, classes, THRESHOLD if threshold is None else threshold)
    return scores | {"broken": skipped}


def _skipped(
    broken: inference.Unreadable, skip_broken: bool, readable: int
) -> list[dict[str, str]]:
    """List the unreadable files. They are an error unless they may be skipped and others remain."""
    if not skip_broken:
        inference.require_readable(broken, "Replace or remove them, or use --skip-broken.")
    if not readable:
        inference.require_readable(broken)
    return [{"path": name, "reason": why} for name, why in broken.items()]
