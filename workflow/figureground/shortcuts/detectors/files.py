"""Probes the properties of the files, which betray classes that come from different sources."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from figureground.data.images.properties import read_properties
from figureground.shortcuts.cues import Cue, Images, Verdict
from figureground.shortcuts.detectors._values import Values
from figureground.shortcuts.verdict import SHORTCUT

#: For each property, `Cue.sees` and the start of a side.
WORDS = {
    "file:format": ("the format of the file", "the file format"),
    "file:size": ("the size of the image", "the longer side"),
    "file:aspect": ("the aspect ratio of the image", "the aspect ratio"),
    "file:quality": ("the JPEG quality", "the JPEG quality"),
    "file:camera": ("the camera in the EXIF data", "the camera"),
    "file:date": ("the date in the EXIF data", "the date"),
    "file:brightness": ("the brightness of the image", "the brightness"),
    "file:sharpness": ("the sharpness of the image", "the sharpness"),
}
#: These are measured on the pixels, so they may be the objects' own.
MEASURED = ("file:brightness", "file:sharpness")
#: A property is probed only if this share of the images has it.
LEAST_SHARE = 0.5


class Files(Values):
    def values(self, images: Images) -> Mapping[str, Sequence[str]]:
        rows = [read_properties(e.file) if e.index is None else {} for e in images.entries]
        if images.store.crops is not None:  # on glyphs, the probes of colour and texture see both
            rows = [row | _measure(images.photo(number)) for number, row in enumerate(rows)]
        found = {name: [row.get(name.removeprefix("file:"), "") for row in rows] for name in WORDS}
        if images is not self.search.images:
            return found
        return {name: values for name, values in found.items() if _varies(values)}

    def words(self, name: str) -> tuple[str, str]:
        return WORDS[name]

    def find(self, earlier: Sequence[Cue]) -> Iterator[Cue]:
        """With so many properties, one that is merely not ruled out does not count as a doubt."""
        for cue in super().find(earlier):
            evidence = cue.evidence
            if evidence.strength < SHORTCUT or evidence.low <= evidence.chance:
                evidence = replace(evidence, verdict="no")
            if cue.name not in MEASURED:
                yield replace(cue, evidence=evidence)
                continue
            weaker: Verdict = "inconclusive" if evidence.verdict == "yes" else "no"
            evidence = replace(evidence, verdict=weaker, sees_object=True)
            yield replace(cue, evidence=evidence, doubt="That may be the objects' own.")


def _varies(values: Sequence[str]) -> bool:
    given = [value for value in values if value]
    return len(given) >= LEAST_SHARE * len(values) and len(set(given)) > 1


def _measure(photo: NDArray[np.uint8]) -> dict[str, str]:
    """The mean grey level from 0 to 1, and the root mean square of its Laplacian."""
    grey = photo.mean(0, dtype=np.float32) / 255
    laplacian = np.diff(grey, 2, axis=0)[:, 1:-1] + np.diff(grey, 2, axis=1)[1:-1]
    sharpness = np.sqrt(np.square(laplacian).mean())
    return {"brightness": f"{grey.mean():.2f}", "sharpness": f"{sharpness:.2g}"}
