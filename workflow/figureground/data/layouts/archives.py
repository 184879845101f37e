"""Unpacks zip and tar files: plain files only, inside one folder, within the limits."""

import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO

from figureground.data.images import limits
from figureground.data.layouts.names import children
from figureground.errors import FiguregroundError
from figureground.support import files

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
UTF8_NAME = 0x800  # the flag by which a zip file says that a name is UTF-8

Member = tuple[str, int, Callable[[], IO[bytes] | None]]  # name, size, opener


def opened(source: Path, cache: Path) -> Path:
    """`source` itself or, for an archive, its content under `cache`."""
    if not source.exists():
        raise FiguregroundError(f"{source} does not exist. Check the path.")
    if source.is_dir() or not source.name.lower().endswith(SUFFIXES):
        return source
    folder = cache / files.sha256(source)[:16]
    if not folder.is_dir():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            _unpack(source, Path(scratch, "content"))
            Path(scratch, "content").rename(folder)
    inner, loose = children(folder)
    return inner[0] if len(inner) == 1 and not loose else folder


def _unpack(archive: Path, folder: Path) -> None:
    folder.mkdir()
    try:
        total = 0
        for count, (name, size, _) in enumerate(_members(archive), 1):  # all checked first
            total += size
            _check(archive, name, total, count)
        for name, _, reader in _members(archive):
            target = folder.joinpath(*PureWindowsPath(name).parts)
            target.parent.mkdir(parents=True, exist_ok=True)
            if content := reader():
                with content, target.open("wb") as file:
                    shutil.copyfileobj(content, file)
            else:
                target.mkdir(exist_ok=True)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError) as error:
        reason = str(error).partition("\n")[0].rstrip(":")
        raise FiguregroundError(
            f"{archive} cannot be unpacked ({reason}). Unpack it yourself and name the folder."
        ) from None


def _check(archive: Path, name: str, total: int, count: int) -> None:
    path = PureWindowsPath(name)  # which knows both separators, and drives
    if path.anchor or ".." in path.parts or any(PureWindowsPath(p).drive for p in path.parts):
        raise FiguregroundError(
            f"{archive} has the entry '{name}', which leads outside it. Pack it again without."
        )
    if total > limits.ARCHIVE_BYTES or count > limits.ARCHIVE_FILES:
        raise FiguregroundError(
            f"{archive} is over the limit of {limits.ARCHIVE_BYTES // 2**30} GiB or "
            f"{limits.ARCHIVE_FILES:,} files unpacked. Unpack it yourself and name the folder."
        )


def _members(archive: Path) -> Iterator[Member]:
    """The files and folders in an archive. The opener of a folder gives None."""
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                is_folder = info.filename.endswith(("/", "\\"))
                reader = (lambda: None) if is_folder else partial(zipped.open, info)
                yield _zip_name(info), info.file_size, reader
        return
    with tarfile.open(archive) as tarred:
        for member in tarred:
            if not (member.isfile() or member.isdir() or member.islnk()):
                raise FiguregroundError(
                    f"{archive} has the link or device '{member.name}'. Pack it again with plain "
                    "files, as by tar --dereference."
                )
            if member.islnk() and member.linkname not in tarred.getnames():
                raise tarfile.TarError(f"'{member.name}' links to no file in it")
            size = tarred.getmember(member.linkname).size if member.islnk() else member.size
            yield member.name, size, partial(tarred.extractfile, member)


def _zip_name(info: zipfile.ZipInfo) -> str:
    """A member's name, as UTF-8 if it can be: macOS writes that without saying so."""
    if not info.flag_bits & UTF8_NAME:
        with suppress(UnicodeError):
            return info.filename.encode("cp437").decode()
    return info.filename
