"""The outputs of `detect`: rows, a COCO file, photos with their boxes, and tables of scores."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain, count, groupby
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

from figureground.data.layouts.entries import Entry
from figureground.errors import FiguregroundError
from figureground.model import inference
from figureground.model.detector import Detector, Searched, search, search_video
from figureground.report.page import percent, table
from figureground.report.table import Table
from figureground.support import files, outputs
from figureground.synthesis.signs.lettering import font

SUFFIX = "-boxes.jpg"
INK, PAPER = "black", (255, 235, 0)
#: The most classes in the table of the worst.
WORST = 10


def detect(
    detector: Detector, images: Any, coco: Path | None, pictures: Path | None, every: int = 1
) -> tuple[list[dict[str, Any]], inference.Unreadable]:
    """A row for each object in `images`, and the files that cannot be read."""
    inference.check_every(every)
    if coco:
        if coco.suffix.lower() != ".json":
            raise FiguregroundError(f"{coco}: name a file that ends in .json.")
        outputs.require_replaceable(coco, _is_our_coco)
    if pictures and pictures.is_file():
        raise FiguregroundError(f"{pictures} is a file. Name a folder for the pictures.")
    rows: list[dict[str, Any]] = []
    broken: inference.Unreadable = {}
    document, taken = _empty_coco(detector.classes), set[str]()
    with inference.scratch_folder() as scratch:
        for photo in _searched(detector, _listed(images, scratch), every, broken):
            rows += photo.rows(detector.classes)
            _add_to_coco(document, photo)
            if pictures:
                path = _picture_path(pictures, _stem(photo), taken)
                outputs.save_picture(_drawn(photo, detector.classes), path)
    if coco:
        files.write_text(coco, json.dumps(document))
    return rows, broken


def _listed(images: Any, scratch: Path) -> list[Any]:
    """An entry for each image file, a path for each video, and the images in memory, in order."""
    listed: list[Any] = []
    for image in inference.one_or_many(images):
        if inference.is_video(image):
            listed.append(Path(image))
        elif inference.is_path(image):
            listed += _photos_in(Path(image), scratch)
        else:
            listed.append(image)
    return listed


def _searched(
    detector: Detector, listed: Sequence[Any], every: int, broken: inference.Unreadable
) -> Iterator[Searched]:
    for are_videos, some in groupby(listed, inference.is_path):
        if are_videos:
            for video in some:
                yield from search_video(detector, video, every, broken)
        else:
            yield from search(detector, list(some), broken)


def _stem(photo: Searched) -> str:
    stem = Path(photo.path or "image").stem
    return f"{stem}-{photo.place['frame']:06}" if photo.place else stem


def _is_our_coco(path: Path) -> bool:
    with path.open("rb") as file:
        return b'"figureground.detections"' in file.read(200)


def _photos_in(source: Path, scratch: Path) -> list[Entry]:
    """The images that `source` leads to, without those that an earlier run drew into a folder."""
    found = inference.list_files([source], scratch)
    if source.is_file():
        return found
    return [e for e in found if not (e.name.endswith(SUFFIX) and outputs.is_our_picture(e.file))]


def _picture_path(folder: Path, stem: str, taken: set[str]) -> Path:
    """Where to draw a photo. It is numbered if this run, or a file of the user's, has its name."""
    stems = chain([stem], (f"{stem}-{number}" for number in count(2)))
    paths = (folder / f"{each}{SUFFIX}" for each in stems)
    unused = (path for path in paths if path.name.casefold() not in taken)
    path = next(path for path in unused if outputs.is_replaceable(path, outputs.is_our_picture))
    taken.add(path.name.casefold())
    return path


def _empty_coco(classes: Sequence[str]) -> dict[str, Any]:
    categories = [{"id": number, "name": name} for number, name in enumerate(classes, 1)]
    info = files.stamp("detections")
    return {"info": info, "images": [], "categories": categories, "annotations": []}


