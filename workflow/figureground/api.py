"""The commands as Python functions. docs/api.md is made from these docstrings.

Each raises FiguregroundError on bad input, and logs its progress to the logger `figureground`.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from figureground.errors import FiguregroundError
from figureground.support import files

if TYPE_CHECKING:
    from figureground.model.classifier import Classifier
    from figureground.model.photos import Photo

Place: TypeAlias = str | os.PathLike[str]
Model: TypeAlias = "Classifier | Place"
Images: TypeAlias = "Place | Photo | Iterable[Place | Photo]"
Effort: TypeAlias = Literal["quick", "standard", "long"]
Crop: TypeAlias = Literal["whole", "centre"]
Kind: TypeAlias = Literal["sign", "stroke", "product", "logo"]


def learn(
    templates: Place,
    output: Place,
    *,
    kind: Kind | None = None,
    effort: Effort = "standard",
    scenes: bool = False,
    fresh: bool = False,
    characters: str | Sequence[str] | None = None,
    backgrounds: Place | None = None,
    photos: Place | None = None,
    train_on_photos: bool = False,
    backbone: str | None = None,
    preview: bool = False,
    reject: bool = False,
    unknown: Place | None = None,
    size: int | None = None,
    rotation: float | None = None,
    blur: float | None = None,
    colour: float | None = None,
    skip_broken: bool = False,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    cores: int | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """Train a classifier, or a detector, from drawings alone.

    Args:
        templates: A folder of drawings, as `NAME.png` or `NAME/*`, or a font.
        output: A new or empty folder, or an earlier output, for the model and its report.
        kind: `sign` for coloured artwork, `stroke` for line glyphs, `product` for catalogue
            photos, `logo` for brand logos. By default it is guessed.
        effort: How long to train: `quick`, `standard` or `long`.
        scenes: Also learn to find the objects in whole photos, for `detect`.
        fresh: Train from scratch, even if the drawings only add classes to the model in `output`.
        characters: The characters to learn from a font, such as `"ABC123"`.
        backgrounds: Photos of the places where the objects will be, without the objects.
        photos: Real photos in class folders, to score and calibrate on. With `scenes` they may
            instead be whole photos with COCO or YOLO boxes, which score the detector.
        train_on_photos: For products and logos, also learn from `photos`.
        backbone: For products and logos, the pretrained encoder, by name or folder.
        preview: Write preview.html, and stop before training.
        reject: Let the model answer "none of these" when it is unsure.
        unknown: Photos of other things, which set the threshold for "none of these".
        size: The side of the network's input, in pixels.
        rotation: The standard deviation of the objects' tilt, in degrees.
        blur: A multiple of the usual blur, from 0 to 3.
        colour: How far inks may fade, from 0 to the usual 1.
        skip_broken: Go on without the images that cannot be read.
        settings: Any settings of the method, such as `{"updates": 500}`.
        seed: The seed of all random choices.
        cores: How many cores to use. By default, all.
        device: `auto`, `cpu`, `cuda` or `mps`.

    Returns:
        The content of report.json, or an empty dict after a preview.
    """
    return _run("learn", "report", locals())


def audit(
    images: Place,
    output: Place,
    *,
    model: Place | None = None,
    predictions: Place | None = None,
    namer: str | None = None,
    effort: Effort = "standard",
    metadata: Place | None = None,
    size: int | None = None,
    crop: Crop = "whole",
    zoom: float = 1,
    backbone: str | None = None,
    reuse: Place | None = None,
    shards: int | None = None,
    label: str | None = None,
    context: str | None = None,
    seed: int = 0,
    cores: int | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """Find, show and name the shortcuts that give the class of labelled images away.

    Args:
        images: Class folders, a CSV of `path,label`, or an archive.
        output: A new or empty folder, or an earlier output, for the report.
        model: Your own classifier, to check whether it leans on a cue: an ONNX file, or a folder
            that transformers or timm has saved.
        predictions: A CSV of `path,prediction`, to check a model by its answers alone.
        namer: The SigLIP that names the cues of photographs, by its name or folder, or `none`.
        effort: How long to work: `quick`, `standard` or `long`.
        metadata: A CSV of `path` and further columns, such as `context` or `item`.
        size: The side of the network's input, in pixels.
        crop: `whole` squeezes each image into a square, and `centre` takes its central square.
        zoom: The share of that square's side to keep.
        backbone: A pretrained network by name or folder, or `none`. By default, as suits the
            images.
        reuse: An earlier output, whose pass through the backbone is taken over.
        shards: How many jobs share the training images' pass through the backbone.
        label: For CelebA, the attribute that is the class.
        context: For CelebA, the attribute that is the context.
        seed: The seed of all random choices.
        cores: How many cores to use. By default, all.
        device: `auto`, `cpu`, `cuda` or `mps`.

    Returns:
        The content of audit.json.
    """
    return _run("audit", "audit", locals())


def debias(
    images: Place,
    output: Place,
    *,
    method: str | None = None,
    ignore: str | Sequence[str] | None = None,
    namer: str | None = None,
    effort: Effort = "standard",
    metadata: Place | None = None,
    preview: bool = False,
    reject: bool = False,
    size: int | None = None,
    crop: Crop = "whole",
    zoom: float = 1,
    flip: bool = False,
    backbone: str | None = None,
    reuse: Place | None = None,
    shards: int | None = None,
    label: str | None = None,
    context: str | None = None,
    repeats: int | None = None,
    skip_broken: bool = False,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    cores: int | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """Train a classifier past its shortcuts, and compare it with ordinary training.

    Args:
        images: Class folders, a CSV of `path,label`, or an archive.
        output: A new or empty folder, or an earlier output, for the model and its report.
        method: Any method for real images, such as `erm` or `lff`, or your own `FILE.py`. By
            default `figure-ground` for photographs, and `context-swap` for glyphs and icons.
            Only the default for photographs also finds and removes cues.
        ignore: What to remove besides the confirmed cues: the id of a cue, such as `cue-1`, a
            column of the metadata, or a phrase, such as "a watermark".
        namer: The SigLIP that names the cues and matches such a phrase with one, or `none`.
        effort: How long to train: `quick`, `standard` or `long`.
        metadata: A CSV of `path` and further columns, such as `context` or `item`.
        preview: Write preview.html, and stop before training.
        reject: Let the model answer "none of these" when it is unsure.
        size: The side of the network's input, in pixels.
        crop: `whole` squeezes each image into a square, and `centre` takes its central square.
        zoom: The share of that square's side to keep.
        flip: Also train on mirrored images.
        backbone: A pretrained network by name or folder, or `none`. By default, as suits the
            images.
        reuse: An earlier output, whose pass through the backbone is taken over.
        shards: How many jobs share the training images' pass through the backbone.
        label: For CelebA, the attribute that is the class.
        context: For CelebA, the attribute that is the context.
        repeats: How many seeds each method gets. By default, as `effort` has it.
        skip_broken: Go on without the images that cannot be read.
        settings: Any settings of the method, such as `{"epochs": 5}`.
        seed: The seed of all random choices.
        cores: How many cores to use. By default, all.
        device: `auto`, `cpu`, `cuda` or `mps`.

    Returns:
        The content of report.json, or an empty dict after a preview.
    """
    return _run("debias", "report", locals())


def _run(command: str, result: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Run a command's study, and read the document `result` from its output."""
    from figureground.studies.commands import run_study

    options = {key: value for key, value in arguments.items() if value is not None}
    folder = Path(options.pop("output")).expanduser()
    run_study(command, folder, options)
    return {} if options.get("preview") else files.read_document(folder / f"{result}.json", result)


