"""An `Entry` is one of a user's images, with what is known of it before a job decodes it.

Two cache files hold entries. The checksums file spares a second plan from reading unchanged
images. A listing tells the jobs which images the plan found, so that they need not search again.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from figureground.data import duplicates
from figureground.data.images import pictures
from figureground.errors import FiguregroundError
from figureground.support import files

#: Each usual name or number of a split -> our name for it.
SPLITS = {
    **dict.fromkeys(("train", "training", "0"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "1"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "2"), "test"),
    **dict.fromkeys(("evaluation", "holdout", "heldout"), "test"),
}


@dataclass
class Entry:
    """An image file, or one image of an array, with its label and its other columns."""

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
        """The SHA-256 of its content. Empty if it cannot be read, which decoding reports."""
        if self.index is not None:
            return hashlib.sha256(self.pixels().tobytes()).hexdigest()
        try:
            return files.sha256(self.file)
        except OSError:
            return ""

    @cached_property
    def signature(self) -> str:
        """The thumbnail by which near copies are found. Empty if it cannot be decoded."""
        return _decode_signature(self)

    @property
    def context(self) -> str:
        return self.metadata.get("context") or self.metadata.get("domain", "")

    def pixels(self, enough: int | None = None) -> NDArray[np.uint8]:
        """(3, H, W). Raises `pictures.Broken`."""
        if self.index is None:
            return pictures.open_photo(self.file, enough)
        return np.array(read_array(self.file)[self.index].transpose(2, 0, 1), order="C")


def read_array(path: Path) -> NDArray[np.uint8]:
    """A .npy file, mapped into memory and never unpickled."""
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
    """A hash of the images' names, labels and content. Moving their folder does not change it."""
    lines = (f"{entry.name}\0{entry.label}\0{entry.checksum}\n" for entry in entries)
    return hashlib.sha256("".join(lines).encode()).hexdigest()[:16]


#: Nanoseconds. A file this new could change again without its times showing it.
RECENT = 3 * 10**9
#: The most images that are decoded at once for their signatures, as each may be large.
THREADS = 4


def signatures(entries: Sequence[Entry]) -> list[str]:
    """Each entry's signature. Those that are not yet known are decoded in several threads."""
    unknown = [entry for entry in entries if "signature" not in vars(entry)]
    with ThreadPoolExecutor(min(THREADS, os.cpu_count() or 1)) as pool:
        # Not through the property, which before Python 3.12 lets in one thread at a time.
        for entry, signature in zip(unknown, pool.map(_decode_signature, unknown), strict=True):
            entry.signature = signature
    return [entry.signature for entry in entries]


def _decode_signature(entry: Entry) -> str:
    try:
        return duplicates.signature(entry.pixels(duplicates.ENOUGH))
    except pictures.Broken:
        return ""


def recall_checksums(entries: Sequence[Entry], path: Path) -> None:
    """Give each entry its checksum and signature, from the file at `path` where those still hold.

    The file is then brought up to date. One that is damaged is simply written again.
    """
    try:
        saved = files.read_document(path, "checksums")
    except FiguregroundError:
        saved = {}
    checksums = _recall_files(entries, saved.get("files", {}))
    known = saved.get("signatures", {})
    for entry in entries:
        if entry.checksum in known:
            entry.signature = known[entry.checksum]
    found = {e.checksum: s for e, s in zip(entries, signatures(entries), strict=True) if s}
    document = files.stamp("checksums") | {"files": checksums, "signatures": found}
    if document != saved:
        files.write_text(path, json.dumps(document))


def _recall_files(entries: Sequence[Entry], known: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
    """`known` and the result give each file's checksum, and then its size, inode and times."""
    found, settled = {}, time.time_ns() - RECENT
    for entry in (entry for entry in entries if entry.index is None):
        with suppress(OSError):  # decoding reports it
            name, state = os.fspath(entry.file), entry.file.stat()
            marks = [state.st_size, state.st_ino, state.st_mtime_ns, state.st_ctime_ns]
            if (saved := known.get(name)) and saved[1:] == marks:
                entry.checksum = saved[0]
            if entry.checksum and max(state.st_mtime_ns, state.st_ctime_ns) < settled:
                found[name] = [entry.checksum, *marks]
    return found


def write_listing(folder: Path, parts: Mapping[str, Sequence[Entry]]) -> Path:
    """Write each part's entries to a file in `folder`, named after its content, and return it."""
    rows = {
        part: [vars(e) | {"file": str(e.file.absolute()), "checksum": e.checksum} for e in entries]
        for part, entries in parts.items()
    }
    content = json.dumps(files.stamp("listing") | {"parts": rows}, sort_keys=True)
    path = folder / f"{hashlib.sha256(content.encode()).hexdigest()[:16]}.json"
    if not path.is_file() or path.read_bytes() != content.encode():  # it may have been cut short
        files.write_text(path, content)
    return path


def read_listing(path: Path, part: str) -> list[Entry]:
    """The entries of one part, with the checksums and signatures that the plan knew."""
    entries = []
    for row in files.read_document(path, "listing")["parts"][part]:
        known = {key: row.pop(key) for key in ("checksum", "signature") if key in row}
        entry = Entry(**row | {"file": Path(row["file"])})
        vars(entry).update(known)
        entries.append(entry)
    return entries
