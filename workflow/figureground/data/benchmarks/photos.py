"""Readers of photograph archives: class folders, Waterbirds, CelebA, CIFAR-10 and Grocery Store."""

import csv
import hashlib
import re
import tarfile
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from figureground.data.images.cropping import fit_one
from figureground.data.store import Store
from figureground.errors import FiguregroundError, suggest
from figureground.support.messages import Progress


def squares(
    archive: zipfile.ZipFile,
    names: Sequence[str],
    size: int,
    crop: tuple[str, float],
    scratch: Path | None = None,
) -> NDArray[np.uint8]:
    """The named photographs as (N, 3, size, size), cropped as a saved model crops its input.

    With a `scratch` folder they are held in a nameless file there, and not in memory.
    """
    shape, progress = (len(names), 3, size, size), Progress(len(names))
    images: NDArray[np.uint8]
    if scratch:
        with tempfile.TemporaryFile(dir=scratch) as spill:
            images = np.memmap(spill, np.uint8, "w+", shape=shape)
    else:
        images = np.empty(shape, np.uint8)
    for row, name in enumerate(names):
        with archive.open(name) as file:
            photo = np.asarray(Image.open(file).convert("RGB"))
        images[row] = fit_one(photo.transpose(2, 0, 1), size, *crop)
        progress.update(row + 1)
    return images


def read_photo_zip(
    paths: Sequence[Path],
    pattern: str,
    size: int,
    centre: float | None = None,
) -> Store:
    """A zip of photographs whose paths name their class, and perhaps their domain.

    `pattern` finds `label` and `domain` in a path without its suffix. An image is squeezed, or else
    cut to the share `centre` of its short side. The order is a shuffle by name, so it is the same
    in every copy and any stretch of it is a fair sample.
    """
    crop = ("centre", centre) if centre else ("whole", 1)
    with zipfile.ZipFile(paths[0]) as archive:
        found = [
            (name, match)
            for name in archive.namelist()
            if name.lower().endswith((".jpg", ".png"))
            if (match := re.search(pattern, name[:-4]))
        ]
        if not found:
            raise FiguregroundError(
                f"No .jpg or .png in {paths[0].name} matches {pattern}. Correct it."
            )
        found.sort(key=lambda item: hashlib.sha256(item[1][0].encode()).digest())
        images = squares(archive, [name for name, _ in found], size, crop)
    classes, labels = np.unique([match["label"] for _, match in found], return_inverse=True)
    domains = np.array([match["domain"] for _, match in found]) if "<domain>" in pattern else None
    return Store(
        images, labels.astype(np.int64), tuple(classes.tolist()), domains=domains, crop=crop
    )


CLASSES = ("landbird", "waterbird")
SPLITS = ("train", "validation", "test")


def read_waterbirds(paths: Sequence[Path], size: int) -> Store:
    """A zip whose metadata.csv gives each image's class, background and split.

    The store's contexts are land and water, and its domains are the published splits.
    """
    with zipfile.ZipFile(paths[0]) as archive:
        table = min(
            (name for name in archive.namelist() if name.endswith("/metadata.csv")), key=len
        )
        rows = list(csv.DictReader(archive.read(table).decode().splitlines()))
        names = [table.removesuffix("metadata.csv") + row["img_filename"] for row in rows]
        images = squares(archive, names, size, ("whole", 1))
    labels, places, splits = (np.array([int(r[k]) for r in rows]) for k in ("y", "place", "split"))
    return Store(images, labels, CLASSES, places, np.array(SPLITS)[splits])


