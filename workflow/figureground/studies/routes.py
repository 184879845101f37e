"""Whether a user's images go through a frozen encoder, or a network trains on the pixels."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from figureground.data.images.pictures import Broken
from figureground.data.layouts.entries import Entry
from figureground.data.subsets import spread
from figureground.engine.declarations import settings_class
from figureground.errors import FiguregroundError
from figureground.specs import backbones
from figureground.specs.settings import DEFAULT_METHODS
from figureground.studies.needs import needs_of, networks_in
from figureground.studies.options import NONE, Debias, Photos
from figureground.studies.recipes import SHARED
from figureground.support import extras

#: Under the first side an image is a glyph or an icon, and under the second a thumbnail.
TINY, SMALL = 32, 64
#: An enlarged thumbnail has less detail than this beyond TINY pixels, against the octave below.
#: Photographs have about as much in each octave.
ENLARGED = 0.25
#: Images train on pixels if their outlines alone get this share of the way from chance to perfect.
#: That is measured on at most so many classes, and so many images of each.
READABLE, CLASSES, EACH = 0.75, 10, 60


@dataclass(frozen=True)
class Route:
    #: The frozen encoder, or None where a network trains on the pixels.
    transformer: str | None
    #: Why this route was chosen, as the end of a sentence.
    reason: str


def choose(study: Photos, entries: Sequence[Entry], side: int, where: str) -> Route:
    """Choose the route for the training images `entries`, whose usual short side is `side`."""
    method = study.method if isinstance(study, Debias) else None
    needs, named = needs_of(method) if method else frozenset[str](), study.backbone
    if named and named != NONE and backbones.is_frozen(named):
        backbones.locate(named, f"{where}backbone")
        if "pixels" in needs:
            raise FiguregroundError(
                f"{where}backbone: {method} trains on pixels, and {named} is only run frozen. "
                "Leave one of them out, or name a network of timm."
            )
        return Route(named, "you named that backbone")
    if isinstance(study, Debias) and study.ignore:
        if named:
            raise FiguregroundError(f"{where}ignore: it needs as backbone {backbones.choices()}.")
        return Route(backbones.DEFAULT, "you named cues to ignore")
    if named and "tokens" in needs:
        raise FiguregroundError(f"{where}backbone: {method} needs {backbones.choices()}.")
    if named:
        if study.timm:
            _require_timm(named, where)
        return Route(None, f"you gave the backbone {named}")
    if "tokens" in needs or "pixels" in needs:
        return Route(backbones.DEFAULT if "tokens" in needs else None, f"you asked for {method}")
    if isinstance(study, Debias) and (key := _about_pixels(study)):
        return Route(None, f"your setting {key} is for training on pixels")
    return _by_content(entries, side)


def _require_timm(name: str, where: str) -> None:
    extras.require("pretrained")
    import timm  # takes seconds

    if name not in timm.list_models() + timm.list_pretrained():
        raise FiguregroundError(
            f"{where}backbone: '{name}' is unknown. Use {backbones.choices()}; a network of timm, "
            f"such as resnet18.a1_in1k; or {NONE}."
        )


def _about_pixels(study: Debias) -> str | None:
    fields = [settings_class(DEFAULT_METHODS[kind]).model_fields.keys() for kind in (False, True)]
    keys = fields[0] - fields[1]
    keys |= {"crop_area", "augment", "flip", "frozen_norm"}
    for key, value in study.settings.items():
        networks = networks_in(value if isinstance(value, dict) else {key: value}).values()
        if key in keys or any(name != SHARED["network"] for name in networks):
            return key
    return None


def _by_content(entries: Sequence[Entry], side: int) -> Route:
    if side < TINY:
        return Route(None, f"at {side} pixels, your images are too small for one")
    if side >= SMALL:
        shown = _greys([entries[row] for row in spread(len(entries), 20)]).values()
        if 2 * sum(map(_is_enlarged, shown)) <= len(shown):
            return Route(backbones.DEFAULT, "your images are detailed, as photographs are")
    if (reading := _readability(entries)) < READABLE:
        return Route(backbones.DEFAULT, "outlines alone do not tell your classes apart")
    return Route(
        None,
        f"your images hold little detail, and their outlines alone get {reading:.0%} of the way "
        "from guessing to naming every class",
    )


def _greys(entries: Sequence[Entry]) -> dict[int, NDArray[np.uint8]]:
    """The brightest channel of each readable image, by its index in `entries`."""
    found = {}
    for row, entry in enumerate(entries):
        with suppress(Broken):  # `ingest` reports broken files
            found[row] = entry.pixels(4 * SMALL).max(0)
    return found


def _resized(image: NDArray[np.uint8], side: int) -> NDArray[np.uint8]:
    return np.asarray(Image.fromarray(image).resize((side, side), Image.Resampling.LANCZOS))


def _is_enlarged(image: NDArray[np.uint8]) -> bool:
    """Whether an image is a thumbnail that was enlarged, smoothly or in blocks."""
    if max(np.diff(image, axis=axis).any(1 - axis).sum() for axis in (0, 1)) <= TINY:
        return True
    fine, middle, coarse = (
        _resized(_resized(image, side), SMALL).astype(float) for side in (SMALL, TINY, TINY // 2)
    )
    return bool(np.square(fine - middle).sum() < ENLARGED * np.square(middle - coarse).sum())


def _readability(entries: Sequence[Entry]) -> float:
    """How well outlines alone tell the classes apart, from 0 (chance) to 1 (perfectly).

    It is measured by leave-one-out ridge regression on histograms of oriented gradients.
    """
    from skimage.feature import hog

    by_class = defaultdict(list)
    for entry in entries:
        by_class[entry.label].append(entry)
    largest = sorted(by_class.values(), key=len, reverse=True)[:CLASSES]
    sample = [some[row] for some in largest for row in spread(len(some), EACH)]
    images = _greys(sample)
    names, labels = np.unique([sample[row].label for row in images], return_inverse=True)
    if len(names) < 2:
        return 0
    outlines = np.stack([hog(_resized(i, TINY), cells_per_block=(2, 2)) for i in images.values()])
    correct = _left_out(outlines - outlines.mean(0), labels) == labels
    accuracy = (np.bincount(labels, correct) / np.bincount(labels)).mean()
    return float((accuracy - 1 / len(names)) / (1 - 1 / len(names)))


def _left_out(features: NDArray[np.float64], labels: NDArray[np.int64]) -> NDArray[np.int64]:
    targets = np.eye(labels.max() + 1)[labels]
    targets -= targets.mean(0)
    inverse = np.linalg.inv(features @ features.T + 3 * np.eye(len(labels)))
    return (targets - inverse @ targets / np.diag(inverse)[:, None]).argmax(1)
