"""Font glyphs for Omniglot's characters: omnifont.tsv, then the fonts that it names.

The table is model-labelled, and is not the glyph set of Jin and Rinard, which was never released.
Only its rows of high confidence without a note are used.
"""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from figureground.data.readers._glyphs import draw
from figureground.data.store import Store


def read(paths: Sequence[Path], size: int, ink: int) -> Store:
    fonts = {path.name: path for path in paths}
    with paths[0].open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t")
        safe = [row for row in rows if row["confidence"] == "high" and not row["note"]]
    images = []
    for row in safe:
        text = "".join(chr(int(code, 16)) for code in row["codepoints"].split())
        font = fonts[f"{row['font_family'].replace(' ', '')}-Regular.ttf"]
        images.append(draw(font, text, size, ink))
    classes = tuple(f"{row['alphabet']}/{row['character']}" for row in safe)
    return Store(np.stack(images), np.arange(len(safe), dtype=np.int64), classes)
