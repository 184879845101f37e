"""Reads a labelled data set in Hugging Face's parquet files, which hold the images themselves."""

import json
import logging
import re
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from figureground.data.layouts.columns import DROPPED, HEADINGS
from figureground.data.layouts.entries import Entry
from figureground.data.layouts.names import children, files_under, images_under, listing, text
from figureground.data.layouts.splits import mentioned_in, split_of
from figureground.data.layouts.spreadsheets import heading, parquet_file
from figureground.errors import FiguregroundError, suggest
from figureground.support import files

log = logging.getLogger("figureground")

#: How many folders down the files are looked for, as in `data/config/train/0000.parquet`.
DEPTH = 3
#: Columns that repeat the label or the file's name, which is no shortcut.
GIVEAWAY = re.compile(r"label|path|file|url")


def find(root: Path, ignored: Collection[Path]) -> list[Path]:
    """`root` if it is such a file, or those under it unless it has folders of images."""
    found = [root]
    if root.is_dir():
        folders = children(root, ignored)[0]
        filled = (folder for folder in folders if any(images_under(folder, ignored)))
        if next(filled, None) and next(filled, None):
            return []
        found = list(files_under(root, DEPTH, ignored))
    return [file for file in found if file.suffix.lower() == ".parquet" and _image_columns(file)]


def read(
    found: Sequence[Path], root: Path, cache: Path, label: str | None, context: str | None
) -> list[Entry]:
    """Images are unpacked under `cache`. `label` and `context` choose other columns."""
    top = root if root.is_dir() else root.parent
    splits = {file: _split_of(file.relative_to(top)) for file in found}
    folders = defaultdict(set)
    for file, split in splits.items():
        folders[split].add(file.parent.relative_to(top).as_posix())
    if several := next((names for names in folders.values() if len(names) > 1), None):
        raise FiguregroundError(
            f"{root} holds several data sets, in {listing(sorted(several))}. Name one of them."
        )
    entries = []
    for file, split in splits.items():
        name = text(file.relative_to(top).as_posix())
        rows = _rows(file, label, context)
        if rows and not any(row["label"] for row in rows):
            log.warning("%s has no labels, and is left out.", file)
            continue
        if not split and any(splits.values()):
            raise FiguregroundError(
                f"{file} is named after none of train, validation and test. Rename or move it."
            )
        for number, (row, image) in enumerate(zip(rows, _unpacked(file, cache), strict=True)):
            if not row["label"]:
                raise FiguregroundError(f"{file}, row {number} has no label. Fill it in.")
            given = row.pop("split", "")
            if given and not split_of(given):
                raise FiguregroundError(
                    f"{file}, row {number}: unknown split '{given}'. Use train, validation or test."
                )
            entry = Entry(f"{name}#{number}", image, row.pop("label"), split_of(given) or split)
            entry.item = row.pop("item", "")
            entry.metadata = {key: value for key, value in row.items() if value}
            entries.append(entry)
    return entries


def _split_of(file: Path) -> str:
    """From a name such as `train-00000-of-00002.parquet`, or else from a folder's."""
    return next(filter(None, map(mentioned_in, (file.stem, *file.parent.parts[::-1]))), "")


def _image_columns(file: Path) -> list[str]:
    with parquet_file(file) as table:
        paths = [table.schema.column(n).path for n in range(len(table.schema))]
    return [path.removesuffix(".bytes") for path in paths if path.endswith(".bytes")]


def _rows(file: Path, label: str | None, context: str | None) -> list[dict[str, str]]:
    """The plain columns as text, under the keys of `HEADINGS` where they have a meaning."""
    with parquet_file(file) as table:
        schema = table.schema_arrow
        plain = [field.name for field in schema if not field.type.num_fields]
        class_names = _class_names(schema.metadata or {})
        columns = {
            heading(title): [_cell(value, class_names.get(title), file) for value in values]
            for title, values in table.read(plain).to_pydict().items()
        }
    for wanted in filter(None, (label, context)):
        if heading(wanted) not in columns:
            raise FiguregroundError(f"{file} has no column '{wanted}'. {suggest(wanted, columns)}")
    headings = {key: HEADINGS[key] for key in ("label", "context", "split", "item")}
    headings["label"] += ("labels",)
    if len(class_names) == 1:
        headings["label"] += tuple(map(heading, class_names))
    headings |= {k: (heading(v),) for k, v in {"label": label, "context": context}.items() if v}
    meant = {}
    for meaning, names in headings.items():
        if found := next((name for name in names if name in columns), None):
            meant[meaning] = columns.pop(found)
    if "label" not in meant:
        raise FiguregroundError(
            f"{file} has no column 'label' with one class an image. Choose one of "
            f"{listing(columns) or 'its columns'} with --label."
        )
    kept = {k: v for k, v in columns.items() if k not in DROPPED and not GIVEAWAY.search(k)} | meant
    return [dict(zip(kept, cells, strict=True)) for cells in zip(*kept.values(), strict=True)]


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    """For each column of class numbers, the names that Hugging Face has stored with it."""
    features = json.loads(metadata.get(b"huggingface", b"{}")).get("info", {}).get("features", {})
    return {
        title: feature["names"]
        for title, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }


def _cell(value: Any, names: Sequence[str] | None, file: Path) -> str:
    if value is None or isinstance(value, bytes) or (names and value == -1):  # -1 is unlabelled
        return ""
    if names and value not in range(len(names)):
        raise FiguregroundError(f"{file} has the class {value}, and names only {len(names)}.")
    return text(str(names[int(value)] if names else value).strip())


def _unpacked(file: Path, cache: Path) -> list[Path]:
    """Each row's image as a file. A row without one gets an empty file, which decoding reports."""
    folder = cache / files.sha256(file)[:16]
    if not folder.is_dir():
        column, *others = _image_columns(file)
        if others and "image" not in (column, *others):
            raise FiguregroundError(
                f"{file} has images in {listing([column, *others])}. Call one of them 'image'."
            )
        with parquet_file(file) as table, _filling(folder) as scratch:
            batches = table.iter_batches(32, columns=["image" if others else column])
            images = (image or {} for batch in batches for image in batch[0].to_pylist())
            for number, image in enumerate(images):
                suffix = PurePosixPath(image.get("path") or "").suffix
                name = f"{number}{suffix}" if re.fullmatch(r"\.\w{1,5}", suffix) else str(number)
                (scratch / name).write_bytes(image.get("bytes") or b"")
    return children(folder)[1]


@contextmanager
def _filling(folder: Path) -> Iterator[Path]:
    """Yield an empty folder that becomes `folder` only if the block succeeds."""
    with files.writing(folder), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        content = Path(scratch, "content")
        content.mkdir()
        yield content
        content.rename(folder)
