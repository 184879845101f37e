"""One of a user's images, with what is known of it before it is decoded.

Remembers the checksums of a user's files, so that planning again reads only changed ones.

A study's images, part by part, as the plan found them. Jobs read this instead of the folder.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from figureground.data.images import pictures
from figureground.errors import FiguregroundError
from figureground.support import files

SPLITS = {
    **dict.fromkeys(("train", "training", "0"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "1"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "2"), "test"),
    **dict.fromkeys(("evaluation", "holdout", "heldout"), "test"),
}


@dataclass
class Entry:
    #: Its path from the input's folder, with forward slashes.
    name: str
    file: Path
    label: str
    #: `train`, `validation`, `test`, or empty where the user has not said.
    split: str = ""
    #: Images of one item stay in one split.
    item: str = ""
    #: Any other columns, such as `context`, `domain`, a camera or a date.
    metadata: dict[str, str] = field(default_factory=dict)
    #: Its place in `file`, if that is an array of images.
    index: int | None = None

    @cached_property
    def checksum(self) -> str:
        """Empty for a file that cannot be read, which decoding reports."""
        if self.index is not None:
            return hashlib.sha256(self.pixels().tobytes()).hexdigest()
        try:
            return checksum_of(self.file)
        except OSError:
            return ""

    @property
    def context(self) -> str:
        return self.metadata.get("context") or self.metadata.get("domain", "")

    def pixels(self, enough: int | None = None) -> NDArray[np.uint8]:
        """(3, H, W). Raises `pictures.Broken`."""
        if self.index is None:
            return pictures.open_photo(self.file, enough)
        return np.array(read_array(self.file)[self.index].transpose(2, 0, 1), order="C")


def checksum_of(path: Path) -> str:
    return files.sha256(path)


def read_array(path: Path) -> NDArray[np.uint8]:
    try:
        return _mapped(path, path.stat().st_mtime_ns)
    except (OSError, ValueError, EOFError):
        raise FiguregroundError(
            f"{path} is missing or is no plain array. Save it with numpy.save, without objects."
        ) from None


@lru_cache(4)
def _mapped(path: Path, version: int) -> NDArray[np.uint8]:
    return np.load(path, mmap_mode="r", allow_pickle=False)


def digest(entries: Iterable[Entry]) -> str:
    """Of all that decoding depends on. Where the files lie, and when they were saved, is not."""
    lines = (f"{entry.name}\0{entry.label}\0{entry.checksum}\n" for entry in entries)
    return hashlib.sha256("".join(lines).encode()).hexdigest()[:16]


#: Nanoseconds. A file this new could change again without its times showing it.
RECENT = 3 * 10**9


def recall_checksums(entries: Sequence[Entry], path: Path) -> None:
    """Give each entry its checksum from the file at `path` if that still holds, and update it."""
    try:
        known = files.read_document(path, "checksums")["files"]
    except (FiguregroundError, KeyError):
        known = {}
    found, settled = {}, time.time_ns() - RECENT
    for entry in (entry for entry in entries if entry.index is None):
        with suppress(OSError):  # decoding reports it
            name, state = os.fspath(entry.file), entry.file.stat()
            marks = [state.st_size, state.st_ino, state.st_mtime_ns, state.st_ctime_ns]
            if (saved := known.get(name)) and saved[1:] == marks:
                entry.checksum = saved[0]
            if entry.checksum and max(state.st_mtime_ns, state.st_ctime_ns) < settled:
                found[name] = [entry.checksum, *marks]
    if found != known:
        files.write_text(path, json.dumps(files.stamp("checksums") | {"files": found}))


def write_listing(folder: Path, parts: Mapping[str, Sequence[Entry]]) -> Path:
    """The file is named after its content."""
    rows = {
        part: [vars(e) | {"file": str(e.file.absolute()), "checksum": e.checksum} for e in entries]
        for part, entries in parts.items()
    }
    content = json.dumps(files.stamp("listing") | {"parts": rows}, sort_keys=True)
    path = folder / f"{hashlib.sha256(content.encode()).hexdigest()[:16]}.json"
    if not path.is_file():
        files.write_text(path, content)
    return path


def read_listing(path: Path, part: str) -> list[Entry]:
    entries = []
    for row in files.read_document(path, "listing")["parts"][part]:
        checksum = row.pop("checksum")
        entries.append(Entry(**row | {"file": Path(row["file"])}))
        entries[-1].checksum = checksum
    return entries
