"""Labelled images in a folder: by class folders or by a manifest, with or without split folders."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from figureground.data.layouts import columns, manifests
from figureground.data.layouts.entries import Entry
from figureground.data.layouts.names import (
    children,
    images_under,
    is_image,
    listing,
    refuse_too_many,
    text,
    the,
)
from figureground.data.layouts.splits import mentioned_in, of_folders
from figureground.data.layouts.spreadsheets import NoHeader
from figureground.errors import FiguregroundError

MANIFESTS = ("manifest.csv", "metadata.csv", "labels.csv")
#: Those of other programs. Class folders that agree with them keep their names.
FOREIGN = ("metadata.jsonl", columns.ROBOFLOW)
LAYOUT = "Put each class's images in a folder of its name, or list them in a CSV of path,label."


def entry(file: Path, root: Path, label: str, split: str = "") -> Entry:
    return Entry(text(file.relative_to(root).as_posix()), file, text(label), split)


def read(root: Path, ignored: Collection[Path], allow_empty: bool) -> list[Entry]:
    return _folder(root, root, ignored, "", allow_empty)


def _folder(
    folder: Path, root: Path, ignored: Collection[Path], split: str, allow_empty: bool
) -> list[Entry]:
    """A table in it is a manifest if it has labels, and else adds columns to the class folders."""
    tables = _tables(folder, ignored)
    for file, table in tables.items():
        if table.has_labels:
            entries = manifests.read_manifest(file, ignored)
            is_ours = folder == root and file.name.casefold() in MANIFESTS and not table.is_by_id
            if is_ours or not _agree_with_folders(entries, folder):
                _require_all(entries, file, ignored)
                return _placed(entries, folder, root, split)
    splits = {} if split else _splits(root, ignored)
    entries = [] if splits else _classes(folder, root, ignored, split, allow_empty)
    for inner, name in splits.items():
        entries += _folder(_unwrapped(inner, ignored), root, ignored, name, allow_empty)
    for file in tables:
        manifests.add_columns(entries, file)
    return entries


def _tables(folder: Path, ignored: Collection[Path]) -> dict[Path, columns.Rows]:
    found = {}
    for file in children(folder, ignored)[1]:
        if file.name.casefold() in (*MANIFESTS, *FOREIGN) and file.resolve() not in ignored:
            with suppress(NoHeader):
                if manifests.is_about_images(table := columns.read(file), file, ignored):
                    found[file] = table
    return found


def _agree_with_folders(entries: Sequence[Entry], folder: Path) -> bool:
    """Whether each label has one folder of its own."""
    if not all(e.file.is_relative_to(folder) and e.file.parent != folder for e in entries):
        return False
    pairs = {(e.file.relative_to(folder).parts[0], e.label) for e in entries}
    return 1 < len(pairs) == len(dict(pairs)) == len(set(dict(pairs).values()))


def _require_all(entries: Sequence[Entry], manifest: Path, ignored: Collection[Path]) -> None:
    listed = {entry.file.resolve() for entry in entries}
    if left := [
        f.name for f in images_under(manifest.parent, ignored) if f.resolve() not in listed
    ]:
        raise FiguregroundError(
            f"{manifest} leaves out {listing(left, 3)}. Name that file to use only what it lists, "
            "or give it as --metadata to keep the folders as classes."
        )


def _placed(entries: list[Entry], folder: Path, root: Path, split: str) -> list[Entry]:
    """Those of a split folder's manifest, named from `root`."""
    for each in entries if folder != root else ():
        each.name = f"{text(folder.relative_to(root).as_posix())}/{each.name}"
        each.split = each.split or split
    return entries


def _unwrapped(folder: Path, ignored: Collection[Path]) -> Path:
    """Unpacking an archive often gives `train/train/`."""
    inner, files = children(folder, ignored)
    is_wrapper = [f.name for f in inner] == [folder.name] and not any(map(is_image, files))
    return inner[0] if is_wrapper and children(inner[0], ignored)[0] else folder


def _splits(root: Path, ignored: Collection[Path]) -> dict[Path, str]:
    """Empty if the folders are classes, of which one may be called train."""
    folders = children(root, ignored)[0]
    splits = of_folders(folders)
    others = [folder for folder in folders if folder not in splits]
    if len(splits) == 1:
        (only,) = splits
        inside = [folder.name for folder in children(only, ignored)[0]]
        if not others:
            return splits if inside or _tables(only, ignored) else {}
        alike = [f.name for f in children(others[0], ignored)[0]] if len(others) == 1 else []
        if not _tables(only, ignored) and not (inside == alike and len(inside) > 1):
            return {}
    if splits and others:
        raise FiguregroundError(
            f"{root} has {listing(f.name for f in others)} beside its train, validation or test "
            "folders. Give that one of these names, or move it into one of them, or out."
        )
    return splits


def _classes(
    folder: Path, root: Path, ignored: Collection[Path], split: str, allow_empty: bool
) -> list[Entry]:
    folders, files = children(folder, ignored)
    refuse_too_many(len(folders), folder)
    if loose := [file.name for file in files if is_image(file)]:
        tables = [f for f in (*files, *children(root, ignored)[1]) if f.suffix.lower() == ".csv"]
        tables.sort(key=lambda file: mentioned_in(file.stem) != "train")
        hint = f" If {tables[0]} has the labels, name that file." if tables else ""
        raise FiguregroundError(
            f"{folder} has {listing(loose, 3)} in no class folder. {LAYOUT}{hint}"
        )
    found = {inner: list(images_under(inner, {*ignored, root.resolve()})) for inner in folders}
    empty = [inner.name for inner, images in found.items() if not images]
    if empty and not allow_empty and split in ("", "train"):
        raise FiguregroundError(
            f"{folder} has no images in {the('class', empty)}. Add some, or remove the folder."
        )
    return [entry(f, root, inner.name, split) for inner, images in found.items() for f in images]
