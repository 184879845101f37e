"""Reads tables that list images: manifests of labels, and columns to add to known images.

A row may name its image by a path, a path from another machine, an id, or Label Studio's address.
"""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from figureground.data.images.formats import SUFFIXES
from figureground.data.layouts import columns
from figureground.data.layouts.columns import Rows
from figureground.data.layouts.entries import Entry
from figureground.data.layouts.names import images_under, listing, text
from figureground.data.layouts.splits import mentioned_in, split_of
from figureground.errors import FiguregroundError

#: How Label Studio refers to a local file, to an uploaded one, and to one in a store.
ADDRESS = re.compile(r".*?/data/local-files/\?d=([^&]*)|/data/upload/(.*)|[a-z0-9]{2,}://([^?#]*)")


def spellings(name: str) -> list[str]:
    """The paths that `name` may stand for, the likeliest first."""
    if not (match := ADDRESS.match(name)):
        return [name]
    path = "/" + text(unquote(match[match.lastindex or 0])).replace("\\", "/").lstrip("/")
    return [name, path, re.sub(r"/[0-9a-f]{8}-(?=[^/]*$)", "/", path)]  # an upload gets a prefix


def without_extension(name: str) -> str:
    stem, dot, extension = name.rpartition(".")
    return stem if (dot + extension).lower() in SUFFIXES else name


class Locator:
    """Finds the files that the rows of one manifest name."""

    def __init__(self, manifest: Path, ignored: Collection[Path] = ()) -> None:
        self.folder, self.ignored = manifest.parent, ignored
        self.split = mentioned_in(manifest.stem)

    @cached_property
    def _names(self) -> dict[str, list[tuple[str, Path]]]:
        """Each image below the manifest, under its file name with and without the extension."""
        found = defaultdict(list)
        for file in images_under(self.folder, self.ignored):
            for key in {text(file.name), without_extension(text(file.name))}:
                found[key].append((text(file.relative_to(self.folder).as_posix()), file))
        return dict(found)

    @cached_property
    def folders(self) -> set[str]:
        """The folders below the manifest that hold images."""
        return {name.rpartition("/")[0] for found in self._names.values() for name, _ in found}

    @cached_property
    def _splits(self) -> set[str]:
        return {mentioned_in(part) for folder in self.folders for part in folder.split("/")}

    def find(self, name: str, split: str, where: str) -> tuple[str, Path]:
        """The image's name and file. A missing file is left for decoding to report."""
        for spelling in spellings(name):
            if file := self._at(spelling):
                is_inside = spelling != name and file.is_relative_to(self.folder)
                return text(file.relative_to(self.folder).as_posix()) if is_inside else name, file
        found = self.candidates(name, split)
        if len(found) > 1:
            raise FiguregroundError(
                f"{where}: '{name}' could be {listing((name for name, _ in found), 3)}. "
                "Write its whole path, or move the CSV into the folder of its images."
            )
        return found[0] if found else (name, self.folder / name)

    def candidates(self, name: str, split: str = "") -> list[tuple[str, Path]]:
        """The images whose path ends in `name`, narrowed to those of the table's or row's split.

        Kaggle's train.csv means the images in train/, whose numbers test/ may repeat.
        """
        for spelling in spellings(name):
            ending = f"/{spelling.lstrip('/')}"
            found = [
                (known, file)
                for known, file in self._names.get(ending.rpartition("/")[2], ())
                if spelling != name  # an address tells little of the folders here
                or any(f"/{each}".endswith(ending) for each in (known, without_extension(known)))
            ]
            wanted = self.split or (split if len(found) > 1 else "")
            if wanted and wanted in self._splits:
                found = [
                    each for each in found if wanted in map(mentioned_in, each[0].split("/")[:-1])
                ]
            if found:
                return found
        return []

    def _at(self, name: str) -> Path | None:
        """The file at `name`, or at the longest end of a full path from another machine."""
        path = PureWindowsPath(name)
        tails = ["/".join(path.parts[n:]) for n in range(1, len(path.parts))] if path.anchor else []
        for tail in (name, *tails):
            for spelling in (tail, unicodedata.normalize("NFD", tail)):
                if os.path.isfile(self.folder / spelling):  # noqa: PTH113 (a name may be too long)
                    return self.folder / spelling
        return None


def _fill(entry: Entry, row: dict[str, str], where: str) -> Entry:
    """Give `entry` the split, the item and the other columns of its row."""
    row.pop(columns.DOUBTFUL, None)
    if (split := row.pop("split", "")) and not split_of(split):
        raise FiguregroundError(f"{where}: unknown split '{split}'. Use train, validation or test.")
    entry.split = split_of(split) or entry.split
    entry.item = row.pop("item", "") or entry.item
    entry.metadata |= {key: value for key, value in row.items() if value}
    return entry


def read_manifest(path: Path, ignored: Collection[Path] = ()) -> list[Entry]:
    entries, locator = [], Locator(path, ignored)
    for line, row in columns.read(path).rows.items():
        if columns.DOUBTFUL in row:
            raise FiguregroundError(
                f"{path} has no column 'label', and 'y' could be a class or a position. "
                "Call the column of classes 'label', or give 'y' another name."
            )
        if "label" not in row:
            raise FiguregroundError(f"{path} has no column 'label'. Its columns: {', '.join(row)}.")
        name, label, where = row.pop("path"), row.pop("label"), f"{path}, line {line}"
        if not name or not label:
            raise FiguregroundError(f"{where} has no {'label' if name else 'path'}. Fill it in.")
        name, file = locator.find(name, split_of(row.get("split", "")), where)
        entries.append(_fill(Entry(name, file, label), row, where))
    return entries


def is_about_images(table: Rows, path: Path, ignored: Collection[Path]) -> bool:
    """Whether the rows are images. A table of `id,label` may instead give names to classes."""
    if not table.is_by_id:
        return bool(table.rows)
    locator = Locator(path, ignored)
    named = sum(bool(locator.candidates(row["path"])) for row in table.rows.values())
    return named > max(len(table.rows) / 2, len(locator.folders))


def matched_rows(
    entries: Sequence[Entry], path: Path
) -> Iterator[tuple[list[Entry], dict[str, str], str]]:
    """Each row of a CSV, with the entries that it names and where it stands."""
    by_file_name = defaultdict(list)
    for entry in entries:
        for name in {entry.name, without_extension(entry.name)}:
            by_file_name[name.rpartition("/")[2]].append((f"/{name}", entry))
    for line, row in columns.read(path).rows.items():
        given, found = row.pop("path"), list[Entry]()
        for name in (f"/{spelling}" for spelling in spellings(given)):
            namesakes = by_file_name[name.rpartition("/")[2]]
            found = found or [entry for known, entry in namesakes if name.endswith(known)]
            found = found or [entry for known, entry in namesakes if known.endswith(name)]
        if len({entry.name for entry in found}) != 1:
            fix = "Write its path from the images' folder"
            if not found:
                fix += " or remove the row"
            raise FiguregroundError(
                f"{path}, line {line}: '{given}' names {len(found)} of the images. {fix}."
            )
        yield found, row, f"{path}, line {line}"


def add_columns(entries: Sequence[Entry], path: Path) -> None:
    """Give `entries` the columns of a CSV, which may list only some of them."""
    for found, row, where in matched_rows(entries, path):
        row.pop("label", None)
        for entry in found:
            _fill(entry, dict(row), where)
