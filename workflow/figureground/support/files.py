"""Atomic writes, checksums and versioned JSON documents."""

import errno
import glob
import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from figureground.errors import FiguregroundError

#: The newest version of each stored format. All earlier ones are read. See docs/formats.md.
FORMATS = {
    "record": 3,
    "store": 3,
    "model": 4,
    "checkpoint": 1,
    "summary": 2,
    "listing": 1,
    "checksums": 1,
    "code": 1,
    "output": 1,
    "audit": 2,
    "report": 2,
    "onnx": 1,
    "onnx-detector": 1,
    "embedding": 1,
    "folds": 1,
    "tokens": 1,
    "detections": 1,
}
FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Damaged(FiguregroundError):
    pass


#: Asked before a file takes its place. A job sets one, so that it stops once it has lost its lock.
guards: list[Callable[[], None]] = []


def check_guards() -> None:
    for guard in guards:
        guard()


def is_scratch(path: Path) -> bool:
    return bool(re.match(r"\.\d+\.", path.name))


def clear_scratch(path: Path) -> None:
    """Remove what killed writes of `path` left beside it. Only its sole writer may."""
    for left in filter(is_scratch, path.parent.glob(f".*.{glob.escape(path.name)}")):
        left.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Puts a full disk into words."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        # NumPy reports a short write without a number.
        if error.errno in FULL or (error.errno is None and " written" in str(error)):
            raise no_room(path) from None
        raise


def no_room(path: Path) -> FiguregroundError:
    return FiguregroundError(
        f"There is no room to write {path.absolute()}. Free some space and run the same command "
        "again; what was finished is kept."
    )


def require_room(path: Path) -> None:
    """For after a failure that gave no cause, perhaps as it could write none."""
    if shutil.disk_usage(path.parent).free < 2**20:
        raise no_room(path.parent)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    with writing(path):
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            check_guards()
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def link(source: Path, path: Path) -> None:
    """Give a file that never changes a second name, or a copy where the file system cannot."""
    with atomic(path) as scratch:
        try:
            scratch.hardlink_to(source)
        except OSError:
            shutil.copyfile(source, scratch)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remembered_sha256(path: Path) -> str:
    """Of a large file that one process asks about often."""
    return _sha256_at(path, path.stat().st_mtime_ns)


@cache
def _sha256_at(path: Path, version: int) -> str:
    return sha256(path)


def stamp(kind: str) -> dict[str, Any]:
    """The keys that open every stored document."""
    return {"format": f"figureground.{kind}", "version": FORMATS[kind]}


def check_stamp(document: Any, kind: str, path: Path) -> None:
    if not isinstance(document, dict) or document.get("format") != f"figureground.{kind}":
        raise FiguregroundError(f"{path} is not a figureground {kind}. Check the path.")
    if document.get("version") not in range(1, FORMATS[kind] + 1):
        raise FiguregroundError(
            f"{path} has {kind} format {document.get('version')}, and this figureground reads "
            f"formats up to {FORMATS[kind]}. Upgrade figureground."
        )


def write_document(path: Path, kind: str, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps({**stamp(kind), **content}, indent=1, ensure_ascii=False) + "\n")


def read_document(path: Path, kind: str) -> dict[str, Any]:
    try:
        document = json.loads(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        raise FiguregroundError(
            f"{path} is missing, so {path.parent} holds no figureground {kind}. Check the path."
        ) from None
    except ValueError as error:
        raise damaged(path, error) from None
    check_stamp(document, kind, path)
    return document


def damaged(path: Path, cause: object) -> Damaged:
    return Damaged(
        f"{path} cannot be read ({cause}). Restore it, or delete the folder of the job that "
        "made it and run the workflow again."
    )
