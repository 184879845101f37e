"""Reads a user's images, from files, videos or memory, and gives a saved model's answers."""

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

from figureground.data.images import videos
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
#: The further keys of a row that is of a video's frame.
VIDEO_COLUMNS = ("frame", "time")

#: For each file that cannot be read, its name and the reason.
Unreadable = dict[str, str]


def predict(
    model: Classifier, images: Any, every: int = 1
) -> tuple[list[dict[str, Any]], Unreadable]:
    """A row for each readable image among paths and images in memory, in their order.

    A video gets a row for each `every`-th frame.
    """
    check_every(every)
    rows: list[dict[str, Any]] = []
    broken: Unreadable = {}
    for form, some in groupby(one_or_many(images), _form):
        if form == "video":
            for video in some:
                rows += _video_rows(model, Path(video), every, broken)
        elif form == "path":
            with scratch_folder() as scratch:
                listed = list_files(map(Path, some), scratch)
                entries, found = probabilities_of(model, listed, broken)
            rows += [_row(model, e.name, each) for e, each in zip(entries, found, strict=True)]
        else:
            enough = enough_for(model.side, *model.crop)
            while batch := [model.prepare(as_pixels(each, enough)) for each in islice(some, BATCH)]:
                rows += [_row(model, None, each) for each in model.predict(np.stack(batch))]
    return rows, broken


def _form(image: object) -> str:
    if is_video(image):
        return "video"
    return "path" if is_path(image) else "memory"


def _video_rows(
    model: Classifier, video: Path, every: int, broken: Unreadable
) -> Iterator[dict[str, Any]]:
    prepared = ((place(f), model.prepare(f.pixels)) for f in frames_of(video, every, broken))
    while batch := list(islice(prepared, BATCH)):
        places, images = zip(*batch, strict=True)
        for where, probabilities in zip(places, model.predict(np.stack(images)), strict=True):
            yield _row(model, str(video), probabilities) | where


def _row(model: Classifier, path: str | None, probabilities: NDArray[np.float32]) -> dict[str, Any]:
    cells = path, model.answer(probabilities), float(probabilities.max())
    return dict(zip(COLUMNS, cells, strict=True))


def frames_of(video: Path, every: int, broken: Unreadable) -> Iterator[videos.Frame]:
    """Each `every`-th frame. A video that cannot be read to its end is added to `broken`."""
    try:
        yield from videos.frames(video, every)
    except Broken as reason:
        broken[str(video)] = str(reason)


def place(frame: videos.Frame) -> dict[str, Any]:
    """The keys that say where in its video a frame is."""
    return dict(zip(VIDEO_COLUMNS, (frame.number, frame.time), strict=True))


def columns_for(columns: Sequence[str], sources: Iterable[Path]) -> Sequence[str]:
    """The columns to print: with the frame and time if any of `sources` is a video."""
    return (*columns, *VIDEO_COLUMNS) if any(map(is_video, sources)) else columns


def check_every(every: int) -> None:
    if not isinstance(every, int) or every < 1:
        raise FiguregroundError(f"every: should be a whole number from 1 (got {every}).")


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
        kind = "file" if any(map(is_video, broken)) else "image"
        raise FiguregroundError(f"{len(broken):,} {kind}(s) cannot be read:{lines}\n{advice}")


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


def is_video(value: Any) -> bool:
    return is_path(value) and videos.is_video(Path(value))
