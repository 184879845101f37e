"""Lists a user's labelled images, in whichever layout they come."""

from collections.abc import Collection
from pathlib import Path

from figureground.data.own import archives, manifests, releases
from figureground.data.own.entries import SPLITS, Entry
from figureground.data.own.names import (
    children,
    images_under,
    is_image,
    listing,
    natural,
    refuse_too_many,
    text,
    the,
)
from figureground.errors import FiguregroundError

MANIFESTS = ("manifest.csv", "metadata.csv", "labels.csv")
LAYOUT = "Put each class's images in a folder of its name, or list them in a CSV of path,label."


def scan(
    source: Path,
    cache: Path,
    ignored: Collection[Path] = (),
    metadata: Path | None = None,
    label: str | None = None,
    context: str | None = None,
    allow_empty: bool = False,
) -> list[Entry]:
    """Archives are unpacked under `cache`. `label` and `context` choose CelebA's attributes.

    `allow_empty` lets class folders be empty, as they may be where nothing is trained.
    """
    root = archives.opened(source, cache)
    if root.is_file():
        if is_image(root):
            raise FiguregroundError(f"{source} is one image. {LAYOUT}")
        entries = manifests.read_manifest(root)
    elif celeba := releases.celeba(root, label, context):
        entries = celeba
    elif label or context:
        raise FiguregroundError(f"{source} is not CelebA, so it has no attributes. Leave them out.")
    else:
        ignored = {*ignored, metadata.resolve()} if metadata else ignored
        entries = releases.lff(root) or releases.dfa(root) or _folder(root, ignored, allow_empty)
    if not entries:
        raise FiguregroundError(f"{source} has no images. {LAYOUT}")
    refuse_too_many(len({entry.label for entry in entries}), source)
    if metadata:
        manifests.add_columns(entries, metadata)
    return entries


def scan_unlabelled(source: Path, cache: Path, ignored: Collection[Path] = ()) -> list[Entry]:
    """One image, or all under a folder or in an archive."""
    root = archives.opened(source, cache)
    if root.is_file():
        return [Entry(text(root.name), root, "")]
    found = [_entry(file, root, "") for file in images_under(root, ignored)]
    if not found:
        raise FiguregroundError(f"{source} has no images. Check the path.")
    return found


def classes_of(entries: Collection[Entry]) -> tuple[str, ...]:
    return tuple(sorted({entry.label for entry in entries}, key=natural))


def require_known(entries: Collection[Entry], classes: Collection[str], whose: str) -> None:
    if unknown := [name for name in classes_of(entries) if name not in classes]:
        example = next(entry.name for entry in entries if entry.label == unknown[0])
        raise FiguregroundError(
            f"Unknown to {whose}: {the('class', unknown)}, as of {example}. Known are "
            f"{listing(classes)}. Rename or remove what is unknown."
        )


def _entry(file: Path, root: Path, label: str, split: str = "") -> Entry:
    return Entry(text(file.relative_to(root).as_posix()), file, text(label), split)


def _folder(root: Path, ignored: Collection[Path], allow_empty: bool) -> list[Entry]:
    """A CSV in it is a manifest if it has labels, and else adds columns to the class folders."""
    named = [file for file in children(root, ignored)[1] if file.name.casefold() in MANIFESTS]
    tables = {file: manifests.columns(file) for file in named if file.resolve() not in ignored}
    for file in (file for file, columns in tables.items() if "label" in columns):
        entries = manifests.read_manifest(file)
        listed = {entry.file.resolve() for entry in entries}
        if left := [f.name for f in images_under(root, ignored) if f.resolve() not in listed]:
            raise FiguregroundError(
                f"{file} leaves out {listing(left, 3)}. Name that file to use only what it lists, "
                "or give it as --metadata to keep the folders as classes."
            )
        return entries
    entries = _splits(root, ignored, allow_empty)
    for file in filter(tables.get, tables):
        manifests.add_columns(entries, file)
    return entries


def _splits(root: Path, ignored: Collection[Path], allow_empty: bool) -> list[Entry]:
    folders = children(root, ignored)[0]
    splits = {f: SPLITS.get(f.name.casefold()) for f in folders if not f.name.isdigit()}
    nested = [folder for folder, name in splits.items() if name and children(folder, ignored)[0]]
    others = [folder.name for folder in folders if not splits.get(folder)]
    if not nested or (others and len(folders) - len(others) == 1):
        return _classes(root, root, ignored, "", allow_empty)  # one class may be called train
    if others:
        raise FiguregroundError(
            f"{root} has {listing(others)} beside its train, validation or test folders. "
            "Move that into one of them, or out."
        )
    return [e for f in folders for e in _classes(f, root, ignored, splits[f] or "", allow_empty)]


def _classes(
    folder: Path, root: Path, ignored: Collection[Path], split: str, allow_empty: bool
) -> list[Entry]:
    folders, files = children(folder, ignored)
    refuse_too_many(len(folders), folder)
    if loose := [file.name for file in files if is_image(file)]:
        raise FiguregroundError(f"{folder} has {listing(loose, 3)} in no class folder. {LAYOUT}")
    found = {inner: list(images_under(inner, {*ignored, root.resolve()})) for inner in folders}
    empty = [inner.name for inner, images in found.items() if not images]
    if empty and not allow_empty and split in ("", "train"):
        raise FiguregroundError(
            f"{folder} has no images in {the('class', empty)}. Add some, or remove the folder."
        )
    return [_entry(f, root, inner.name, split) for inner, images in found.items() for f in images]
