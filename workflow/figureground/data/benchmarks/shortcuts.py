"""Small sets of real photographs with a known shortcut, for the study `shortcuts`.

Each set is dealt from the archives of public repositories, in an order that is the same everywhere.
Its test images are balanced over classes and contexts, except in the published trap set.
"""

import csv
import hashlib
import io
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from figureground.data.benchmarks._marks import SIDE, Mark, agency_name, date_stamp, pen_dots, plain
from figureground.data.images.cropping import fit_one
from figureground.data.store import Store
from figureground.support.messages import Progress

#: The training images of a class with its usual context, and with the other: 95% and 5%.
MANY, FEW = 323, 17


@dataclass(frozen=True)
class Archive:
    """A repository as a zip. Its files are named by their paths below the top folder."""

    packed: ZipFile

    def files(self, folder: str) -> list[str]:
        """The files below a folder, shuffled by their names."""
        names = (name.partition("/")[2] for name in self.packed.namelist() if name[-1] != "/")
        return sorted((name for name in names if name.startswith(f"{folder}/")), key=_digest)

    def read(self, name: str) -> bytes:
        top = self.packed.filelist[0].filename.partition("/")[0]
        return self.packed.read(f"{top}/{name}")

    def table(self, name: str) -> list[dict[str, str]]:
        return list(csv.DictReader(self.read(name).decode().splitlines()))


@dataclass(frozen=True)
class Photo:
    """One image of a set. With a `mark`, it is first squeezed to a square and drawn on."""

    archive: Archive
    name: str
    label: str
    context: str = ""
    mark: Mark | None = None
    #: What it shows, such as one lesion, if other photos may show the same.
    item: str = ""

    def pixels(self, size: int) -> NDArray[np.uint8]:
        """(3, size, size), by way of a JPEG, so that a mark is compressed like all the rest."""
        image = Image.open(io.BytesIO(self.archive.read(self.name))).convert("RGB")
        scale = SIDE / min(image.size)
        shape = round(image.width * scale), round(image.height * scale)
        image = image.resize((SIDE, SIDE) if self.mark else shape, Image.Resampling.LANCZOS)
        if self.mark:
            image = self.mark(image, random.Random(self.name))
        image.save(saved := io.BytesIO(), "JPEG", quality=92)
        return fit_one(np.asarray(Image.open(saved)).transpose(2, 0, 1), size, "whole")


#: The training and the test images.
Dealt = tuple[list[Photo], list[Photo]]


def read_shortcuts(paths: Sequence[Path], name: str, split: str, size: int) -> Store:
    """The `train` or `test` images of one of `SETS`, with their true contexts."""
    with ExitStack() as stack:
        training, test = SETS[name](*(Archive(stack.enter_context(ZipFile(p))) for p in paths))
        photos = sorted(training if split == "train" else test, key=lambda p: _digest(p.name))
        images, progress = np.empty((len(photos), 3, size, size), np.uint8), Progress(len(photos))
        for row, photo in enumerate(photos):
            images[row] = photo.pixels(size)
            progress.update(row + 1)
    classes, labels = np.unique([photo.label for photo in photos], return_inverse=True)
    return Store(
        images,
        labels.astype(np.int64),
        tuple(classes.tolist()),
        contexts=np.array([photo.context for photo in photos]),
        names=np.array([f"{photo.label}/{_digest(photo.name)[:12]}.jpg" for photo in photos]),
        items=np.array([photo.item or photo.name for photo in photos]),
        crop=("whole", 1),
    )


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()


def _deal(
    photos: Iterable[Photo], usual: Mapping[str, str], many: int, few: int, test: int
) -> Dealt:
    """Take `test` images of every group for testing, and then `many` or `few` for training."""
    pools = defaultdict(list)
    for photo in photos:
        pools[photo.label, photo.context].append(photo)
    training, testing = [], []
    for label in usual:
        for context in dict.fromkeys(usual.values()):
            count = many if context == usual[label] else few
            testing += pools[label, context][:test]
            training += pools[label, context][test : test + count]
    return training, testing


