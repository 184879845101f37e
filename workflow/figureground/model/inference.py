"""A saved model's predictions for a user's files."""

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
from figureground.model.photos import is_photo, is_several
from figureground.support.messages import Progress

BATCH = 64


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def probabilities_of(
    model: Classifier, entries: Sequence[Entry], broken: dict[str, str]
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
        found += [model.predict(np.stack(images))] if images else []
        progress.update(min(start + BATCH, len(entries)))
    return readable, np.concatenate(found)


def unreadable(broken: dict[str, str], fix: str = "") -> FiguregroundError:
    return FiguregroundError(
        f"{len(broken):,} image(s) cannot be read:{broken_lines(broken)}\n"
        f"Replace or remove them{fix}."
    )


def unlabelled(sources: Iterable[Path], scratch: Path) -> list[Entry]:
    """Named by a path that leads to them from where the user stands."""
    entries = []
    for source in sources:
        for entry in photos.scan_unlabelled(source, scratch):
            is_packed = entry.file.is_relative_to(scratch)
            entries.append(
                replace(entry, name=str(source / entry.name if is_packed else entry.file))
            )
    return entries


def predict(
    model: Classifier, sources: Iterable[Path]
) -> tuple[list[dict[str, Any]], dict[str, str]]:
    """A row for each readable image, and why each of the others is not."""
    broken: dict[str, str] = {}
    with scratch_folder() as scratch:
        entries, probabilities = probabilities_of(model, unlabelled(sources, scratch), broken)
    found = zip(entries, probabilities, strict=True)
    return [_row(model, entry.name, each) for entry, each in found], broken


def several(images: Any) -> Iterable[Any]:
    """Of one path or photograph, or of any number."""
    is_one = isinstance(images, str) or not isinstance(images, Iterable)
    return [images] if is_one or (is_photo(images) and not is_several(images)) else images


def predict_any(model: Classifier, images: Any) -> list[dict[str, Any]]:
    """Of paths and of photographs in memory, in their order."""
    rows, broken = list[dict[str, Any]](), dict[str, str]()
    for are_paths, some in groupby(several(images), is_path):
        if are_paths:
            found, unread = predict(model, map(Path, some))
            rows, broken = rows + found, broken | unread
        while batch := [model.prepare(photo) for photo in islice(some, BATCH)]:
            rows += [_row(model, None, each) for each in model.predict(np.stack(batch))]
    if broken:
        raise unreadable(broken)
    return rows


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _row(model: Classifier, path: str | None, odds: NDArray[np.float32]) -> dict[str, Any]:
    return {"path": path, "label": model.answer(odds), "confidence": float(odds.max())}
