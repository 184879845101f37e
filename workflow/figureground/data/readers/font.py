"""Characters from font files: one class a character, one drawing a font."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from figureground.data.readers._glyphs import draw
from figureground.data.store import Store


def read(paths: Sequence[Path], characters: str, size: int, ink: int) -> Store:
    images = np.stack([draw(path, text, size, ink) for path in paths for text in characters])
    labels = np.tile(np.arange(len(characters), dtype=np.int64), len(paths))
    return Store(images, labels, tuple(characters))
