"""Atomic writes, checksums, users' text files and versioned JSON documents."""

import codecs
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
    "model": 6,
    "checkpoint": 1,
    "summary": 2,
    "listing": 2,
    "checksums": 2,
    "code": 1,
    "output": 1,
    "audit": 3,
    "report": 3,
    "onnx": 1,
    "onnx-detector": 1,
    "embedding": 1,
    "folds": 1,
    "tokens": 1,
    "detections": 1,
    "trained-on": 1,
}
FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Damaged(FiguregroundError):
    """A file that figureground wrote can no longer be read."""


#: Checks that run before each write is committed. A job adds one that fails if it lost its lock.
guards: list[Callable[[], None]] = []


def check_guards() -> None:
    for guard in guards:
        guard()


def is_scratch(path: Path) -> bool:
    """Whether this is the temporary file of an `atomic` write."""
    return bool(re.match(r"\.\d+\.", path.name))


def clear_scratch(path: Path) -> None:
    """Remove what killed writes of `path` left beside it. Nobody else may be writing it."""
    for left in filter(is_scratch, path.parent.glob(f".*.{glob.escape(path.name)}")):
        left.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make the folder of `path`, and turn a full disk inside the block into a clear error."""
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
    """Raise if the disk is full. That explains a job that failed without leaving a message."""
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
    """The checksum of a large file, computed again only if the file has been modified."""
    return _sha256_at(path, path.stat().st_mtime_ns)


@cache
def _sha256_at(path: Path, version: int) -> str:
    return sha256(path)


#: What text in other encodings looks like when it is read as Windows-1252.
#: Nearly any bytes are valid in that, so decoding alone would not notice.
_GARBLED = r"""(?xm)
      [\x00\x1b\ufffd]                             # a control code, or a byte without a meaning
    | (?<![\w\x80-\uffff]) (?!«|[ÅÄÖÆØÜåäöæøüß]+\b)
      [¡-ÿ]{2,} (?![\w\x80-\uffff])                # a word without ASCII, unless Nordic or German
    | (?![ÅÄÖÆØÜåäöæøüß]{4}) [À-ÿŠšŒœŽžŸ]{4}      # four other accents in a row
    | [A-Za-zÀ-ÿšœž] [¡-¦§¨¬¯±¶\xb8¹¼-¿ƒ†‡‰\u02c6\u02dc\u201a]  # a rare sign after a letter
    | [¢¤¦¨¬¯³\xb8¹¾ƒ†‡‰\u02c6\u02dc\u201a] [A-Za-zÀ-ÿ]      # or before one
    | [a-z] (?:[À-ÖØ-Þ](?![a-z]{2})|[ŠŒŽŸ„])       # a capital inside a word
    | [ÂÃ][\xa1-\xbf]                              # UTF-8 that is mixed in
    | (?:^|[,;\t]) [”\u2019] [^,;\t”\n]{1,3} (?:[,;\t\r]|$)  # a cell opens with a closing quote
"""


def _encoding(content: bytes) -> str:
    """Guess a text's encoding from its byte order mark or zero bytes, or else by what decodes.

    charset-normalizer is not used, as it guesses wrongly on short files: it takes Windows-1252 for
    Big5, Shift JIS for Windows-1252, and UTF-16 for the other byte order.
    """
    if content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if content[:4].count(0) == 2:
        return "utf-16-le" if content[0] else "utf-16-be"
    try:
        content.decode()
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig"


def guess_text(content: bytes) -> str:
    """Decode bytes as `read_text` does, but unchecked: only ASCII characters can be trusted."""
    return content.decode(_encoding(content), "replace")


def read_text(path: Path) -> str:
    """A user's text file in UTF-8, UTF-16, UTF-32 or Windows-1252. Other encodings are refused."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise FiguregroundError(
            f"{path} cannot be read ({error.strerror}). Check the path."
        ) from None
    encoding = _encoding(content)
    text = content.decode(encoding, "replace")
    faults = {"cp1252": _GARBLED, "utf-8-sig": "[\0\x1b]"}.get(encoding, "[\0\x1b\ufffd]")
    if fault := re.search(faults, text):
        line = text.count("\n", 0, fault.end()) + 1
        raise FiguregroundError(
            f"{path}, line {line}: its encoding is not UTF-8, UTF-16 or Windows-1252. "
            "Save it again as UTF-8 (in Excel, as CSV UTF-8)."
        )
    return text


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
