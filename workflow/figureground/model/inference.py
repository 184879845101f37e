"""Reads a user's images, from files or from memory, and gives a saved model's answers to them."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from figureground.data.images.limits import broken_lines
from figureground.data.images.pictures import Broken, enough_for
from figureground.data.layouts import photos
from figureground.data.layouts.entries import Entry
from figureground.errors import FiguregroundError
from figureground.model.classifier import Classifier
from figureground.model.photos import Photo, as_pixels, is_photo, is_several
from figureground.support.messages import Progress

BATCH = 64
COLUMNS = ("path", "label", "confidence")

#: For each file that cannot be read, its name and the reason.
Unreadable = dict[str, str]


def predict(model: Classifier, images: Any) -> tuple[list[dict[str, Any]], Unreadable]:
    """A row for each readable image among paths and images in memory, in their order."""
    rows: list[dict[str, Any]] = []
    broken: Unreadable = {}
    enough = enough_for(model.side, *model.crop)
    for are_paths, some in groupby(one_or_many(images), is_path):
        if are_paths:
            with scratch_folder() as scratch:
                listed = list_files(map(Path, some), scratch)
                entries, found = probabilities_of(model, listed, broken)
            rows += [_row(model, e.name, each) for e, each in zip(entries, found, strict=True)]
            continue
        while batch := [model.prepare(as_pixels(each, enough)) for each in islice(some, BATCH)]:
            rows += [_row(model, None, each) for each in model.predict(np.stack(batch))]
    return rows, broken


def _row(model: Classifier, path: str | None, probabilities: NDArray[np.float32]) -> dict[str, Any]:
    cells = path, model.answer(probabilities), float(probabilities.max())
    return dict(zip(COLUMNS, cells, strict=True))


def probabilities_of(
    model: Classifier, entries: Sequence[Entry], broken: Unreadable
) -> tuple[list[Entry], NDArray[np.float32]]:
    """The readable entries and their probabilities. The others are added to `broken`."""
    readable, found = [], [np.zeros((0, len(model.classes)), np.float32)]
    progress = Progress(len(entries), interval=10, unit="image")
    for start in range(0, len(entries), BATCH):
        images = []
        for entry in entries[start : start + BATCH]:
            try:
                images.append(model.prepare(entry.pixels(enough_for(model.side, *model.crop))))
                readable.append(entry)
            except Broken as reason:
                broken[entry.name] = str(reason)
        if images:
            found.append(model.predict(np.stack(images)))
        progress.update(min(start + BATCH, len(entries)))
    return readable, np.concatenate(found)


def decoded(
    images: "Sequence[Entry | Photo]", broken: Unreadable, enough: int | None = None
) -> Iterator[tuple[str | None, NDArray[np.uint8]]]:
    """Each readable image's name and pixels (3, H, W), one at a time, as photos are large.

    An image in memory has no name. Files that cannot be read are added to `broken`.
    """
    progress = Progress(len(images), interval=10, unit="image")
    for done, image in enumerate(images, 1):
        if isinstance(image, Entry):
            try:
                pixels = image.pixels(enough)
            except Broken as reason:
                broken[image.name] = str(reason)
            else:
                yield image.name, pixels
        else:
            yield None, as_pixels(image, enough)
        progress.update(done)


def require_readable(broken: Unreadable, advice: str = "Replace or remove them.") -> None:
    if broken:
        lines = broken_lines(broken)
        raise FiguregroundError(f"{len(broken):,} image(s) cannot be read:{lines}\n{advice}")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder to unpack archives in."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def list_files(sources: Iterable[Path], scratch: Path) -> list[Entry]:
    """The images in files, folders and archives, each named by its path as the user gave it."""
    entries = []
    for source in sources:
        for entry in photos.scan_unlabelled(source, scratch):
            is_packed = entry.file.is_relative_to(scratch)
            name = source / entry.name if is_packed else entry.file
            entries.append(replace(entry, name=str(name)))
    return entries


def list_images(images: Any, scratch: Path) -> "list[Entry | Photo]":
    """The files that the paths among `images` lead to, and the images in memory, in order."""
    found: list[Entry | Photo] = []
    for image in one_or_many(images):
        found += list_files([Path(image)], scratch) if is_path(image) else [image]
    return found


def one_or_many(images: Any) -> Iterable[Any]:
    """Wrap a single path or image in a list, and leave a collection of them as it is."""
    is_one_photo = is_photo(images) and not is_several(images)
    if is_path(images) or is_one_photo or not isinstance(images, Iterable):
        return [images]
    return images


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)
