"""The commands, as Python functions. Progress goes to the logger `figureground`."""

import os
from collections.abc import Iterable
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from figureground.errors import FiguregroundError
from figureground.support import files

if TYPE_CHECKING:
    from figureground.model.classifier import Classifier
    from figureground.model.photos import Photo

Place: TypeAlias = "str | os.PathLike[str]"
Model: TypeAlias = "Classifier | Place"


def _study(command: str, output: Place, result: str, **options: Any) -> dict[str, Any]:
    from figureground.studies.commands import run_study

    folder = Path(output).expanduser()
    run_study(command, folder, options)
    return {} if options.get("preview") else files.read_document(folder / f"{result}.json", result)


def learn(templates: Place, output: Place, **options: Any) -> dict[str, Any]:
    """Train on drawings, put the model in `output`, and return the content of report.json.

    `options` are those of `figureground learn`, such as `effort="quick"`.
    """
    return _study("learn", output, "report", templates=templates, **options)


def audit(images: Place, output: Place, **options: Any) -> dict[str, Any]:
    """Look for a shortcut in labelled images, and return the content of audit.json."""
    return _study("audit", output, "audit", images=images, **options)


def debias(images: Place, output: Place, **options: Any) -> dict[str, Any]:
    """Train past a shortcut, put the model in `output`, and return the content of report.json."""
    return _study("debias", output, "report", images=images, **options)


def opened(model: Model, threshold: float | None = None) -> "Classifier":
    """A model or its folder, with `threshold` in place of its own."""
    from figureground.model.classifier import Classifier

    found = copy(model) if isinstance(model, Classifier) else Classifier.load(model)
    if threshold is not None:
        if not 0 <= threshold <= 1:
            raise FiguregroundError(f"threshold: should be from 0 to 1 (got {threshold}).")
        found.threshold = threshold
    return found


def predict(
    model: Model, images: "Place | Photo | Iterable[Place | Photo]", threshold: float | None = None
) -> list[dict[str, Any]]:
    """A `path`, `label` and `confidence` for each image in files, folders or archives.

    It also takes photographs as `Classifier.prepare` does. Their `path` is None.
    """
    from figureground.model import inference

    return inference.predict_any(opened(model, threshold), images)


def detect(
    model: Model,
    images: "Place | Photo | Iterable[Place | Photo]",
    threshold: float | None = None,
    coco: "Place | None" = None,
    draw: "Place | None" = None,
) -> list[dict[str, Any]]:
    """A `path`, `label`, `confidence`, `x1`, `y1`, `x2` and `y2` for each object in whole photos.

    It takes what `predict` does, and a model learned with `scenes=True`. `coco` is a JSON file to
    write the boxes to, and `draw` a folder for the photos with their boxes drawn.
    """
    from figureground.model import detector, inference
    from figureground.report import detections

    places = (Path(place) if place else None for place in (coco, draw))
    finder = detector.Detector(opened(model, threshold), threshold)
    rows, broken = detections.detect(finder, images, *places)
    if broken:
        raise inference.unreadable(broken)
    return rows


def evaluate(
    model: Model,
    images: Place,
    threshold: float | None = None,
    metadata: "Place | None" = None,
    unknown: "Place | None" = None,
    skip_broken: bool = False,
) -> dict[str, Any]:
    """Scores from 0 to 1 on labelled images, or on their test or else validation split.

    `unknown` holds images of none of the model's classes, on which false accepts are counted.
    Photos with COCO or YOLO boxes give the average precision of `detect` instead.
    """
    from figureground.evaluation import user_files

    columns, strangers = (Path(place) if place else None for place in (metadata, unknown))
    return user_files.evaluate_any(
        opened(model, threshold), Path(images), threshold, columns, strangers, skip_broken
    )


def explain(model: Model, image: Place, output: Place) -> None:
    """Draw where the model finds its evidence in an image, or in each of a folder.

    `output` is one PNG, or a folder for one an image.
    """
    from figureground.report import explaining

    explaining.explain(opened(model), Path(image), Path(output))


def export(model: Model, output: Place, threshold: float | None = None) -> None:
    """Write one ONNX file that goes from raw photographs to class names, or to named boxes."""
    from figureground.model import export as exporting

    exporting.export(opened(model, threshold), Path(output), threshold)
