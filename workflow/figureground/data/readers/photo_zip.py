"""A zip of photographs whose paths name their class, and perhaps their domain."""

import hashlib
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from figureground.data.store import Store


def read(paths: Sequence[Path], pattern: str, size: int, centre: float | None = None) -> Store:
    """`pattern` finds `label` and `domain` in a path without its suffix.

    An image is squeezed into a square, or else cut to the share `centre` of its short side.
    The order is a shuffle by name, so it is the same in every copy and any stretch is a fair one.
    """
    with zipfile.ZipFile(paths[0]) as archive:
        found = [
            (name, match)
            for name in archive.namelist()
            if name.lower().endswith((".jpg", ".png"))
            if (match := re.search(pattern, name[:-4]))
        ]
        found.sort(key=lambda item: hashlib.sha256(item[1][0].encode()).digest())
        images = np.empty((len(found), 3, size, size), np.uint8)
        for row, (name, _) in enumerate(found):
            with archive.open(name) as file:
                square = _square(Image.open(file).convert("RGB"), size, centre)
            images[row] = np.asarray(square).transpose(2, 0, 1)
    classes, labels = np.unique([match["label"] for _, match in found], return_inverse=True)
    domains = np.array([match["domain"] for _, match in found]) if "<domain>" in pattern else None
    return Store(images, labels.astype(np.int64), tuple(classes.tolist()), domains=domains)


def _square(image: Image.Image, size: int, centre: float | None) -> Image.Image:
    width, height = (centre * min(image.size),) * 2 if centre else image.size
    left, top = (image.width - width) / 2, (image.height - height) / 2
    box = left, top, left + width, top + height
    return image.resize((size, size), Image.Resampling.BILINEAR, box)
