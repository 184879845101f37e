"""Tells segmentation masks from the photos that they lie beside.

A mask is named after its photo, as `NAME_mask.png` or `masks/NAME.png`, and has only a few flat
colours. Both are required, as a photo of a face mask may have such a name too.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from figureground.data.images import pictures
from figureground.data.layouts.names import listing

log = logging.getLogger("figureground")

_WORD = r"(?:masks?|seg|segmentations?|gt|ground[ _-]?truth|labels?|annotations?|trimaps?)"
_AFFIX = re.compile(rf"[ _.-]{_WORD}(?:[ _.-]?\d+)?$|^{_WORD}[ _.-]")
_FOLDER = re.compile(rf"(?:.*[ _-])?{_WORD}")
#: The folder of photos beside one of masks. Beside any other, `mask/` may be a class.
_PHOTOS = re.compile(r"(?:image|img|photo)s?$", re.IGNORECASE)
#: How many files of a folder are opened to judge all that are named alike there.
OPENED = 3


def find(images: Collection[Path]) -> set[Path]:
    """Those of `images` that are masks of others. A warning names them."""
    stems = {(file.parent, file.stem.casefold()) for file in images}
    in_sibling = {(folder.parent, stem) for folder, stem in stems if _PHOTOS.search(folder.name)}
    suspects = defaultdict(list)
    for file in images:
        stem = _AFFIX.sub("", file.stem.casefold())
        is_beside = stem != file.stem.casefold() and (file.parent, stem) in stems
        is_apart = _FOLDER.fullmatch(file.parent.name.lower()) and (
            (file.parent.parent, stem) in in_sibling or (file.parent.parent, stem) in stems
        )
        if is_beside or is_apart:
            suspects[file.parent].append(file)
    masks = [file for alike in suspects.values() if _are_flat(alike) for file in alike]
    if masks:
        names = listing((file.name for file in masks), 3)
        log.warning("Left out as masks of the photos beside them: %s.", names)
    return set(masks)


def _are_flat(files: Sequence[Path]) -> bool:
    """Whether the first few have few colours or, as in a JPEG, nearly all their pixels in two."""
    for file in files[:OPENED]:
        try:
            pixels = pictures.open_photo(file, 256).reshape(3, -1)
        except pictures.Broken:
            return False
        colours = np.unique(np.ravel_multi_index(tuple(pixels), (256,) * 3))
        coarse = np.sort(np.bincount(np.ravel_multi_index(tuple(pixels // 16), (16,) * 3)))
        if len(colours) > 32 and coarse[-2:].sum() < 0.9 * pixels.shape[1]:
            return False
    return True
