"""Lists a user's labelled images, in whichever layout they come."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from figureground.data.images.formats import may_be_image
from figureground.data.layouts import archives, folders, manifests, parquet, releases
from figureground.data.layouts.entries import Entry
from figureground.data.layouts.folders import LAYOUT as LAYOUT
from figureground.data.layouts.names import (
    images_under,
    listing,
    natural,
    refuse_too_many,
    text,
    the,
)
from figureground.errors import FiguregroundError


def scan(
    source: Path,
    cache: Path,
    ignored: Collection[Path] = (),
    metadata: Path | None = None,
    label: str | None = None,
    context: str | None = None,
    allow_empty: bool = False,
) -> list[Entry]:
    """The labelled images of a folder, an archive, a manifest or a parquet file.

    Archives are unpacked under `cache`. `label` and `context` choose CelebA's attributes, or a
    parquet file's columns. `allow_empty` lets class folders be empty, where nothing is trained.
    """
    root = archives.opened(source, cache)
    if tables := parquet.find(root, ignored):
        entries = parquet.read(tables, root, cache, label, context)
    elif root.is_file():
        if may_be_image(root):
            raise FiguregroundError(f"{source} is one image. {LAYOUT}")
        entries = manifests.read_manifest(root, ignored)
    elif celeba := releases.celeba(root, label, context):
        entries = celeba
    elif label or context:
        raise FiguregroundError(f"{source} is not CelebA, so it has no attributes. Leave them out.")
    else:
        ignored = {*ignored, metadata.resolve()} if metadata else ignored
        entries = (
            releases.lff(root) or releases.dfa(root) or folders.read(root, ignored, allow_empty)
        )
    if not entries:
        raise FiguregroundError(f"{source} has no images. {LAYOUT}")
    refuse_too_many(len({entry.label for entry in entries}), source)
    _refuse_two_spellings(entries, source)
    if metadata:
        manifests.add_columns(entries, metadata)
    return entries


def _refuse_two_spellings(entries: Sequence[Entry], source: Path) -> None:
    """Refuse `Caution` beside `caution`, or `no_water` beside `no water`. `A` and `a` differ."""
    seen: dict[str, str] = {}
    for label, count in Counter(entry.label for entry in entries).most_common():
        plain = re.sub(r"(?<=[^\W\d_])[\s_-]+(?=[^\W\d_])", " ", label.strip())
        plain = re.sub(r"[^\W\d_]{2,}", lambda word: word[0].casefold(), plain)
        if (usual := seen.setdefault(plain, label)) != label:
            example = next(entry.name for entry in entries if entry.label == label)
            raise FiguregroundError(
                f"{source} has the class '{usual}', and '{label}' for {count:,} image(s) such as "
                f"{example}. Spell them alike, or give two classes clearly different names."
            )


def scan_unlabelled(source: Path, cache: Path, ignored: Collection[Path] = ()) -> list[Entry]:
    """One image, or all under a folder or in an archive."""
    root = archives.opened(source, cache)
    if root.is_file():
        return [Entry(text(root.name), root, "")]
    found = [folders.entry(file, root, "") for file in images_under(root, ignored)]
    if not found:
        raise FiguregroundError(f"{source} has no images. Check the path.")
    return found


def classes_of(entries: Collection[Entry]) -> tuple[str, ...]:
    """The labels in natural order, which is that of a model's outputs."""
    return tuple(sorted({entry.label for entry in entries}, key=natural))


def require_known(entries: Collection[Entry], classes: Collection[str], whose: str) -> None:
    """Refuse labels that are not among `classes`, which are those of `whose`."""
    if unknown := [name for name in classes_of(entries) if name not in classes]:
        example = next(entry.name for entry in entries if entry.label == unknown[0])
        raise FiguregroundError(
            f"Unknown to {whose}: {the('class', unknown)}, as of {example}. Known are "
            f"{listing(classes)}. Rename or remove what is unknown."
        )
