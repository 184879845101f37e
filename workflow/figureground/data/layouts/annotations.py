"""Reads photos with boxes, as COCO JSON or as YOLO text files."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from figureground.data.layouts import archives, yolo
from figureground.data.layouts.entries import Entry
from figureground.data.layouts.manifests import spellings
from figureground.data.layouts.names import files_under, listing, text, the
from figureground.data.layouts.splits import most_held_out
from figureground.errors import FiguregroundError
from figureground.support.files import guess_text, read_text

LAYOUT = "Give a COCO .json file, or a folder of YOLO labels with a data.yaml or classes.txt."
DEPTH = 2  # how many folders down annotations are looked for


@dataclass(frozen=True)
class Scene:
    """A photo and the boxes of its objects."""

    file: Path
    labels: tuple[str, ...]
    #: (M, 4) as x1, y1, x2, y2, in an image of `size`.
    boxes: NDArray[np.float64]
    #: Width and height: (1, 1) for YOLO's shares, and None where the boxes are simply in pixels.
    size: tuple[float, float] | None
    #: COCO's crowds and ignored regions, in which an answer is neither right nor wrong.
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


class _Attributes(_Row):
    rotation: float = 0


class _Annotation(_Row):
    image_id: str
    category_id: str
    bbox: tuple[float, float, Annotated[float, Field(ge=0)], Annotated[float, Field(ge=0)]]
    iscrowd: bool = False
    ignore: bool = False
    #: In degrees. CVAT has it among the attributes.
    rotation: float = 0
    attributes: _Attributes | list[object] | None = None

    def fault(self, size: tuple[float, float] | None) -> str:
        """Why it cannot be scored in an image of `size`, and the fix. Empty if it can."""
        x, y, width, height = self.bbox
        if self.rotation % 180 or getattr(self.attributes, "rotation", 0) % 180:
            return "is rotated. Export upright boxes."
        if width and height and max(self.bbox) <= 1 and min(width, height) < 1:
            return "is in shares of the image. Write x, y, width and height in pixels."
        if size and (x >= size[0] or y >= size[1] or x + width < 0 or y + height < 0):
            return "lies outside the image. Write x, y, width and height in its pixels."
        return ""


class _Coco(_Row):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def scan(source: Path, cache: Path) -> list[Scene] | None:
    """The photos of `source` with their boxes, or None if it has no boxes.

    Of several splits, test is taken, or else validation.
    """
    root = archives.opened(source, cache)
    if root.is_file():
        if root.suffix.lower() in yolo.YAML:
            return _from_yolo(yolo.read_yaml(root))
        return _coco(root) if _is_coco(root) else None
    found = list(files_under(root, DEPTH))
    if documents := most_held_out([file for file in found if _is_coco(file)], root):
        if len(documents) > 1:
            names = listing(str(file.relative_to(root)) for file in documents)
            raise FiguregroundError(f"{source} has several COCO files: {names}. Name one of them.")
        return _coco(documents[0])
    boxes = yolo.read_folder(root, found)
    return _from_yolo(boxes) if boxes else None


def has_boxes(source: Path, cache: Path) -> bool:
    try:
        return bool(scan(source, cache))
    except FiguregroundError:
        return False


def other_classes(scenes: Sequence[Scene], classes: Sequence[str], source: Path) -> list[str]:
    """The labels of boxes that are not among a model's `classes`. Raises if none of them is."""
    labels = {label for scene in scenes for label in scene.labels}
    others = sorted(labels - set(classes))
    if others and len(others) == len(labels):
        raise FiguregroundError(
            f"{source} has only {the('class', others)}, and the model knows "
            f"{listing(classes)}. Give the boxes the model's names."
        )
    return others


def digest(scenes: Sequence[Scene]) -> str:
    """A hash of the photos' content and their boxes. Moving their folder does not change it."""
    rows = [
        (Entry("", s.file, "").checksum, s.labels, s.boxes.tolist(), s.size, s.crowds)
        for s in scenes
    ]
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:16]


def _from_yolo(images: Mapping[Path, Sequence[yolo.Box]]) -> list[Scene]:
    scenes = []
    for file, boxes in images.items():
        corners = np.reshape([corners for _, corners in boxes], (-1, 4))
        labels = tuple(label for label, _ in boxes)
        scenes.append(Scene(file, labels, corners, (1, 1), (False,) * len(boxes)))
    return scenes


def _is_coco(file: Path) -> bool:
    if file.suffix.lower() != ".json":
        return False
    content = guess_text(file.read_bytes())
    return all(key in content for key in ('"annotations"', '"categories"', '"images"'))


def _coco(path: Path) -> list[Scene]:
    document = _validated(path)
    names = {category.id: text(category.name) for category in document.categories}
    boxes: dict[str, list[_Annotation]] = {image.id: [] for image in document.images}
    for number, box in enumerate(document.annotations):
        if box.image_id not in boxes or box.category_id not in names:
            raise FiguregroundError(
                f"{path}, at annotations.{number}: its image_id or category_id is not listed. "
                "List it, or remove the annotation."
            )
        boxes[box.image_id].append(box)
    scenes = []
    for image in document.images:
        own = boxes[image.id]
        size = (image.width, image.height) if image.width and image.height else None
        for box in own:
            if fault := box.fault(size):
                raise FiguregroundError(f"{path}: a box of '{image.file_name}' {fault}")
        corners = np.reshape([box.bbox for box in own], (-1, 2, 2)).cumsum(1).reshape(-1, 4)
        labels = tuple(names[box.category_id] for box in own)
        crowds = tuple(box.iscrowd or box.ignore for box in own)
        scenes.append(Scene(_located(image.file_name, path), labels, corners, size, crowds))
    if twice := _repeated(str(scene.file) for scene in scenes):
        raise FiguregroundError(
            f"{path} lists {listing(twice, 3)} more than once. Put an image's boxes under one id."
        )
    return scenes


def _validated(path: Path) -> _Coco:
    try:
        document = _Coco.model_validate(json.loads(read_text(path)))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top"
        raise FiguregroundError(f"{path}, at {place}: {first['msg']}. {LAYOUT}") from None
    except ValueError as error:
        raise FiguregroundError(f"{path} is no JSON ({error}). {LAYOUT}") from None
    if not document.images:
        raise FiguregroundError(f"{path} lists no images. {LAYOUT}")
    categories = {(category.id, category.name) for category in document.categories}
    for kind, ids in (
        ("image", [image.id for image in document.images]),
        ("category", sorted(number for number, _ in categories)),
    ):
        if twice := _repeated(ids):
            raise FiguregroundError(
                f"{path} repeats {the(f'{kind} id', twice)}, as after merging two files. "
                f"Give each {kind} an id of its own."
            )
    return document


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _located(name: str, document: Path) -> Path:
    """The image that a COCO file names.

    A path into another machine or into Label Studio's store is found by its longest end here.
    """
    here, split = document.parent, document.stem.rpartition("_")[2]
    folders = [
        top / inner for top in (here, here.parent) for inner in ("", "images", "data", split)
    ]
    folders.append(here.parent / "images" / split)
    for spelling in map(PureWindowsPath, spellings(name)):
        is_foreign = spelling.anchor or spelling.parts[:1] == ("..",)
        starts = range(1, len(spelling.parts)) if is_foreign else ()
        for tail in (spelling.as_posix(), *("/".join(spelling.parts[n:]) for n in starts)):
            for folder in folders:
                if (folder / tail).is_file():
                    return folder / tail
    raise FiguregroundError(
        f"{document} lists '{name}', which is neither beside it nor in a folder images/. "
        "Move the images there."
    )
