"""A user's own classifier as an ONNX file, which seldom says how to prepare its input."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import NDArray
from PIL import Image

from figureground.data.layouts.names import listing
from figureground.errors import FiguregroundError

#: The usual ways to scale a pixel: what is taken away, and what it is divided by.
SCALINGS: dict[str, tuple[Any, Any]] = {
    "ImageNet's mean and deviation": ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
    "0 to 1": (0, 255),
    "-1 to 1": (127.5, 127.5),
    "0 to 255": (0, 1),
}
TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}
#: Where a float model leaves the size open.
SIDE = 224


class OnnxModel:
    def __init__(self, path: Path, classes: Sequence[str], threads: int = 1) -> None:
        import onnxruntime  # which is slow to import, and can start a thread

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        self.path = path
        try:
            self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # its own share no base class
            raise self._unusable(f"it is no ONNX model that onnxruntime opens ({error})") from None
        self.input, *others = self.session.get_inputs()
        shape = self.input.shape
        if others or len(shape) != 4 or self.input.type not in TYPES:
            raise self._unusable("it does not take one batch of images, as float or uint8")
        self.is_planar = shape[1] in (1, 3)
        self.channels = shape[1] if self.is_planar else shape[3]
        self.size = (shape[2:] if self.is_planar else shape[1:3])[::-1]
        self.is_raw = TYPES[self.input.type] == np.uint8
        #: Those that its input may have. `scaling` is the one in use.
        self.scalings = ["0 to 255"] if self.is_raw else list(SCALINGS)
        self.scaling = self.scalings[0]
        named = self._named_classes()
        #: Whether the file names its classes. Else they are sorted as text, as by torchvision.
        self.is_named, self.classes = bool(named), named or sorted(classes)
        if unknown := [name for name in classes if name not in self.classes]:
            raise self._unusable(f"it knows {listing(self.classes)}, and not {listing(unknown)}")
        self.answer(np.zeros((3, SIDE, SIDE), np.uint8))

    def _unusable(self, reason: str) -> FiguregroundError:
        return FiguregroundError(
            f"{self.path} cannot be checked: {reason}. Give the model's answers instead, as "
            "--predictions with a CSV of path,prediction."
        )

    def _named_classes(self) -> list[str]:
        """As our own files have them, or those of Ultralytics."""
        metadata = self.session.get_modelmeta().custom_metadata_map
        with suppress(KeyError, ValueError, TypeError):
            return list(map(str, json.loads(metadata["classes"])))
        with suppress(KeyError, AttributeError, yaml.YAMLError):
            return list(map(str, yaml.safe_load(metadata["names"]).values()))
        return []

    def _batch(self, photo: NDArray[np.uint8]) -> NDArray[Any]:
        image = Image.fromarray(photo.transpose(1, 2, 0).squeeze(2 if len(photo) == 1 else ()))
        image = image.convert("L" if self.channels == 1 else "RGB")
        free = image.size if self.is_raw else (SIDE, SIDE)
        width, height = (
            n if isinstance(n, int) else f for n, f in zip(self.size, free, strict=True)
        )
        pixels = np.atleast_3d(np.asarray(image.resize((width, height), Image.Resampling.BILINEAR)))
        mean, spread = (np.resize(each, pixels.shape[2]) for each in SCALINGS[self.scaling])
        pixels = ((pixels - mean) / spread).astype(TYPES[self.input.type])
        count = self.input.shape[0] if isinstance(self.input.shape[0], int) else 1
        return np.stack([pixels.transpose(2, 0, 1) if self.is_planar else pixels] * count)

    def answer(self, photo: NDArray[np.uint8]) -> str:
        """The likeliest class of one image (C, H, W)."""
        try:
            outputs = self.session.run(None, {self.input.name: self._batch(photo)})
        except Exception as error:
            raise self._unusable(f"it fails on an image ({error})") from None
        rows = [o[0].ravel() for o in outputs if isinstance(o, np.ndarray) and o.dtype.kind == "f"]
        for row in rows:
            if len(row) == len(self.classes):
                return self.classes[int(row.argmax())]
        sizes = " or ".join(str(len(row)) for row in rows) or "no"
        raise self._unusable(f"it gives {sizes} scores an image, for {len(self.classes)} classes")
