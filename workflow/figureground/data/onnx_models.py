"""Runs a user's own classifier from an ONNX file.

Such a file seldom says how its pixels are scaled, whether blue comes first, or which class each
score belongs to. `OnnxModel.adapt` works these out from labelled photos.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import NDArray
from PIL import Image

from figureground.data.layouts.names import listing, natural
from figureground.errors import FiguregroundError
from figureground.support import files

Photo = NDArray[np.uint8]


@dataclass(frozen=True)
class Scaling:
    """A way to turn pixels into a model's input."""

    #: Subtracted from each channel, which is then divided by its `deviation`.
    mean: tuple[float, ...]
    deviation: tuple[float, ...]
    is_bgr: bool = False


UNSCALED, UNSCALED_BGR = "0 to 255", "0 to 255, in BGR order"
SCALINGS = {
    "ImageNet's mean and deviation": Scaling((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
    "0 to 1": Scaling((0,), (255,)),
    "-1 to 1": Scaling((127.5,), (127.5,)),
    UNSCALED: Scaling((0,), (1,)),
    "ImageNet's mean, in BGR order": Scaling((103.939, 116.779, 123.68), (1,), is_bgr=True),
    "0 to 1, in BGR order": Scaling((0,), (255,), is_bgr=True),
    UNSCALED_BGR: Scaling((0,), (1,), is_bgr=True),
}
TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}
#: The side of the input, where a float model leaves it open.
SIDE = 224
#: The outputs are taken to be in an unknown order if, with this many photos a class, some other
#: order gains this much balanced accuracy and reaches the last figure.
REORDERING_PHOTOS, REORDERING_GAIN, REORDERED_ACCURACY = 5, 0.25, 0.8


def checksum(path: Path) -> str:
    """The checksum of an ONNX file and of the files beside it that hold its weights."""
    import onnx  # slow to import

    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except Exception:  # such as onnxruntime's own format; `OnnxModel` reports what is no model
        return files.sha256(path)
    parts = [path, *(path.parent / name for name in sorted(set(_weight_files(model))))]
    if missing := [part.name for part in parts if not part.is_file()]:
        raise FiguregroundError(
            f"{path} keeps its weights in {listing(missing)}, which is missing. Put it beside it."
        )
    return hashlib.sha256(" ".join(map(files.sha256, parts)).encode()).hexdigest()


def _weight_files(message: Any) -> Iterator[str]:
    """The external files of every tensor in a protobuf message, at any depth."""
    if message.DESCRIPTOR.name == "TensorProto":
        yield from (pair.value for pair in message.external_data if pair.key == "location")
        return
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _weight_files(inner)


class OnnxModel:
    """A classifier that takes one batch of images and gives a score a class, or one for two."""

    def __init__(self, path: Path, classes: Sequence[str], threads: int = 1) -> None:
        import onnxruntime  # slow to import, and can start a thread

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        self.path = path
        try:
            self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no base class
            raise self._unusable(f"it is no ONNX model that onnxruntime opens ({error})") from None
        inputs = self.session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in TYPES:
            raise self._unusable("it does not take one batch of images, as float or uint8")
        self.input = inputs[0]
        #: The length of each axis of the input, or None for one that is named or left open.
        self.shape = [n if isinstance(n, int) and n > 0 else None for n in self.input.shape]
        #: Whether it takes bytes, which need no scaling.
        self.is_raw = TYPES[self.input.type] == np.uint8
        metadata = self.session.get_modelmeta().custom_metadata_map
        named = _named_classes(metadata)
        #: Whether the file names its classes. If not, `adapt` chooses their order.
        self.is_named, self.classes = bool(named), named or sorted(classes)
        if unknown := [name for name in classes if name not in self.classes]:
            raise self._unusable(f"it knows {listing(self.classes)}, and not {listing(unknown)}")
        self.is_planar, self.channels = self._find_layout()
        #: The keys of `SCALINGS` that may be its own. `scaling` is the one in use.
        self.scalings = self._possible_scalings(metadata.get("Image.BitmapPixelFormat", ""))
        self.scaling = self.scalings[0]
        #: A single score above this means the second class.
        self.threshold = self._find_threshold()

    def answer(self, photo: Photo) -> str:
        """The likeliest class of one image (C, H, W)."""
        return self.classes[self._choice(photo, self.scaling)]

    def adapt(self, photos: Iterable[tuple[Photo, str]]) -> None:
        """Choose the scaling and the order of classes that suit labelled photos best.

        Classes count equally, or a scaling under which it names only the largest could win.
        """
        orders = [self.classes]
        if not self.is_named:
            orders = [sorted(self.classes), sorted(self.classes, key=natural)]
        elif len(self.scalings) == 1:
            return
        labels, rows = [], []
        for photo, label in photos:
            labels.append(label)
            rows.append([self._choice(photo, scaling) for scaling in self.scalings])
        choices = dict(zip(self.scalings, np.transpose(rows), strict=True))
        _, truth, counts = np.unique(labels, return_inverse=True, return_counts=True)
        weights = 1 / (counts[truth] * len(counts))
        # Each trial has a row a photo, and sums to its balanced accuracy.
        trials = [
            (scaling, order, weights * (np.take(order, choices[scaling]) == labels))
            for scaling in self.scalings
            for order in orders
        ]
        trials.sort(key=lambda trial: -round(trial[2].sum(), 9))
        best = trials[0]
        best_rgb = next((trial for trial in trials if not SCALINGS[trial[0]].is_bgr), best)
        gains = best[2] - best_rgb[2]
        is_clearly_bgr = gains.sum() > 2 * np.linalg.norm(gains)  # by two standard errors
        self.scaling, self.classes, hits = best if is_clearly_bgr else best_rgb
        if not self.is_named and counts.min() >= REORDERING_PHOTOS:
            confusion = np.zeros((len(counts), len(self.classes)))
            np.add.at(confusion, (truth, choices[self.scaling]), weights)
            self._refuse_another_order(confusion, hits.sum())

    def _refuse_another_order(self, confusion: NDArray[np.float64], accuracy: float) -> None:
        """A wrong order that keeps a few classes in place beats chance, and would be judged."""
        from scipy.optimize import linear_sum_assignment

        reordered = confusion[linear_sum_assignment(confusion, maximize=True)].sum()
        beats_chance = accuracy > 1 / len(self.classes)
        if beats_chance and reordered >= max(accuracy + REORDERING_GAIN, REORDERED_ACCURACY):
            raise self._unusable(
                f"it is right on {accuracy:.0%} with its classes in sorted order, and on "
                f"{reordered:.0%} in another, and its metadata `classes` does not list them"
            )

    def _unusable(self, reason: str) -> FiguregroundError:
        return FiguregroundError(
            f"{self.path} cannot be checked: {reason}. Give the model's answers instead, as "
            "--predictions with a CSV of path,prediction."
        )

    def _find_layout(self) -> tuple[bool, int]:
        """Whether channels come first, and how many there are. Open axes are found by trying."""
        layouts = [
            (is_planar, channels)
            for channels in (3, 1)
            for is_planar in (True, False)
            if self.shape[1 if is_planar else 3] in (channels, None)
        ]
        layouts.sort(key=lambda layout: self.shape[1 if layout[0] else 3] is None)
        failures = []
        for self.is_planar, self.channels in layouts:
            try:
                self._scores(np.zeros((3, SIDE, SIDE), np.uint8), UNSCALED)
            except FiguregroundError as error:
                failures.append(error)
            else:
                return self.is_planar, self.channels
        raise failures[0] if failures else self._unusable("it takes neither 1 nor 3 channels")

    def _possible_scalings(self, pixel_format: str) -> list[str]:
        """`pixel_format` is ONNX's own way to state the order of channels, as `Bgr8`."""
        names = [UNSCALED, UNSCALED_BGR] if self.is_raw else list(SCALINGS)
        if pixel_format.casefold().startswith("bgr"):
            return [name for name in names if SCALINGS[name].is_bgr]
        # Between two classes, swapping red and blue can turn a model that is always wrong into
        # one that is always right. That risk is taken only for Keras's layout, where BGR is usual.
        is_risky = self.is_planar and len(self.classes) == 2
        if pixel_format or self.is_named or self.channels == 1 or is_risky:
            return [name for name in names if not SCALINGS[name].is_bgr]
        return names

    def _find_threshold(self) -> float:
        """0.5 for a probability. 0 for a logit, which leaves 0 to 1 on some extreme image."""
        for colour in np.ndindex(2, 2, 2):
            photo = np.full((SIDE, SIDE, 3), colour, np.uint8).transpose(2, 0, 1) * np.uint8(255)
            for scaling in self.scalings:
                scores = self._scores(photo, scaling)
                if len(scores) > 1 or not -1e-3 <= scores[0] <= 1 + 1e-3:
                    return 0
        return 0.5

    def _choice(self, photo: Photo, scaling: str) -> int:
        """The place of the likeliest class among the outputs."""
        scores = self._scores(photo, scaling)
        if len(scores) > 1:
            return int(scores.argmax())
        return 1 if scores[0] > self.threshold else 0

    def _scores(self, photo: Photo, scaling: str) -> NDArray[np.floating]:
        batch = self._batch(photo, SCALINGS[scaling])
        try:
            outputs = self.session.run(None, {self.input.name: batch})
        except Exception as error:
            raise self._unusable(f"it fails on an image ({error})") from None
        floats = [
            each for each in outputs if isinstance(each, np.ndarray) and each.dtype.kind == "f"
        ]
        rows = [each.ravel()[: each.size // len(batch)] for each in floats]
        for row in rows:
            if len(row) == len(self.classes):
                return row
        single = [row for row in rows if len(row) == 1]
        if len(single) == 1 and len(self.classes) == 2:
            return single[0]
        sizes = " or ".join(str(len(row)) for row in rows) or "no"
        raise self._unusable(f"it gives {sizes} scores an image, for {len(self.classes)} classes")

    def _batch(self, photo: Photo, scaling: Scaling) -> NDArray[Any]:
        """The photo as the model's input, repeated if the size of its batch is fixed."""
        image = Image.fromarray(photo[0] if len(photo) == 1 else photo.transpose(1, 2, 0))
        image = image.convert("L" if self.channels == 1 else "RGB")
        height, width = self.shape[2:] if self.is_planar else self.shape[1:3]
        free_width, free_height = image.size if self.is_raw else (SIDE, SIDE)
        image = image.resize(
            (width or free_width, height or free_height), Image.Resampling.BILINEAR
        )
        pixels = np.atleast_3d(np.asarray(image))
        if scaling.is_bgr:
            pixels = pixels[..., ::-1]
        mean, deviation = (np.resize(v, self.channels) for v in (scaling.mean, scaling.deviation))
        pixels = ((pixels - mean) / deviation).astype(TYPES[self.input.type])
        if self.is_planar:
            pixels = pixels.transpose(2, 0, 1)
        return np.stack([pixels] * (self.shape[0] or 1))


def _named_classes(metadata: dict[str, str]) -> list[str]:
    """The classes as our own files list them, or as those of Ultralytics do."""
    with suppress(KeyError, ValueError, TypeError):
        return list(map(str, json.loads(metadata["classes"])))
    with suppress(KeyError, AttributeError, yaml.YAMLError):
        return list(map(str, yaml.safe_load(metadata["names"]).values()))
    return []
