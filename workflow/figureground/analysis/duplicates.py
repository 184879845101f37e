"""Finds images that are the same, or that were only resized or saved again."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, spatial
from skimage.measure import block_reduce

#: The root mean square difference of a pair, in standard deviations of one of its images.
ALIKE = 0.08
NEIGHBOURS = 4


def duplicates(images: NDArray[np.uint8]) -> list[list[int]]:
    """Sets of rows. Coarse sketches find the candidates, and their pixels decide."""
    if len(images) < 2:
        return []
    block = (1, images.shape[1], *(-(-side // 4) for side in images.shape[2:]))
    batches = (images[start : start + 1024] for start in range(0, len(images), 1024))
    sketches = np.concatenate(
        [block_reduce(b, block, np.mean).reshape(len(b), -1) for b in batches]
    )
    sketches += 1  # with denormals flushed, as jobs have them, scipy's tree crashes on many zeros
    _, nearest = spatial.KDTree(sketches).query(sketches, NEIGHBOURS, distance_upper_bound=8)
    pairs = [
        (row, other)
        for row, others in enumerate(nearest.tolist())
        for other in others
        if row != other < len(images) and _alike(images[row], images[other])
    ]
    if not pairs:
        return []
    links = sparse.coo_array((np.ones(len(pairs)), np.transpose(pairs)), (len(images),) * 2)
    _, sets = sparse.csgraph.connected_components(links, directed=False)
    return [np.flatnonzero(sets == n).tolist() for n in np.flatnonzero(np.bincount(sets) > 1)]


def _alike(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> bool:
    pixels = one.astype(np.float32)
    return bool(np.square(pixels - other).mean() <= ALIKE**2 * pixels.var((1, 2)).mean())
