"""Readers of German traffic signs: GTSRB's photographs, GTSDB's street scenes, and pictograms."""

import csv
import json
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image, ImageOps

from figureground.data.images.cropping import fit_one
from figureground.data.store import Store
from figureground.support.messages import Progress

CLASSES = 43


def read_gtsrb(paths: Sequence[Path], size: int) -> Store:
    """GTSRB, with each photograph resized whole, margin included, as in Jin and Rinard 2021.

    The first zip has the images. Their labels are in CSV files, there or in a second zip.
    """
    with ExitStack() as stack:
        archives = [stack.enter_context(zipfile.ZipFile(path)) for path in paths]
        # By stem, as copies differ in the images' format. Training stems repeat across classes.
        members = {
            (path.parent.name, path.stem): str(path)
            for path in map(PurePosixPath, archives[0].namelist())
            if path.suffix not in ("", ".csv", ".txt")
        }
        images, labels = [], []
        for table in sorted(n for n in archives[-1].namelist() if n.endswith(".csv")):
            folder = PurePosixPath(table).parent.name or "Images"
            for row in csv.DictReader(
                archives[-1].read(table).decode().splitlines(), delimiter=";"
            ):
                with archives[0].open(members[folder, Path(row["Filename"]).stem]) as file:
                    image = Image.open(file).convert("RGB")
                images.append(fit_one(np.asarray(image).transpose(2, 0, 1), size, "whole"))
                labels.append(int(row["ClassId"]))
    classes = tuple(map(str, range(CLASSES)))
    return Store(np.stack(images), np.array(labels, np.int64), classes)


HEIGHT, WIDTH = 800, 1360
TABLES = ("FullIJCNN2013/gt.txt", "/datasets/gtsdb/gt.json")
KEYS = ("left", "top", "right", "bottom", "objectId")


def _signs(archive: zipfile.ZipFile, table: str) -> dict[int, list[list[int]]]:
    """The boxes of each scene, from the original gt.txt or from a copy of it as JSON."""
    if table.endswith(".json"):
        scenes = json.loads(archive.read(table)).items()
        return {int(n): [[sign[key] for key in KEYS] for sign in signs] for n, signs in scenes}
    found = defaultdict(list)
    for name, *values in (line.split(";") for line in archive.read(table).decode().split()):
        found[int(Path(name).stem)].append(list(map(int, values)))
    return found


def read_gtsdb(paths: Sequence[Path], first: int, end: int) -> Store:
    """GTSDB's scenes from number `first` up to `end`, at full size and with a box for each sign.

    A scene's label is that of its first sign, or else 0.
    """
    with zipfile.ZipFile(paths[0]) as archive:
        table = next(name for name in archive.namelist() if name.endswith(TABLES))
        top, signs = PurePosixPath(table).parent, _signs(archive, table)
        scenes = sorted(
            (int(path.stem), str(path))
            for path in map(PurePosixPath, archive.namelist())
            if path.parent in (top, top / "images") and path.stem.isdigit() and path.suffix
            if first <= int(path.stem) < end
        )
        images = np.empty((len(scenes), 3, HEIGHT, WIDTH), np.uint8)
        boxes = np.full((len(scenes), max(map(len, signs.values())), 5), -1, np.float32)
        progress = Progress(len(scenes))
        for row, (number, name) in enumerate(scenes):
            with archive.open(name) as file:
                images[row] = np.asarray(Image.open(file).convert("RGB")).transpose(2, 0, 1)
            if own := signs.get(number):
                boxes[row, : len(own)] = np.add(own, (0, 0, 1, 1, 0))  # it lists the last pixel
            progress.update(row + 1)
    labels = boxes[:, 0, 4].clip(0).astype(np.int64)
    return Store(images, labels, tuple(map(str, range(CLASSES))), boxes=boxes)


def read_pictograms(paths: Sequence[Path], size: int) -> Store:
    """Coloured drawings on white, one file a class, each named after its class."""
    padded = [
        ImageOps.pad(Image.open(path).convert("RGB"), (size, size), color="white") for path in paths
    ]
    images = np.stack([np.asarray(image) for image in padded]).transpose(0, 3, 1, 2)
    return Store(images, np.arange(len(paths), dtype=np.int64), tuple(path.stem for path in paths))