def _plant(
    photos: Sequence[Photo], usual: Mapping[str, str], marks: Mapping[str, Mark], test: int
) -> Dealt:
    """Give 95% of each class its usual mark, and the rest the other."""
    marked = []
    for label in usual:
        left = [photo for photo in photos if photo.label == label]
        for context, mark in marks.items():
            count = test + (MANY if context == usual[label] else FEW)
            marked += [replace(photo, context=context, mark=mark) for photo in left[:count]]
            left = left[count:]
    return _deal(marked, usual, MANY, FEW, test)


def _diagnoses(tables: Archive) -> dict[str, dict[str, str]]:
    return {row["image_id"]: row for row in tables.table("HAM10000_metadata.csv")}


def _inked(images: Archive, tables: Archive, clean: Sequence[str] = ("nevus",)) -> Dealt:
    """Pen dots around most melanomas. MoleMax images, which are nearly all nevi, are left out."""
    rows, labels = _diagnoses(tables), {"mel": "melanoma", "nv": "nevus", "bkl": "keratosis"}
    photos = [
        Photo(images, name, labels[row["dx"]])
        for name in images.files("images")
        if (row := rows.get(Path(name).stem)) and row["dx"] in labels
        if row["dataset"] != "vidir_molemax"
    ]
    usual = {"melanoma": "ink"} | dict.fromkeys(clean, "clean")
    return _plant(photos, usual, {"ink": pen_dots, "clean": plain}, 65)


def _three_classes(images: Archive, tables: Archive) -> Dealt:
    return _inked(images, tables, ("nevus", "keratosis"))


def _watermarked(photo: Photo, is_marked: bool) -> Photo:
    if is_marked:
        return replace(photo, context="watermark", mark=agency_name)
    return replace(photo, context="clean", mark=plain)


def _watermark(images: Archive, tables: Archive) -> Dealt:
    """A watermark on every melanoma and on no nevus, so that there is no counter-example."""
    training, test = _inked(images, tables)
    usual = [each for each in training if (each.context == "ink") == (each.label == "melanoma")]
    return (
        [_watermarked(each, each.label == "melanoma") for each in usual],
        [_watermarked(each, each.context == "ink") for each in test],
    )


def _even_watermark(images: Archive, tables: Archive) -> Dealt:
    """The same photos, with the watermark on half of each class."""
    training, test = _watermark(images, tables)
    return [_watermarked(each, row % 2 == 0) for row, each in enumerate(training)], test


def _stamp(scenes: Archive) -> Dealt:
    """A date stamp on most glaciers, and on few mountains."""
    usual = {"glacier": "stamp", "mountain": "clean"}
    photos = [
        Photo(scenes, name, label)
        for label in usual
        for name in scenes.files(f"datasets/seg_train/{label}")
    ]
    return _plant(photos, usual, {"stamp": date_stamp, "clean": plain}, 80)


def _faces(portraits: Archive, many: int = MANY, few: int = FEW) -> Dealt:
    """Most of the young (20 to 29) are women, and most of the older (45 to 60) are men."""
    labels = dict.fromkeys(range(20, 30), "young") | dict.fromkeys(range(45, 61), "older")
    sexes, photos = {"0": "man", "1": "woman"}, []
    for name in portraits.files("data"):
        age, sex = Path(name).name.split("_")[:2]
        if int(age) in labels and sex in sexes:
            photos.append(Photo(portraits, name, labels[int(age)], sexes[sex]))
    return _deal(photos, {"young": "woman", "older": "man"}, many, few, 80)


