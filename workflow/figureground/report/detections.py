"""What `detect` hands over: rows, a COCO file, pictures with their boxes; and a table of scores."""

import io
import json
from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

from figureground.data.layouts.entries import Entry
from figureground.errors import FiguregroundError
from figureground.model import inference
from figureground.model.detector import Detector, Searched, search
from figureground.report.page import percent, table
from figureground.report.table import Table
from figureground.support import files
from figureground.synthesis.signs.lettering import font

SUFFIX = "-boxes.jpg"
INK, PAPER = "black", (255, 235, 0)
WORST = 10


def detect(
    detector: Detector, images: Any, coco: Path | None, pictures: Path | None
) -> tuple[list[dict[str, Any]], dict[str, str]]:
    """A row for each object, and why some files cannot be read."""
    if coco and (coco.suffix.lower() != ".json" or coco.is_dir()):
        raise FiguregroundError(f"{coco}: name a file that ends in .json.")
    if coco and coco.is_file() and b'"figureground.detections"' not in coco.read_bytes()[:200]:
        raise FiguregroundError(f"{coco} was not written by detect. Name another file.")
    if pictures and pictures.is_file():
        raise FiguregroundError(f"{pictures} is a file. Name a folder for the pictures.")
    rows, broken, names = [], dict[str, str](), set[str]()
    document = _empty_coco(detector.classes)
    with inference.scratch_folder() as scratch:
        given: list[Any] = []
        for image in inference.several(images):
            given += _entries(Path(image), scratch) if inference.is_path(image) else [image]
        for photo in search(detector, given, len(given), broken):
            rows += photo.rows(detector.classes)
            _add_to_coco(document, photo)
            if pictures:
                name = _unused(Path(photo.path or "image").stem, names)
                files.write_bytes(pictures / f"{name}{SUFFIX}", drawn(photo, detector.classes))
    if coco:
        files.write_text(coco, json.dumps(document))
    return rows, broken


def _entries(source: Path, scratch: Path) -> list[Entry]:
    """Without the pictures of an earlier run, which may lie among the photos of a folder."""
    found = inference.unlabelled([source], scratch)
    return [entry for entry in found if source.is_file() or not entry.name.endswith(SUFFIX)]


def _unused(stem: str, taken: set[str]) -> str:
    names = chain([stem], (f"{stem}-{number}" for number in count(2)))
    name = next(name for name in names if name.casefold() not in taken)
    taken.add(name.casefold())
    return name


def _empty_coco(classes: Sequence[str]) -> dict[str, Any]:
    categories = [{"id": number, "name": name} for number, name in enumerate(classes, 1)]
    info = files.stamp("detections")
    return {"info": info, "images": [], "categories": categories, "annotations": []}


def _add_to_coco(document: dict[str, Any], photo: Searched) -> None:
    images, annotations = document["images"], document["annotations"]
    _, height, width = photo.pixels.shape
    images.append(
        {"id": len(images) + 1, "file_name": photo.path, "width": width, "height": height}
    )
    for x1, y1, x2, y2, index, confidence in photo.boxes.tolist():
        box = [round(value, 1) for value in (x1, y1, x2 - x1, y2 - y1)]
        annotations.append(
            {"id": len(annotations) + 1, "image_id": len(images), "category_id": int(index) + 1}
            | {"bbox": box, "area": round(box[2] * box[3], 2), "iscrowd": 0}
            | {"score": round(confidence, 4)}
        )


def drawn(photo: Searched, classes: Sequence[str]) -> bytes:
    """A JPEG, with each box's label above it, or else beside or below where that is taken."""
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
    buffer = io.BytesIO()
    image.save(buffer, "jpeg", quality=90)
    return buffer.getvalue()


def _overlap(one: Sequence[float], other: Sequence[float]) -> int:
    width, height = (min(one[k + 2], other[k + 2]) - max(one[k], other[k]) for k in (0, 1))
    return round(max(width, 0) * max(height, 0))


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
