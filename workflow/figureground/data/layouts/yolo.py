"""Reads a YOLO data set as Ultralytics does: a text file of boxes for each image.

A yaml file names the classes and says which images belong to each split. Without one, the classes
come from a text file, and the splits from lists or from the names of folders.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from figureground.data.layouts.names import children, images_under, listing, text
from figureground.data.layouts.splits import mentioned_in, most_held_out, split_of
from figureground.errors import FiguregroundError
from figureground.support.files import guess_text, read_text

log = logging.getLogger("figureground")

YAML = (".yaml", ".yml")
#: Where a folder has several yaml files, these are meant.
USUAL_STEMS = ("data", "dataset")
NAME_FILES = ("classes.txt", "obj.names", "classes.names")
#: How far a coordinate may lie outside the image, as exporters round.
SLACK = 0.01

#: A class's name, and x1, y1, x2, y2 as shares of the image.
Box = tuple[str, tuple[float, float, float, float]]


@dataclass(frozen=True)
class _Settings:
    """What a yaml file or a list of classes says."""

    file: Path
    #: None if classes are called by their numbers.
    names: dict[int, str] | None
    #: `train`, `validation` or `test` -> its folders, or its text files that list images.
    splits: dict[str, list[str]]
    #: The folder from which `splits` are written.
    path: str = ""
    has_keypoints: bool = False


def read_yaml(file: Path) -> dict[Path, list[Box]]:
    """The boxes of each image in the most held-out split of the data set that `file` describes."""
    return _read(file.parent, _from_yaml(file))


def read_folder(root: Path, found: Sequence[Path]) -> dict[Path, list[Box]] | None:
    """The same for a folder, of whose files `found` are those near the top. None if not YOLO's."""
    settings = _settings_among(found, root)
    if settings and settings.splits and any(file.suffix == ".txt" for file in found):
        return _read(root, settings)
    if not any(_label_file(image).is_file() for image in images_under(root)):
        return None
    if settings is None and not any(file.parent.name == "labels" for file in found):
        return None
    return _read(root, settings or _Settings(root, None, {}))


def _settings_among(found: Sequence[Path], root: Path) -> _Settings | None:
    described = [file for file in found if file.suffix.lower() in YAML and _describes_data(file)]
    described = [file for file in described if file.stem.casefold() in USUAL_STEMS] or described
    described = [file for file in described if file.parent == root] or described
    if len(described) > 1:
        names = listing(file.relative_to(root).as_posix() for file in described)
        raise FiguregroundError(f"{root} has several YOLO data sets: {names}. Name one of them.")
    if described:
        return _from_yaml(described[0])
    for file in (file for name in NAME_FILES for file in found if file.name.casefold() == name):
        lines = read_text(file).splitlines()
        return _Settings(file, {n: text(line.strip()) for n, line in enumerate(lines)}, {})
    return None


def _describes_data(file: Path) -> bool:
    if file.stem.casefold() in USUAL_STEMS:
        return True
    lines = guess_text(file.read_bytes()).splitlines()
    return any(line.startswith("names:") for line in lines)


def _from_yaml(file: Path) -> _Settings:
    try:
        document: Any = yaml.load(read_text(file), yaml.BaseLoader)  # all text: `no` is a name
        given = document["names"]
        pairs = enumerate(given) if isinstance(given, list) else given.items()
        names = {int(number): text(name) for number, name in pairs}
    except (yaml.YAMLError, KeyError, TypeError, ValueError, AttributeError):
        raise FiguregroundError(f"{file} needs `names`, a list of the classes. Add it.") from None
    if document.get("nc", str(len(names))) != str(len(names)):
        raise FiguregroundError(
            f"{file} has nc: {document['nc']}, and {len(names)} names. Make them agree."
        )
    splits = {
        split_of(key): _paths(document, key, file)
        for key in ("train", "validation", "valid", "val", "test")
        if _paths(document, key, file)
    }
    path = next(iter(_paths(document, "path", file)), "")
    return _Settings(file, names, splits, path, "kpt_shape" in document)


def _paths(document: dict[str, Any], key: str, file: Path) -> list[str]:
    given = document.get(key, [])
    paths = given if isinstance(given, list) else [given]
    if not all(isinstance(path, str) for path in paths):
        raise FiguregroundError(f"{file}: `{key}` should be a path or a list of paths.")
    return [path for path in paths if path not in ("", "null", "~")]


def _read(root: Path, settings: _Settings) -> dict[Path, list[Box]]:
    places = _held_out_places(settings) if settings.splits else _lists_in(root)
    if places:
        images = [image for place in places for image in _images_of(place, settings)]
    else:
        images = most_held_out(_beside_labels(root), root)
    if not any(_label_file(image).is_file() for image in images):
        raise FiguregroundError(
            f"{places[0] if places else root} has no images with label files. Put NAME.txt beside "
            "each image, or under labels/ where the image is under images/."
        )
    if all(place.is_dir() for place in places):
        _refuse_labels_without_images(images)
    return {image: _boxes(_label_file(image), settings) for image in images}