def predict(
    model: Model, images: Images, threshold: float | None = None, *, every: int = 1
) -> list[dict[str, Any]]:
    """Name the object in each image.

    Args:
        model: The folder of a model, or a `Classifier`.
        images: Files, folders, archives, videos or images in memory: one, or any number.
        threshold: Answer "none of these" below this confidence. By default, the model's own.
        every: Read only every so many frames of a video.

    Returns:
        A `path`, `label` and `confidence` for each image, in order. An image in memory has the
        path None. A video has a row for each frame, with its `frame` and its `time` in seconds.
    """
    from figureground.model import inference

    rows, broken = inference.predict(open_model(model, threshold), images, every)
    inference.require_readable(broken)
    return rows


def detect(
    model: Model,
    images: Images,
    threshold: float | None = None,
    coco: Place | None = None,
    draw: Place | None = None,
    *,
    every: int = 1,
) -> list[dict[str, Any]]:
    """Find the objects in whole photos.

    Args:
        model: A model that was learned with `scenes=True`: its folder, or a `Classifier`.
        images: Files, folders, archives, videos or images in memory: one, or any number.
        threshold: The least confidence of a box. By default it is 0.5, and a model with a
            threshold of its own also drops each box whose crop is "none of these".
        coco: A JSON file to write the boxes to.
        draw: A folder for the photos with their boxes drawn.
        every: Search only every so many frames of a video.

    Returns:
        A `path`, `label`, `confidence`, `x1`, `y1`, `x2` and `y2` for each object. In a video
        it also has its `frame`, and the `time` of that in seconds.
    """
    from figureground.model import detector, inference
    from figureground.report import detections

    finder = detector.Detector(open_model(model, threshold), threshold)
    rows, broken = detections.detect(finder, images, _path(coco), _path(draw), every)
    inference.require_readable(broken)
    return rows


