"""Readers of brand logos: drawings of them, and their photos in Flickr Logos 27."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from figureground.data.images import pictures
from figureground.data.images.cropping import fit_one
from figureground.data.store import Store

ANNOTATIONS = "flickr_logos_27_dataset_training_set_annotation.txt"

Annotated = tuple[NDArray[np.uint8], int, list[tuple[int, ...]]]


def _key(brand: str) -> str:
    """A brand's name as the files of both sets spell it."""
    return "".join(filter(str.isalnum, brand)).lower()


def read_logo_drawings(paths: Sequence[Path], brands: Sequence[str], size: int) -> Store:
    """The drawing of each of `brands` as RGBA, from square files that are named after them."""
    files = {path.stem: path for path in paths}
    drawings = [pictures.open_rgba(files[_key(brand)]).resize((size, size)) for brand in brands]
    images = np.stack([np.asarray(drawing) for drawing in drawings]).transpose(0, 3, 1, 2)
    return Store(images, np.arange(len(brands), dtype=np.int64), tuple(brands))


def _annotated(path: Path, brands: Sequence[str], every: int = 1) -> Iterator[Annotated]:
    """Each `every`-th photo of `brands`, as (3, H, W), with its label and its boxes."""
    places = {_key(brand): place for place, brand in enumerate(brands)}
    with zipfile.ZipFile(path) as archive:
        table = next(name for name in archive.namelist() if name.endswith(ANNOTATIONS))
        folder = table.removesuffix(ANNOTATIONS) + "flickr_logos_27_dataset_images/"
        boxes: dict[tuple[int, str], list[tuple[int, ...]]] = {}
        for line in archive.read(table).decode().splitlines():
            name, brand, _, *box = line.split()
            if _key(brand) in places:
                boxes.setdefault((places[_key(brand)], name), []).append(tuple(map(int, box)))
        for (label, name), own in sorted(boxes.items())[::every]:
            with archive.open(folder + name) as file:
                photo = np.asarray(Image.open(file).convert("RGB")).transpose(2, 0, 1)
            yield photo, label, list(dict.fromkeys(own))  # the table repeats them for its subsets


def read_logo_crops(paths: Sequence[Path], brands: Sequence[str], size: int) -> Store:
    """The largest logo of each annotated photo of `brands`, squeezed into a square."""
    images, labels = [], []
    for photo, label, boxes in _annotated(paths[0], brands):
        left, top, right, bottom = max(boxes, key=lambda b: (b[2] - b[0]) * (b[3] - b[1]))
        if (crop := photo[:, top:bottom, left:right]).size:
            images.append(fit_one(crop, size, "whole"))
            labels.append(label)
    return Store(np.stack(images), np.array(labels, np.int64), tuple(brands), crop=("whole", 1))


def read_logo_photos(paths: Sequence[Path], brands: Sequence[str], size: int, every: int) -> Store:
    """Each `every`-th whole photo with its boxes, squeezed into a square as a search does."""
    photos, labels, listed = zip(*_annotated(paths[0], brands, every), strict=True)
    boxes = np.full((len(photos), max(map(len, listed)), 5), -1, np.float32)
    for row, (photo, label, own) in enumerate(zip(photos, labels, listed, strict=True)):
        boxes[row, : len(own), :4] = size * np.array(own) / np.tile(photo.shape[:0:-1], 2)
        boxes[row, : len(own), 4] = label
    images = np.stack([fit_one(photo, size, "whole") for photo in photos])
    return Store(images, np.array(labels, np.int64), tuple(brands), boxes=boxes)