def _held_out_places(settings: _Settings) -> list[Path]:
    """The folders or lists of the test split, or else of validation, or else of training."""
    splits = dict(settings.splits)
    if "test" in splits and "validation" in splits:
        # Exports name a test split that they lack, and contests keep its labels back.
        found = filter(None, (_find(name, _bases(settings)) for name in splits["test"]))
        images = (image for place in found for image in _images_of(place, settings))
        if not any(_label_file(image).is_file() for image in images):
            log.warning("The test split of %s has no labels, so `val` is scored.", settings.file)
            del splits["test"]
    split = next(name for name in ("test", "validation", "train") if name in splits)
    if splits[split] == splits.get("train"):
        log.warning(
            "%s holds no images out, so training images are scored. "
            "If the model was trained on them, the scores are too high.",
            settings.file,
        )
    places = []
    for name in splits[split]:
        if not (place := _find(name, _bases(settings))):
            raise FiguregroundError(
                f"{settings.file} has its {split} split in '{name}', which does not exist. "
                "Correct that, or `path`."
            )
        places.append(place)
    return places


def _bases(settings: _Settings) -> list[Path]:
    """The folders that `path` may mean. The last serves a data set that has been moved."""
    here, path = settings.file.absolute().parent, PureWindowsPath(settings.path).as_posix()
    if path == ".":
        return [here]
    tops = (here, Path.cwd(), here / "datasets", here.parent / "datasets")
    return [*(top / path for top in tops), here]


def _find(name: str, bases: Sequence[Path]) -> Path | None:
    """A path as it is written, or else the longest end of it that still names its split.

    Roboflow starts its paths with a `../` too many, and full paths come from other machines.
    """
    path = PureWindowsPath(name)
    tails = [path.parts[start:] for start in range(1, len(path.parts))]
    if any(map(mentioned_in, path.parts)):
        tails = [tail for tail in tails if any(map(mentioned_in, tail))]
    exact = [base / path.as_posix() for base in bases]
    shortened = [base.joinpath(*tail) for tail in tails for base in bases]
    # A split beside the yaml file is likelier than one of another data set in the folder above.
    places = shortened[: len(bases)] + exact if path.parts[:1] == ("..",) else exact
    return next((place for place in (*places, *shortened) if place.exists()), None)


def _lists_in(root: Path) -> list[Path]:
    """Darknet's `valid.txt` or `test.txt`, or the like, if the folder has one."""
    for split in ("test", "validation"):
        for file in children(root)[1]:
            if file.suffix == ".txt" and mentioned_in(file.stem) == split:
                words = guess_text(file.read_bytes()).split()
                if words and not _is_number(words[0]):  # else it holds the boxes of an image
                    return [file]
    return []


def _is_number(word: str) -> bool:
    return word.replace(".", "", 1).isdigit()


def _images_of(place: Path, settings: _Settings) -> Iterator[Path]:
    """The images in a folder, or those that a text file lists."""
    if place.is_dir():
        yield from images_under(place)
        return
    for number, line in enumerate(read_text(place).splitlines(), 1):
        if name := line.strip():
            if not (image := _find(name, [place.parent, *_bases(settings)])):
                raise FiguregroundError(
                    f"{place}, line {number}: '{name}' does not exist. Correct or remove the line."
                )
            yield image


def _beside_labels(root: Path) -> list[Path]:
    """The images of the folders that have labels, which leaves out plots and previews."""
    images = list(images_under(root))
    apart = [image for image in images if _label_file(image).parent != image.parent]
    folders = {image.parent for image in images if _label_file(image).is_file()}
    return apart or [image for image in images if image.parent in folders]


def _label_file(image: Path) -> Path:
    """At the same place under labels/ as the image is under images/, or else beside it."""
    whole = image.absolute()
    for parent in whole.parents:
        if parent.name == "images" and parent.with_name("labels").is_dir():
            return parent.with_name("labels") / whole.relative_to(parent).with_suffix(".txt")
    return image.with_suffix(".txt")


def _refuse_labels_without_images(images: Sequence[Path]) -> None:
    expected = set(map(_label_file, images))
    for folder in sorted({file.parent for file in expected if file.parent.is_dir()}):
        for file in children(folder)[1]:
            if file.suffix == ".txt" and file not in expected:
                words = guess_text(file.read_bytes()).split()
                if len(words) >= 5 and all(map(_is_number, words[:5])) and "." in words[1]:
                    raise FiguregroundError(
                        f"{file} has boxes, and no image of that name. Add it, or remove the file."
                    )


def _boxes(file: Path, settings: _Settings) -> list[Box]:
    """An image without a label file is empty. A row that is repeated counts once."""
    lines = read_text(file).splitlines() if file.is_file() else []
    rows = ((f"{file}, line {n}", line) for n, line in enumerate(lines, 1) if line.strip())
    return list(dict.fromkeys(_box(line, settings, where) for where, line in rows))


def _box(line: str, settings: _Settings, where: str) -> Box:
    """A row is a class and then a box's middle and size, or the points of a polygon."""
    try:
        number, *shares = map(float, line.split())
    except ValueError:
        number, shares = 0.0, []
    if settings.has_keypoints:
        shares = shares[:4]
    is_whole = number.is_integer() and number >= 0 and len(shares) >= 4 and len(shares) % 2 == 0
    if not is_whole or not all(-SLACK <= share <= 1 + SLACK for share in shares):
        raise FiguregroundError(
            f"{where}: write a class number, and then the middle's x and y, the width and the "
            "height, or else the x and y of each point of a polygon. All are shares of the image, "
            "from 0 to 1."
        )
    name = str(int(number)) if settings.names is None else settings.names.get(int(number))
    if not name:
        raise FiguregroundError(f"{where}: class {int(number)} has no name. Add it to the names.")
    if len(shares) == 4:
        x, y, width, height = shares
        return name, (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    across, down = shares[::2], shares[1::2]
    return name, (min(across), min(down), max(across), max(down))