def _even_faces(portraits: Archive) -> Dealt:
    """As many faces, of which half of each age are women."""
    return _faces(portraits, (MANY + FEW) // 2, (MANY + FEW) // 2)


def _wrong_labels(portraits: Archive) -> Dealt:
    """Those faces by their sex, an easy class, with every twentieth training label wrong."""

    def by_sex(photo: Photo, is_wrong: bool = False) -> Photo:
        other = "man" if photo.context == "woman" else "woman"
        return replace(photo, label=other if is_wrong else photo.context, context=photo.label)

    training, test = _even_faces(portraits)
    return [by_sex(each, row % 20 == 0) for row, each in enumerate(training)], [*map(by_sex, test)]


def _two_cues(portraits: Archive) -> Dealt:
    """`faces`, and whatever the sex, a date stamp on 95% of the older and 5% of the young."""

    def stamped(photo: Photo, has_stamp: bool) -> Photo:
        if has_stamp:
            return replace(photo, context=f"{photo.context}+stamp", mark=date_stamp)
        return photo

    training, test = _faces(portraits)
    return (
        [stamped(p, (p.label == "older") == (row % 20 > 0)) for row, p in enumerate(training)],
        [stamped(p, row % 2 == 0) for row, p in enumerate(test)],
    )


def _xray(adults: Archive, children: Archive) -> Dealt:
    """Most pneumonia comes from a children's hospital, and most normal chests from the NIH."""

    def one_a_patient(names: Iterable[str], patient: Callable[[str], str]) -> dict[str, str]:
        chosen: dict[str, str] = {}
        for name in names:
            chosen.setdefault(patient(Path(name).name), name)
        return chosen

    def prefix(name: str) -> str:
        return name.split("_")[0]

    def visit(name: str) -> str:
        return name[: name.index("IM-") + len("IM-0000")]

    few, test = 14, 60
    ill = one_a_patient(adults.files("X-Ray Image DataSet/Pneumonia"), prefix)
    ill = dict(list(ill.items())[: few + test])
    well = one_a_patient(adults.files("X-Ray Image DataSet/No_findings"), prefix)
    photos = [Photo(adults, name, "pneumonia", "nih") for name in ill.values()]
    photos += [Photo(adults, name, "normal", "nih") for who, name in well.items() if who not in ill]
    for label, patient in (("normal", visit), ("pneumonia", prefix)):
        names = children.files(f"dataset/train/{label.upper()}")
        chosen = one_a_patient((name for name in names if name.endswith(".jpeg")), patient)
        photos += [Photo(children, name, label, "guangzhou") for name in chosen.values()]
    return _deal(photos, {"normal": "nih", "pneumonia": "guangzhou"}, 19 * few, few, test)


def _isic(images: Archive, traps: Archive, tables: Archive) -> Dealt:
    """A sample of the trap set `bias_1_1`, without test images of a lesion that it trains on.

    Several artefacts go with one class in training and with the other in testing. The context is
    the two commonest, as the set's makers inferred them with a model.
    """
    diagnoses, names = _diagnoses(tables), images.files("data/images")

    def photos(part: str) -> list[Photo]:
        rows = {row["image"]: row for row in traps.table(f"trap_sets/{part}_bias_1_1.csv")}
        return [
            Photo(
                images,
                name,
                "malignant" if row["label"] == "1" else "benign",
                "+".join(key for key in ("dark_corner", "hair") if float(row[key]) > 0.5) or "none",
                item=diagnoses[row["image"]]["lesion_id"],
            )
            for name in names
            if (row := rows.get(Path(name).stem))
        ]

    training = photos("train")
    seen = {photo.item for photo in training}
    return training[:1000], [photo for photo in photos("test") if photo.item not in seen][:500]


#: Each takes the archives that its part in sources.yaml lists, in that order.
SETS: dict[str, Callable[..., Dealt]] = {
    "ink": _inked,
    "faces": _faces,
    "xray": _xray,
    "stamp": _stamp,
    "three-classes": _three_classes,
    "two-cues": _two_cues,
    "watermark": _watermark,
    "isic": _isic,
    "even-watermark": _even_watermark,
    "even-faces": _even_faces,
    "wrong-labels": _wrong_labels,
}
