"""Readers of brand logos: drawings of them, and their crops in Flickr Logos 27."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from figureground.data.images import pictures
from figureground.data.images.cropping import fit_one
from figureground.data.store import Store

ANNOTATIONS = "flickr_logos_27_dataset_training_set_annotation.txt"


def _key(brand: str) -> str:
    """A brand's name as the files of both sets spell it."""
    return "".join(filter(str.isalnum, brand)).lower()


def read_logo_drawings(paths: Sequence[Path], brands: Sequence[str], size: int) -> Store:
    """The drawing of each of `brands` as RGBA, from square files that are named after them."""
    files = {path.stem: path for path in paths}
    drawings = [pictures.open_rgba(files[_key(brand)]).resize((size, size)) for brand in brands]
    images = np.stack([np.asarray(drawing) for drawing in drawings]).transpose(0, 3, 1, 2)
    return Store(images, np.arange(len(brands), dtype=np.int64), tuple(brands))


def read_logo_crops(paths: Sequence[Path], brands: Sequence[str], size: int) -> Store:
    """The largest logo of each annotated photo of `brands`, squeezed into a square."""
    places = {_key(brand): place for place, brand in enumerate(brands)}
    with zipfile.ZipFile(paths[0]) as archive:
        table = next(name for name in archive.namelist() if name.endswith(ANNOTATIONS))
        folder = table.removesuffix(ANNOTATIONS) + "flickr_logos_27_dataset_images/"
        boxes: dict[tuple[int, str], list[tuple[int, ...]]] = {}
        for line in archive.read(table).decode().splitlines():
            name, brand, _, *box = line.split()
            if _key(brand) in places:
                boxes.setdefault((places[_key(brand)], name), []).append(tuple(map(int, box)))
        images, labels = [], []
        for (label, name), own in sorted(boxes.items()):
            left, top, right, bottom = max(own, key=lambda b: (b[2] - b[0]) * (b[3] - b[1]))
            with archive.open(folder + name) as file:
                photo = np.asarray(Image.open(file).convert("RGB")).transpose(2, 0, 1)
            if (crop := photo[:, top:bottom, left:right]).size:
                images.append(fit_one(crop, size, "whole"))
                labels.append(label)
    return Store(np.stack(images), np.array(labels, np.int64), tuple(brands), crop=("whole", 1))
