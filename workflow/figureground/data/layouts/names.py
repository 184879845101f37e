"""Walks a user's folders without their junk, and spells, sorts and checks the names found."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from figureground.data.images import limits
from figureground.data.images.formats import may_be_image
from figureground.errors import FiguregroundError

#: Marks an output folder, and holds its caches.
WORK = ".figureground"
NONE_OF_THESE = "none of these"
JUNK = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "icon\r"}


def text(name: str) -> str:
    """A name as valid Unicode, with accents joined to their letters, which macOS stores apart."""
    return unicodedata.normalize(
        "NFC", name.encode(errors="surrogateescape").decode(errors="replace")
    )


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key under which 2 comes before 10."""
    parts = re.split(r"([0-9]{1,18})", name.casefold())
    return [int(part) if place % 2 == 1 else part for place, part in enumerate(parts)], name


def is_junk(name: str) -> bool:
    return name.startswith(".") or name.casefold() in JUNK


def children(folder: Path, ignored: Collection[Path] = ()) -> tuple[list[Path], list[Path]]:
    """The folders and the files in `folder`, without junk and without our own outputs."""
    try:
        with os.scandir(folder) as found:
            listed = sorted((natural(e.name), e.is_dir()) for e in found if not is_junk(e.name))
    except OSError as error:
        raise FiguregroundError(f"{folder} cannot be read ({error.strerror}).") from None
    folders = [folder / name for (_, name), is_folder in listed if is_folder]
    folders = [f for f in folders if not (f / WORK).exists() and f.resolve() not in ignored]
    return folders, [folder / name for (_, name), is_folder in listed if not is_folder]


def files_under(folder: Path, depth: int, ignored: Collection[Path] = ()) -> Iterator[Path]:
    """The files in `folder`, and in the folders up to `depth` below it."""
    folders, files = children(folder, ignored)
    yield from files
    if depth > 0:
        for inner in folders:
            yield from files_under(inner, depth - 1, ignored)


def images_under(folder: Path, ignored: Collection[Path] = ()) -> Iterator[Path]:
    folders, files = children(folder, ignored)
    yield from filter(may_be_image, files)
    for inner in folders:
        yield from images_under(inner, {*ignored, folder.resolve()})  # a link may lead back


def listing(names: Iterable[str], most: int = 8) -> str:
    """The first few names in quotes, for a message."""
    quoted = [f"'{name}'" for name in names]
    shown = ", ".join(quoted[:most])
    return f"{shown} and {len(quoted) - most:,} more" if len(quoted) > most else shown


def the(kind: str, names: Collection[str]) -> str:
    """A phrase for a message: "the class 'a'", or "the classes 'a', 'b'"."""
    if len(names) > 1:
        kind += "es" if kind.endswith("s") else "s"
    return f"the {kind} {listing(names)}"


def check_classes(classes: Collection[str], where: Path, fix: str) -> None:
    if len(classes) < 2:
        found = f"only the class {listing(classes)}" if classes else "no images"
        raise FiguregroundError(f"{where} has {found}, and two classes are the least. {fix}")
    refuse_too_many(len(classes), where)


def refuse_too_many(classes: int, where: Path) -> None:
    if classes > limits.CLASSES:
        raise FiguregroundError(
            f"{where} has {classes:,} classes, and the limit is {limits.CLASSES:,}. "
            "Check that it is the right folder or column."
        )
