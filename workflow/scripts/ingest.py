"""Decode one part of a user's images into a store, and note those that cannot be read."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from figureground import files
from figureground.data.own import drawings, listings
from figureground.data.own.entries import Entry
from figureground.data.own.pictures import Broken
from figureground.data.store import Store
from figureground.errors import FiguregroundError
from figureground.progress import Progress
from figureground.stage import Stage, run


def _template(entry: Entry, kind: str) -> NDArray[np.uint8]:
    from figureground.synthesis import artwork

    drawing = drawings.open_drawing(entry)
    if artwork.is_blank(drawing):
        raise Broken("it is blank")
    return artwork.as_sign(drawing) if kind == "sign" else artwork.as_glyph(drawing)


def _photo(entry: Entry, settings: dict[str, Any]) -> NDArray[np.uint8]:
    from figureground.synthesis.cropping import fit_one  # templates need not wait for torch

    return fit_one(entry.pixels(), settings["side"], *settings["crop"])


def ingest(stage: Stage) -> None:
    settings, entries = (
        stage.settings,
        listings.read(Path(stage.places["listing"]), stage.places["part"]),
    )
    places = {name: place for place, name in enumerate(settings["classes"])}
    images, labels, broken = [], [], {}
    progress = Progress(len(entries))
    for done, entry in enumerate(entries, 1):
        try:
            kind = settings.get("artwork")
            images.append(_template(entry, kind) if kind else _photo(entry, settings))
        except Broken as reason:
            broken[entry.name] = str(reason)
        else:
            labels.append(places[entry.label])
            if entry.index is None and files.sha256(entry.file) != entry.checksum:
                raise FiguregroundError(f"{entry.file} changed after planning. Start again.")
        progress.update(done)
    pixels = np.stack(images) if images else np.zeros((0, 3, 1, 1), np.uint8)
    stage.results |= Store(pixels, np.array(labels, np.int64), tuple(places)).save(stage.folder)
    stage.results["broken"] = list(broken.items())


if __name__ == "__main__":
    run(ingest)
