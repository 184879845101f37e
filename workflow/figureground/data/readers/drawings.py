"""Grey drawings of one size, one file a class, each named after its class."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from figureground.data.store import Store


def read(paths: Sequence[Path]) -> Store:
    images = np.stack([np.asarray(Image.open(path).convert("L")) for path in paths])
    labels = np.arange(len(paths), dtype=np.int64)
    return Store(images[:, None], labels, tuple(path.stem for path in paths))
