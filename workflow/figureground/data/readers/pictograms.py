"""Coloured drawings on white, one file a class, each named after its class."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from figureground.data.store import Store


def read(paths: Sequence[Path], size: int) -> Store:
    padded = [
        ImageOps.pad(Image.open(path).convert("RGB"), (size, size), color="white") for path in paths
    ]
    images = np.stack([np.asarray(image) for image in padded]).transpose(0, 3, 1, 2)
    return Store(images, np.arange(len(paths), dtype=np.int64), tuple(path.stem for path in paths))
