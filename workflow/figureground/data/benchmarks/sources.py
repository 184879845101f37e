"""The catalogue of data sets and fonts, from `workflow/sources.yaml` and the user's config."""

import hashlib
import os
import sys
import zipfile
import zlib
from collections.abc import Mapping
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml

from figureground.errors import FiguregroundError
from figureground.specs.settings import Section
from figureground.specs.validation import require, validate
from figureground.support import files, layout, registry


def _font_folders() -> list[Path]:
    """Where Linux, macOS, Windows and conda keep fonts, or `FIGUREGROUND_FONTS` alone if set."""
    if chosen := os.environ.get("FIGUREGROUND_FONTS"):
        return [Path(chosen).expanduser()]
    home = [
        ".local/share/fonts",
        ".fonts",
        "Library/Fonts",
        "AppData/Local/Microsoft/Windows/Fonts",
    ]
    system = ["/usr/share/fonts", "/usr/local/share/fonts", "/Library/Fonts", "C:/Windows/Fonts"]
    own = [layout.fetched("fonts"), Path(sys.prefix, "fonts")]
    return [*filter(None, own), *(Path.home() / name for name in home), *map(Path, system)]


@cache
def installed_fonts() -> dict[str, Path]:
    """The path of each installed font, by its file name. An earlier folder wins."""
    return {
        path.name: path
        for folder in reversed(_font_folders())
        for path in sorted(folder.rglob("*.[ot]tf"), reverse=True)
        if path.is_file()
    }


def members_sha256(path: Path, under: str | tuple[str, ...] = "") -> str | None:
    """A digest of the names and contents below a zip's top folder. None if it is no zip."""
    digest = hashlib.sha256()
    try:
        with zipfile.ZipFile(path) as archive:
            for name in sorted(name for name in archive.namelist() if not name.endswith("/")):
                if (inside := name.partition("/")[2]).startswith(under):
                    digest.update(inside.encode())
                    digest.update(hashlib.sha256(archive.read(name)).digest())
    except (zipfile.BadZipFile, zlib.error):
        return None
    return digest.hexdigest()


class File(Section):
    """A file to download, one that a Python package ships, or an installed font."""

    #: Its place in a mirror or in `package`, or a font's file name.
    path: str
    sha256: str | None = None
    #: The checksum that its makers publish, where we have not seen the file itself.
    upstream_md5: str | None = None
    #: For a zip that its host packs anew for each request, the digest of the files in it.
    members_sha256: str | None = None
    #: The folders or files that this digest covers, where the reader opens no other.
    members_under: str | tuple[str, ...] = ""
    #: The address that serves it, if the source's files come from several.
    url: str | None = None
    #: In bytes, by which a mirror's smaller copy is recognised while planning.
    size: int | None = None
    package: str | None = None
    #: For a font, the Debian package that has it.
    debian: str | None = None
    #: A source whose one file has the same images, and stands in where no address gives this one.
    fallback: str | None = None

    @property
    def name(self) -> str:
        return Path(self.path).name

    def installed(self) -> Path | None:
        """Where this machine already has the file, if it is not one to download."""
        if self.debian:
            return installed_fonts().get(self.path)
        if self.package is None:
            return Path(self.path) if Path(self.path).is_absolute() else None
        spec = find_spec(self.package)
        path = Path(spec.origin).parent / self.path if spec and spec.origin else None
        if path is None or not path.is_file():
            raise FiguregroundError(
                f"{self.path} should come with the package {self.package}, but is not installed. "
                f"Run: pip install --force-reinstall --no-deps {self.package}"
            )
        return path

    @cached_property
    def checksum(self) -> str:
        """The listed checksum, or an installed file's own, so that an upgrade is new data."""
        installed = self.installed()
        listed = self.sha256 or self.members_sha256 or self.upstream_md5
        return files.sha256(installed) if installed else str(listed)

    def other_edition(self) -> tuple["File", tuple[str, ...]] | None:
        """The `fallback` file, and its addresses."""
        if self.fallback is None:
            return None
        source = shipped()[self.fallback]
        return next(iter(source.parts.values())).files[0], source.urls

    def matches(self, path: Path) -> bool:
        if self.members_sha256:
            return members_sha256(path, self.members_under) == self.members_sha256
        if self.upstream_md5 and not self.sha256:
            with path.open("rb") as file:
                found = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
            return found.hexdigest() == self.upstream_md5
        return files.sha256(path) == self.checksum


class Part(Section):
    """A part of a source, such as its training or its test images."""

    files: tuple[File, ...]
    #: The stretch of each class that belongs to this part.
    span: tuple[float, float] = (0, 1)
    #: More arguments for the reader.
    options: dict[str, Any] = {}


class Source(Section):
    """A data set: its files, where to get them, and how to read them."""

    title: str
    credit: str = ""
    #: The name of a registered reader, and its arguments.
    reader: str
    options: dict[str, Any] = {}
    #: Addresses that serve each file under its own name, in the order to try them.
    urls: tuple[str, ...] = ()
    #: Where users get it themselves, to put in their mirror, if we may not download it.
    own_copy: str = ""
    parts: dict[str, Part]
    #: For templates, how many drawings a class they hold, in words.
    drawings: str = "one drawing a class"
    #: A smaller source, which is used instead if the mirror has that one and not this.
    stand_in: str | None = None
    #: Whether it is such a stand-in, with the original's test images in other archives.
    repacked: bool = False
    #: The names in its stores' `domains`.
    domains: tuple[str, ...] = ()

    def __hash__(self) -> int:
        return id(self)

    def is_in(self, mirror: Path) -> bool:
        """Whether the mirror has all its files, by name and size. A download checks content."""
        found = ((mirror / f.path, f.size) for part in self.parts.values() for f in part.files)
        return all(path.is_file() and size in (None, path.stat().st_size) for path, size in found)

    def missing_fonts(self) -> list[File]:
        listed = (file for part in self.parts.values() for file in part.files)
        return [file for file in listed if file.debian and file.installed() is None]


@cache
def shipped() -> dict[str, Source]:
    entries = yaml.load(layout.SOURCES.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return {name: Source.model_validate(entry) for name, entry in entries.items()}


_declared: dict[str, Source] = {}


def catalogue() -> dict[str, Source]:
    return shipped() | _declared


def declare(entries: Mapping[str, Any], mirror: Path | None, more: Mapping[str, Source]) -> None:
    """Add the config's `sources` and `more` to the catalogue, in place of any added before."""
    _declared.clear()
    _declared.update(more)
    for name, entry in entries.items():
        if not isinstance(entry, str):  # which names a stand-in
            where = f"sources.{name}"
            source = validate(
                Source, {"title": name, **entry} if isinstance(entry, dict) else entry, where
            )
            require(source.reader, registry.names("readers"), f"{where}.reader", "reader")
            parts = {
                key: part.model_copy(
                    update={"files": tuple(_found(f, mirror, where) for f in part.files)}
                )
                for key, part in source.parts.items()
            }
            _declared[name] = source.model_copy(update={"parts": parts})


def _found(file: File, mirror: Path | None, where: str) -> File:
    """A file without a checksum must be on this machine, and counts by its content."""
    if file.sha256 or file.upstream_md5 or file.members_sha256 or file.package or file.debian:
        return file
    for folder in filter(None, (Path.cwd(), mirror)):
        if (path := folder / Path(file.path).expanduser()).is_file():
            return File(path=str(path))
    raise FiguregroundError(
        f"{where}: there is no file {Path(file.path).absolute()}. Correct the path, or give its "
        "sha256 and the source's urls."
    )
