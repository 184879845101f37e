"""Reads the layouts in which the biased benchmarks circulate: DFA's, LfF's and CelebA's.

Each reader gives None for a folder that is laid out in another way.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from figureground.data.layouts.entries import SPLITS, Entry, read_array
from figureground.data.layouts.names import children, images_under, listing, text
from figureground.data.layouts.spreadsheets import heading
from figureground.errors import FiguregroundError, suggest
from figureground.support.files import read_text

CELEBA_TASK = "Blond_Hair", "Male"  # the usual label and context


def dfa(root: Path) -> list[Entry] | None:
    """The layout of Lee et al. 2021. `root` is one ratio's folder, and `test` is beside it."""
    ratios = [folder for folder in children(root)[0] if (folder / "align").is_dir()]
    if ratios:
        raise FiguregroundError(
            f"{root} holds the ratios {listing(f.name for f in ratios)}. Name one, as {ratios[0]}."
        )
    if not ((root / "align").is_dir() and (root / "conflict").is_dir()):
        return None
    entries = []
    for part in ("align", "conflict", "valid", "test"):
        place = part if (root / part).is_dir() else f"../{part}"
        for file in images_under(root / place) if (root / place).is_dir() else ():
            numbers = re.findall(r"\d+", file.stem)
            if len(numbers) < 2:
                raise FiguregroundError(f"{file} should be named INDEX_LABEL_CONTEXT. Rename it.")
            name, split = text(file.relative_to(root).as_posix()), SPLITS.get(part, "train")
            entries.append(Entry(name, file, numbers[-2], split, metadata={"context": numbers[-1]}))
    return entries


def lff(root: Path) -> list[Entry] | None:
    """The arrays of Nam et al. 2020: images, and (label, context). `valid` is their test set."""
    if not (root / "train" / "images.npy").is_file():
        return None
    entries = []
    for part, split in (("train", "train"), ("valid", "test")):
        if not (root / part).is_dir():
            continue
        file = root / part / "images.npy"
        images, attributes = read_array(file), read_array(root / part / "attrs.npy")
        is_rgb = images.ndim == 4 and images.shape[3] == 3 and images.dtype == np.uint8
        if not is_rgb or attributes.shape != (len(images), 2):
            raise FiguregroundError(
                f"{root / part} has images of {images.dtype} {images.shape} and attrs of "
                f"{attributes.shape}. Save them as uint8 (N, H, W, 3) and as (N, 2)."
            )
        entries += [
            Entry(f"{part}/images.npy#{n}", file, str(y), split, "", {"context": str(a)}, n)
            for n, (y, a) in enumerate(attributes.astype(int).tolist())
        ]
    return entries


def celeba(root: Path, label: str | None, context: str | None) -> list[Entry] | None:
    """CelebA, with its lists as text or as Kaggle's CSV."""
    lists = [_first(root, stem) for stem in ("list_attr_celeba", "list_eval_partition")]
    if lists[0] is None:
        return None
    rows = list(_words(lists[0]))
    header = next((row for row in rows if len(row) > 1), [])
    names = [heading(name) for name in header if heading(name) != "image_id"]
    wanted = [heading(name) for name in (label or CELEBA_TASK[0], context or CELEBA_TASK[1])]
    for name in wanted:
        if name not in names:
            raise FiguregroundError(f"{lists[0]} has no attribute '{name}'. {suggest(name, names)}")
    splits = {row[0]: SPLITS.get(row[-1], "") for row in _words(lists[1])} if lists[1] else {}
    folder = "img_align_celeba"
    if (root / folder / folder).is_dir():  # Kaggle nests it
        folder = f"{folder}/{folder}"
    entries = []
    for file, *values in rows[rows.index(header) + 1 :]:
        if len(values) != len(names):
            raise FiguregroundError(f"{lists[0]}: {file} lacks attributes. Get the list again.")
        y, a = ("1" if values[names.index(name)] == "1" else "0" for name in wanted)
        name = f"{folder}/{file}"
        entries.append(Entry(name, root / name, y, splits.get(file, ""), metadata={"context": a}))
    return entries


def _first(root: Path, stem: str) -> Path | None:
    return next(filter(Path.is_file, (root / f"{stem}.{kind}" for kind in ("txt", "csv"))), None)


def _words(path: Path) -> Iterator[list[str]]:
    return filter(None, (line.replace(",", " ").split() for line in read_text(path).splitlines()))
