"""Reads photos with boxes, as COCO JSON or as YOLO text files."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

import numpy as np
import yaml
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from figureground.data.layouts import archives
from figureground.data.layouts.entries import SPLITS
from figureground.data.layouts.names import children, images_under, listing, text
from figureground.errors import FiguregroundError

NAME_FILES = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names", "classes.names")
LAYOUT = "Give a COCO .json file, or a folder of YOLO labels with a data.yaml or classes.txt."
DEPTH = 2  # how many folders down annotations are looked for


@dataclass(frozen=True)
class Scene:
    file: Path
    labels: tuple[str, ...]
    #: (M, 4) as x1, y1, x2, y2, in an image of `size`.
    boxes: NDArray[np.float64]
    #: Width and height: (1, 1) for YOLO's shares, and None where the boxes are simply in pixels.
    size: tuple[float, float] | None
    #: COCO's regions of many objects, in which an answer is neither right nor wrong.
    crowds: tuple[bool, ...]

    def in_pixels(self, width: int, height: int) -> NDArray[np.float64]:
        """The boxes in the decoded image, which may have been resized since they were drawn."""
        across, down = np.divide((width, height), self.size or (width, height))
        if self.size not in (None, (1, 1)) and not 0.95 < across / down < 1.05:
            raise FiguregroundError(
                f"{self.file} is {width} by {height} pixels when upright, but its boxes are for "
                f"{self.size}. Draw them on the image as a viewer shows it."
            )
        return self.boxes * (across, down, across, down)


class _Row(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


class _Image(_Row):
    id: str
    file_name: str
    width: float | None = None
    height: float | None = None


class _Category(_Row):
    id: str
    name: str


class _Annotation(_Row):
    image_id: str
    category_id: str
    bbox: tuple[float, float, Annotated[float, Field(ge=0)], Annotated[float, Field(ge=0)]]
    iscrowd: bool = False


class _Coco(_Row):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def scan(source: Path, cache: Path) -> list[Scene] | None:
    """None if `source` has no boxes. Of several splits, test is taken, or else validation."""
    root = archives.opened(source, cache)
    if root.is_file():
        if root.suffix.lower() == ".json":
            return _coco(root) if _is_coco(root) else None
        return _yolo(root.parent, root) if root.suffix.lower() in (".yaml", ".yml") else None
    found = list(_files(root, DEPTH))
    if documents := _held_out([file for file in found if _is_coco(file)], root):
        if len(documents) > 1:
            names = listing(str(file.relative_to(root)) for file in documents)
            raise FiguregroundError(f"{source} has several COCO files: {names}. Name one of them.")
        return _coco(documents[0])
    named = [file for name in NAME_FILES for file in found if file.name.casefold() == name]
    is_yolo = any(_label_file(image).is_file() for image in images_under(root))
    if is_yolo and (named or any(file.parent.name == "labels" for file in found)):
        return _yolo(root, named[0] if named else None)
    return None


def has_boxes(source: Path, cache: Path) -> bool:
    try:
        return bool(scan(source, cache))
    except FiguregroundError:
        return False


def _files(folder: Path, depth: int) -> Iterator[Path]:
    folders, files = children(folder)
    yield from files
    for inner in folders if depth else ():
        yield from _files(inner, depth - 1)


def _held_out(paths: Sequence[Path], root: Path) -> list[Path]:
    def splits(path: Path) -> set[str | None]:
        inside = path.relative_to(root)
        name = inside.stem if path.suffix == ".json" else ""  # as instances_val2017.json
        words = "".join(c if c.isalpha() else " " for c in f"{inside.parent} {name}").split()
        return {SPLITS.get(word.casefold()) for word in words}

    chosen = ([path for path in paths if name in splits(path)] for name in ("test", "validation"))
    return next(filter(None, chosen), list(paths))


def _is_coco(file: Path) -> bool:
    return file.suffix.lower() == ".json" and all(
        key in file.read_bytes() for key in (b'"annotations"', b'"categories"', b'"images"')
    )


def _coco(path: Path) -> list[Scene]:
    try:
        document = _Coco.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top"
        raise FiguregroundError(f"{path}, at {place}: {first['msg']}. {LAYOUT}") from None
    except ValueError as error:
        raise FiguregroundError(f"{path} is no JSON ({error}). {LAYOUT}") from None
    names = {category.id: text(category.name) for category in document.categories}
    boxes: dict[str, list[_Annotation]] = {image.id: [] for image in document.images}
    for number, box in enumerate(document.annotations):
        if box.image_id not in boxes or box.category_id not in names:
            raise FiguregroundError(
                f"{path}, at annotations.{number}: its image_id or category_id is not listed. "
                "List it, or remove the annotation."
            )
        boxes[box.image_id].append(box)
    if not boxes:
        raise FiguregroundError(f"{path} lists no images. {LAYOUT}")
    scenes = []
    for image in document.images:
        own = boxes[image.id]
        corners = np.reshape([box.bbox for box in own], (-1, 2, 2)).cumsum(1).reshape(-1, 4)
        labels = tuple(names[box.category_id] for box in own)
        size = (image.width, image.height) if image.width and image.height else None
        crowds = tuple(box.iscrowd for box in own)
        scenes.append(Scene(_located(image.file_name, path), labels, corners, size, crowds))
    return scenes


def _located(name: str, document: Path) -> Path:
    here, split = document.parent, document.stem.rpartition("_")[2]
    folders = [
        top / inner for top in (here, here.parent) for inner in ("", "images", "data", split)
    ]
    for folder in (*folders, here.parent / "images" / split):
        if (file := folder / PureWindowsPath(name).as_posix()).is_file():
            return file
    raise FiguregroundError(
        f"{document} lists '{name}', which is neither beside it nor in a folder images/. "
        "Move the images there."
    )


def _label_file(image: Path) -> Path:
    """Beside the image, or at the same place under labels/ as the image is under images/."""
    for parent in image.absolute().parents:
        if parent.name == "images" and parent.with_name("labels").is_dir():
            return parent.with_name("labels") / image.absolute().relative_to(parent).with_suffix(
                ".txt"
            )
    return image.with_suffix(".txt")


def _names(path: Path) -> dict[int, str]:
    content = path.read_text("utf-8-sig", "replace")
    if path.suffix.lower() not in (".yaml", ".yml"):
        return {number: text(line.strip()) for number, line in enumerate(content.splitlines())}
    try:
        names: Any = yaml.load(content, yaml.BaseLoader)["names"]  # all text: `no` is a name
        pairs = enumerate(names) if isinstance(names, list) else names.items()
        return {int(number): text(name) for number, name in pairs}
    except (yaml.YAMLError, KeyError, TypeError, ValueError, AttributeError):
        raise FiguregroundError(f"{path} needs `names`, a list of the classes. Add it.") from None


def _yolo(root: Path, name_file: Path | None) -> list[Scene]:
    """An image without a label file is empty. Without names, a class is called by its number."""
    names, scenes = _names(name_file) if name_file else None, []
    for image in _held_out(list(images_under(root)), root):
        file = _label_file(image)
        lines = file.read_text("utf-8-sig", "replace").splitlines() if file.is_file() else []
        rows = [
            _row(line, names, f"{file}, line {n}")
            for n, line in enumerate(lines, 1)
            if line.strip()
        ]
        boxes = np.reshape([box for _, box in rows], (-1, 4))
        scenes.append(
            Scene(image, tuple(name for name, _ in rows), boxes, (1, 1), (False,) * len(rows))
        )
    if not scenes:
        raise FiguregroundError(f"{root} has no images. {LAYOUT}")
    return scenes


def _row(line: str, names: dict[int, str] | None, where: str) -> tuple[str, list[float]]:
    try:
        number, (x, y, width, height) = int(line.split()[0]), map(float, line.split()[1:])
        if not all(0 <= share <= 1.01 for share in (x, y, width, height)):
            raise ValueError
    except ValueError:
        raise FiguregroundError(
            f"{where}: write a class number, then the middle's x and y, the width and the height, "
            "as shares of the image from 0 to 1."
        ) from None
    if names is not None and not names.get(number):
        raise FiguregroundError(f"{where}: class {number} has no name. Add it to the names.")
    box = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    return names[number] if names else str(number), box
