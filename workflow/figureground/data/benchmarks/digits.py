"""Readers of MNIST's handwritten digits, as first published and as mlxtend ships them."""

import gzip
import string
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from figureground.data.store import Store


def read_idx(paths: Sequence[Path]) -> Store:
    """Two gzipped IDX files: the images, then the labels."""
    images, labels = map(_array, paths)
    return Store(images[:, None], labels.astype(np.int64), tuple(string.digits), crop=("grey", 1))


def _array(path: Path) -> NDArray[np.uint8]:
    content = gzip.decompress(path.read_bytes())
    dimensions = content[3]
    shape = np.frombuffer(content, ">u4", count=dimensions, offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + 4 * dimensions).reshape(shape)


def read_digit_rows(paths: Sequence[Path]) -> Store:
    """A gzipped CSV with 784 pixels and a label in each row."""
    rows = np.loadtxt(paths[0], delimiter=",").astype(np.uint8)
    images = rows[:, :-1].reshape(-1, 1, 28, 28)
    return Store(images, rows[:, -1].astype(np.int64), tuple(string.digits), crop=("grey", 1))