def evaluate(
    model: Model,
    images: Place,
    threshold: float | None = None,
    metadata: Place | None = None,
    unknown: Place | None = None,
    skip_broken: bool = False,
) -> dict[str, Any]:
    """Score a model on labelled images, leaving out those that it was trained on.

    Args:
        model: The folder of a model, or a `Classifier`.
        images: Class folders, a CSV or an archive, of which the test or else the validation split
            is scored if there is one. Photos with COCO or YOLO boxes score a detector.
        threshold: Answer "none of these" below this confidence. By default, the model's own.
        metadata: A CSV of `path` and `context`, which adds each class's score in each context.
        unknown: Images of none of the model's classes, on which false accepts are counted.
        skip_broken: Go on without the images that cannot be read.

    Returns:
        Scores from 0 to 1, as `figureground evaluate --json` prints them.
    """
    from figureground.evaluation import user_files

    return user_files.evaluate(
        open_model(model, threshold),
        Path(images),
        threshold=threshold,
        metadata=_path(metadata),
        unknown=_path(unknown),
        skip_broken=skip_broken,
    )


def explain(model: Model, image: "Place | Photo", output: Place) -> None:
    """Draw where the model finds its evidence.

    Args:
        model: The folder of a model, or a `Classifier`.
        image: One image, as a file or in memory, or a folder or archive of images.
        output: A PNG file for one sheet, or a folder for one picture an image.
    """
    from figureground.report import explaining

    explaining.explain(open_model(model), image, Path(output))


def export(
    model: Model,
    output: Place,
    threshold: float | None = None,
    *,
    int8: bool = False,
    images: "Images | None" = None,
) -> dict[str, Any]:
    """Write one ONNX file that goes from raw photos to class names, or to named boxes.

    Args:
        model: The folder of a model, or a `Classifier`.
        output: The file to write, whose name ends in `.onnx`.
        threshold: Answer "none of these" below this confidence. By default, the model's own.
        int8: Store the weights as 8-bit integers, which may change some answers.
        images: With `int8`, images on which to count the answers that change. They need no labels.

    Returns:
        The file's size as `bytes`. With `int8` also `float_bytes`, the number of `images` that
        were compared, and in `changed` the `path`, `before` and `after` of each whose answer
        differs.
    """
    from figureground.model import export as exporting

    opened = open_model(model, threshold)
    return exporting.export(opened, Path(output), threshold, int8=int8, images=images)


def open_model(model: Model, threshold: float | None = None) -> "Classifier":
    """Load a model's folder, or copy a model, and give it `threshold` if that is set."""
    from figureground.model.classifier import Classifier

    opened = copy(model) if isinstance(model, Classifier) else Classifier.load(model)
    if threshold is not None:
        if not 0 <= threshold <= 1:
            raise FiguregroundError(f"threshold: should be from 0 to 1 (got {threshold}).")
        opened.threshold = threshold
    return opened


def _path(place: Place | None) -> Path | None:
    return Path(place) if place else None
