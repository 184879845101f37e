"""Finds images that are the same, or that were only resized or saved again."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, spatial
from skimage.measure import block_reduce

from figureground.data.store import batches, release

#: The root mean square difference of a pair, in standard deviations of one of its images.
ALIKE = 0.08
NEIGHBOURS = 4
#: A sketch is made of about this many pixels a side.
SKETCHED = 56

Images = NDArray[np.uint8]


def duplicates(*parts: Images) -> list[list[int]]:
    """Sets of rows, counted through the parts. Sketches find candidates, and pixels decide."""
    if sum(map(len, parts)) < 2:
        return []
    step = max(parts[0].shape[2] // SKETCHED, 1)
    each = (batch[..., ::step, ::step] for images in parts for batch in batches(images, 256))
    sketches = np.concatenate(list(map(_sketches, each)))
    sketches += 1  # with denormals flushed, as jobs have them, scipy's tree crashes on many zeros
    _, nearest = spatial.KDTree(sketches).query(sketches, NEIGHBOURS, distance_upper_bound=8)
    if not (pairs := _confirmed(parts, nearest)):
        return []
    links = sparse.coo_array((np.ones(len(pairs)), np.transpose(pairs)), (len(sketches),) * 2)
    _, sets = sparse.csgraph.connected_components(links, directed=False)
    shared = np.flatnonzero(np.bincount(sets)[sets] > 1)
    return [
        shared[rows].tolist() for rows in pd.Series(shared).groupby(sets[shared]).indices.values()
    ]


def _sketches(images: Images) -> NDArray[np.float64]:
    block = (1, images.shape[1], *(-(-side // 4) for side in images.shape[2:]))
    return block_reduce(images, block, np.mean).reshape(len(images), -1)


def _confirmed(parts: Sequence[Images], nearest: NDArray[np.intp]) -> list[tuple[int, int]]:
    places = [(images, row) for images in parts for row in range(len(images))]
    pairs = []
    for row, others in enumerate(nearest.tolist()):
        for other in others:
            if row != other < len(places) and _alike(
                *(i[r] for i, r in (places[row], places[other]))
            ):
                pairs.append((row, other))
        if row % 1024 == 0:
            release(*parts)
    return pairs


def _alike(one: Images, other: Images) -> bool:
    pixels = one.astype(np.float32)
    return bool(np.square(pixels - other).mean() <= ALIKE**2 * pixels.var((1, 2)).mean())
