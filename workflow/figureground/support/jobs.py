"""A job as its stage sees it, and the files that every job's folder holds.

A job's record lists the sizes of its files, by which later jobs notice a truncated or missing one.
"""

import base64
import json
import logging
import os
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic

from typing_extensions import TypeVar

from figureground.errors import FiguregroundError
from figureground.support import files, provenance

log = logging.getLogger("figureground")

#: A job's record. It is written last, so a folder that holds one is complete.
RECORD = "record.json"
#: A copy of the record that no rule declares, so that Snakemake does not delete it.
SPARE = f".{RECORD}"
LOG = "log.txt"
#: Why the last attempt stopped, for a workflow that runs on another host.
FAILURE = "failure.txt"

S = TypeVar("S", default=Any)


@dataclass
class JobContext(Generic[S]):
    """What a stage's function is given. The function writes under `folder` and fills `results`."""

    settings: S
    fingerprint: str
    root: Path
    folder: Path
    inputs: dict[str, Path]
    device: str
    threads: int
    checkpoint_seconds: float
    mirror: Path | None
    #: Where the user's own files are.
    places: dict[str, str] = field(default_factory=dict)
    results: dict[str, Any] = field(default_factory=dict)
    machine: dict[str, Any] = field(default_factory=dict)
    #: Files for resuming, besides the checkpoint, to remove once the record is written.
    scratch: list[Path] = field(default_factory=list)
    #: Files of other jobs without which its own cannot be read.
    borrowed: list[Path] = field(default_factory=list)
    #: Whether training curves also go to TensorBoard.
    tensorboard: bool = False
    stopwatch: provenance.Stopwatch = field(default_factory=provenance.Stopwatch)

    @property
    def checkpoint(self) -> Path:
        """The checkpoint's path. No rule declares it, so Snakemake keeps it after a kill."""
        return self.folder / "checkpoint.safetensors"


def read_record(folder: Path) -> dict[str, Any]:
    return files.read_document(folder / RECORD, "record")


def pack(spec: dict[str, Any]) -> str:
    """Encode a job's spec as one word that no shell alters, short enough for Windows."""
    return base64.urlsafe_b64encode(zlib.compress(json.dumps(spec).encode())).decode()


def unpack(word: str) -> dict[str, Any]:
    return json.loads(zlib.decompress(base64.urlsafe_b64decode(word)))


def _own(folder: Path) -> list[Path]:
    """A job's files, without those of the evaluations that lie inside a run's folder."""
    entries = (entry for entry in folder.iterdir() if not entry.name.startswith("evaluation-"))
    return [path for entry in entries for path in (entry, *entry.glob("**/*")) if path.is_file()]


def sizes(folder: Path, scratch: list[Path], borrowed: list[Path]) -> dict[str, int]:
    kept = (p for p in _own(folder) if p not in scratch and not p.name.startswith("."))
    paths = [*sorted(kept), *borrowed]
    found = {Path(os.path.relpath(p, folder)).as_posix(): p.stat().st_size for p in paths}
    return {name: size for name, size in found.items() if name not in (RECORD, LOG, FAILURE)}


def tidy(folder: Path) -> None:
    """Remove what a killed attempt left half written."""
    for path in filter(files.is_scratch, _own(folder)):
        path.unlink()


def verified_record(folder: Path) -> dict[str, Any]:
    """Read a job's record, and check that its files have the sizes that it lists.

    A damaged job is marked as unfinished, so that the next start makes it again, and that raises.
    """
    path = folder / RECORD
    try:
        record = files.read_document(path, "record")
        for name, size in record.get("files", {}).items():
            if not (path := folder / name).is_file() or path.stat().st_size != size:
                raise files.Damaged
    except files.Damaged:
        for name in (RECORD, SPARE):
            (folder / name).unlink(missing_ok=True)
        raise FiguregroundError(
            f"{path} is truncated or missing. Run the same command again, which makes it anew."
        ) from None
    return record