def read_celeba(paths: Sequence[Path], size: int, label: str, context: str) -> Store:
    """A zip of the aligned faces, with the lists of attributes and splits beside it or inside it.

    `label` and `context` name attributes. The context is numbered so that in training, context k is
    more common in class k than in the other. The store's domains are the published splits.
    """
    with zipfile.ZipFile(paths[0]) as archive:
        header, attributes = _celeba_list(paths, archive, "list_attr_celeba")
        _, partition = _celeba_list(paths, archive, "list_eval_partition")
        for name in (label, context):
            if name not in header:
                raise FiguregroundError(
                    f"CelebA has no attribute '{name}'. {suggest(name, header)}"
                )
        members = {PurePosixPath(name).name: name for name in archive.namelist()}
        for name in attributes:
            if name not in members or name not in partition:
                raise FiguregroundError(
                    f"{paths[0].name} or the list of splits lacks {name}. Get all of CelebA again."
                )
        names = [members[name] for name in attributes]
        images = squares(archive, names, size, ("centre", 1), scratch=paths[0].parent)
    labels, contexts = (
        np.array([row[header.index(name)] == "1" for row in attributes.values()], np.int64)
        for name in (label, context)
    )
    splits = np.array([SPLITS[int(partition[name][0])] for name in attributes])
    if np.cov(labels[splits == "train"], contexts[splits == "train"])[0, 1] < 0:
        contexts = 1 - contexts
    return Store(images, labels, (f"not {label}", label), contexts, splits, crop=("centre", 1))


def _celeba_list(
    paths: Sequence[Path], archive: zipfile.ZipFile, stem: str
) -> tuple[list[str], dict[str, list[str]]]:
    """The headings of one of CelebA's lists, as text or as Kaggle's CSV, and each image's row."""
    beside = (path.read_bytes() for path in paths if path.stem == stem)
    inside = (archive.read(name) for name in archive.namelist() if PurePosixPath(name).stem == stem)
    if not (content := next(beside, None) or next(inside, None)):
        raise FiguregroundError(f"CelebA needs {stem}.txt or .csv. Add it to the source's files.")
    rows = [line.replace(",", " ").split() for line in content.decode("utf-8-sig").splitlines()]
    of_images = {row[0]: row[1:] for row in rows if row and row[0].endswith(".jpg")}
    header = next((row for row in rows if len(row) > 1 and row[0] not in of_images), [])
    return [name for name in header if name != "image_id"], of_images


def read_cifar(paths: Sequence[Path], batches: str) -> Store:
    """CIFAR-10's binary archive or its PNG edition, which has the same images in another order.

    The images are sorted by their pixels, so that both editions give the same store.
    """
    store = _as_stored(paths, batches)
    keys = [hashlib.sha256(image.tobytes()).hexdigest() for image in store.images]
    return replace(store.take(np.lexsort((store.labels, np.array(keys)))), crop=None)


def _as_stored(paths: Sequence[Path], batches: str) -> Store:
    """A record of the binary archive is a label byte, then three planes of 32 by 32."""
    if not tarfile.is_tarfile(paths[0]):
        folder = "test" if batches == "test_batch" else "train"
        return read_photo_zip(paths, rf"/{folder}/(?P<label>\w+)/[^/]+$", 32)
    with tarfile.open(paths[0]) as archive:
        contents = {
            PurePosixPath(member.name).name: file.read()
            for member in archive
            if (file := archive.extractfile(member))
        }
    joined = b"".join(contents[name] for name in sorted(contents) if name.startswith(batches))
    records = np.frombuffer(joined, np.uint8).reshape(-1, 1 + 3 * 32 * 32)
    classes = tuple(contents["batches.meta.txt"].decode().split())
    return Store(records[:, 1:].reshape(-1, 3, 32, 32), records[:, 0].astype(np.int64), classes)


def read_grocery(paths: Sequence[Path], listing: str, size: int, every: int = 1) -> Store:
    """The Grocery Store set: a catalogue picture of each class, and photographs from shops.

    `listing` is `classes.csv` for the catalogue pictures, or else the list of a split, of which
    one photo in `every` is taken.
    """
    with zipfile.ZipFile(paths[0]) as archive:
        top = archive.namelist()[0].partition("/")[0] + "/dataset/"

        def rows(name: str) -> list[list[str]]:
            return list(csv.reader(archive.read(top + name).decode().splitlines()))

        classes = rows("classes.csv")[1:]
        pictures = [[row[4].lstrip("/"), row[1]] for row in classes]
        listed = pictures if listing == "classes.csv" else rows(listing)[::every]
        images = squares(archive, [top + row[0] for row in listed], size, ("whole", 1))
    labels = np.array([int(row[1]) for row in listed])
    return Store(images, labels, tuple(row[0] for row in classes), crop=("whole", 1))