def _add_to_coco(document: dict[str, Any], photo: Searched) -> None:
    images, annotations = document["images"], document["annotations"]
    _, height, width = photo.pixels.shape
    images.append(
        {"id": len(images) + 1, "file_name": photo.path, "width": width, "height": height}
        | photo.place
    )
    for x1, y1, x2, y2, index, confidence in photo.boxes.tolist():
        box = [round(value, 1) for value in (x1, y1, x2 - x1, y2 - y1)]
        annotations.append(
            {"id": len(annotations) + 1, "image_id": len(images), "category_id": int(index) + 1}
            | {"bbox": box, "area": round(box[2] * box[3], 2), "iscrowd": 0}
            | {"score": round(confidence, 4)}
        )


def _drawn(photo: Searched, classes: Sequence[str]) -> Image.Image:
    """The photo with its boxes. Each label goes to the side of its box where it hides least."""
    image = Image.fromarray(photo.pixels.transpose(1, 2, 0))
    draw, size = ImageDraw.Draw(image), max(max(image.size) // 90, 12)
    taken = [tuple(box[:4]) for box in photo.boxes.tolist()]
    for x1, y1, x2, y2, index, confidence in photo.boxes.tolist():
        draw.rectangle((x1, y1, x2, y2), outline=PAPER, width=max(size // 7, 2))
        text, face = f" {classes[int(index)]} {confidence:.2f} ", font("DejaVuSans", size)
        width, height = draw.textlength(text, face), 1.25 * size
        corners = (x1, y1 - height), (x2, y1), (x1, y2), (x1 - width, y1)
        inside = (
            (max(min(x, image.width - width), 0), max(min(y, image.height - height), 0))
            for x, y in corners
        )
        places = [(x, y, x + width, y + height) for x, y in inside]
        place = min(places, key=lambda place: sum(_overlap(place, other) for other in taken))
        taken.append(place)
        draw.rectangle(place, PAPER)
        draw.text(place[:2], text, INK, face)
    return image


def _overlap(one: Sequence[float], other: Sequence[float]) -> int:
    width, height = (min(one[k + 2], other[k + 2]) - max(one[k], other[k]) for k in (0, 1))
    return round(max(width, 0) * max(height, 0))


def finding(scores: dict[str, Any]) -> str:
    """A sentence or two on a detector's scores, to open the report of `learn`."""
    photos, wrong = f"{scores['images']:,} real photos", f"{scores['false_per_image']:.2f}"
    if not scores["objects"]:
        return f"In {photos} without any object, the detector draws {wrong} wrong boxes a photo. "
    return (
        f"The detector finds and names {percent(scores['recall'], *scores['recall_interval'])} of "
        f"{scores['objects']:,} objects in {photos}, with {wrong} wrong boxes a photo. "
        f"Its mAP is {percent(scores['map'])}. "
    )


def score_tables(scores: dict[str, Any]) -> list[Table]:
    named = {
        "ap": "AP, all classes as one",
        "map": "mAP over the classes present",
        "map_50_95": "mAP at IoUs from 0.5 to 0.95",
        "precision": f"Precision, from a confidence of {scores['threshold']:g}",
        "recall": "Recall, likewise",
    }
    rows = [
        (name, percent(scores[key], *scores.get(f"{key}_interval", ())))
        for key, name in named.items()
        if scores[key] is not None
    ]
    rows.append(("Wrong boxes a photo, likewise", f"{scores['false_per_image']:.2f}"))
    note = f"On {scores['objects']:,} objects in {scores['images']:,} photos, at an IoU of 0.5."
    tables = [table("Scores", note, ("Measure", "Value"), rows)]
    worst = sorted(scores["classes"].items(), key=lambda pair: pair[1])[:WORST]
    if cells := [(name, percent(ap)) for name, ap in worst if ap < 0.995]:
        tables.append(table("Worst classes", "By average precision.", ("Class", "AP"), cells))
    return tables
