"""Reads a folder whose images are labelled by class folders or by a table, split or not."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from figureground.data.images.formats import may_be_image
from figureground.data.layouts import columns, manifests, masks
from figureground.data.layouts.entries import Entry
from figureground.data.layouts.names import (
    children,
    images_under,
    listing,
    refuse_too_many,
    text,
    the,
)
from figureground.data.layouts.splits import mentioned_in, of_folders
from figureground.data.layouts.spreadsheets import NoHeader
from figureground.errors import FiguregroundError

MANIFESTS = ("manifest.csv", "metadata.csv", "labels.csv")
#: The tables of other programs. Class folders that agree with them keep their names.
FOREIGN = ("metadata.jsonl", "metadata.parquet", columns.ROBOFLOW)
LAYOUT = "Put each class's images in a folder of its name, or list them in a CSV of path,label."


def entry(file: Path, root: Path, label: str, split: str = "") -> Entry:
    return Entry(text(file.relative_to(root).as_posix()), file, text(label), split)


def read(root: Path, ignored: Collection[Path], allow_empty: bool) -> list[Entry]:
    return _folder(root, root, ignored, "", allow_empty)


def _folder(
    folder: Path, root: Path, ignored: Collection[Path], split: str, allow_empty: bool
) -> list[Entry]:
    """The images of `root`, or of one of its split folders.

    A table in it is a manifest if it has labels, and else adds columns to the class folders.
    """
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
    images = list(images_under(manifest.parent, ignored))
    unlisted = [file for file in images if file.resolve() not in listed]
    known_masks = masks.find(images) if unlisted else set()
    if left := [file.name for file in unlisted if file not in known_masks]:
        raise FiguregroundError(
            f"{manifest} leaves out {listing(left, 3)}. Name that file to use only what it lists, "
            "or give it as --metadata to keep the folders as classes."
        )


def _placed(entries: list[Entry], folder: Path, root: Path, split: str) -> list[Entry]:
    """Name the entries of a split folder's manifest from `root`, and give them that split."""
    if folder == root:
        return entries
    for each in entries:
        each.name = f"{text(folder.relative_to(root).as_posix())}/{each.name}"
        each.split = each.split or split
    return entries


def _unwrapped(folder: Path, ignored: Collection[Path]) -> Path:
    """The inner folder of a `train/train/`, which unpacking often gives, or else `folder`."""
    inner, files = children(folder, ignored)
    is_wrapper = [f.name for f in inner] == [folder.name] and not any(map(may_be_image, files))
    return inner[0] if is_wrapper and children(inner[0], ignored)[0] else folder


def _splits(root: Path, ignored: Collection[Path]) -> dict[Path, str]:
    """The split folders of `root`. Empty if they are classes, of which one may be called train."""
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
    if loose := [file.name for file in files if may_be_image(file)]:
        tables = [f for f in (*files, *children(root, ignored)[1]) if f.suffix.lower() == ".csv"]
        tables.sort(key=lambda file: mentioned_in(file.stem) != "train")
        hint = f" If {tables[0]} has the labels, name that file." if tables else ""
        raise FiguregroundError(
            f"{folder} has {listing(loose, 3)} in no class folder. {LAYOUT}{hint}"
        )
    found = {inner: list(images_under(inner, {*ignored, root.resolve()})) for inner in folders}
    left_out = masks.find([file for images in found.values() for file in images])
    empty = [inner.name for inner, images in found.items() if not images]
    if empty and not allow_empty and split in ("", "train"):
        raise FiguregroundError(
            f"{folder} has no images in {the('class', empty)}. Add some, or remove the folder."
        )
    return [
        entry(file, root, inner.name, split)
        for inner, images in found.items()
        for file in images
        if file not in left_out
    ]
