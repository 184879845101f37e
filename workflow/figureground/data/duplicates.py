"""Finds near copies: photos that were resized, saved again, brightened or slightly cropped.

Each image is reduced to a signature, which is a grey thumbnail with a few colours. A tree of
coarse outlines proposes pairs. The thumbnails of a pair are then aligned, and their fine detail
must agree. Different images of one kind, such as X-rays, share the outline but not the detail.
"""

import base64
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

#: The pixels a side of a signature's grey thumbnail, and of its colours.
SIDE, COLOUR_SIDE = 32, 4
#: An image need not be decoded at more pixels a side than this.
ENOUGH = 4 * SIDE
#: How many of the nearest outlines each image is compared with.
NEIGHBOURS = 5
#: The pixels a side at which a pair is first aligned, and the pairs in a batch.
COARSE, BATCH = 12, 256
#: Plain drawings, such as digits, resemble each other by chance, so they must agree more closely.
#: By the share of its pixels that have detail, this is how much of an image's detail may differ,
DETAILED = (0.3, 0.45, 0.7)
MISMATCH = (0.07, 0.13, 0.2)
#: and the share of its width or height that it may have lost on one side.
CROPPED = (0.003, 0.14, 0.14)
#: How much brightness and colour may differ, as a share of their own strength.
TONE = 0.35

Floats = NDArray[np.float32]
Rows = NDArray[np.intp]


def signature(pixels: NDArray[np.uint8]) -> str:
    """The signature of an RGB image (3, H, W), as ASCII text."""
    small = Image.fromarray(pixels.transpose(1, 2, 0)).resize(
        (SIDE, SIDE), Image.Resampling.LANCZOS
    )
    _, *colours = small.reduce(SIDE // COLOUR_SIDE).convert("YCbCr").split()
    return base64.b64encode(b"".join(p.tobytes() for p in (small.convert("L"), *colours))).decode()


def near_copies(signatures: Sequence[str]) -> list[list[int]]:
    """The sets of two or more rows that show the same picture. An empty signature matches none."""
    distinct = tuple(sorted(set(signatures) - {""}))
    families = dict(zip(distinct, _families(distinct), strict=True))
    rows = defaultdict(list)
    for row, each in enumerate(signatures):
        if (family := families.get(each)) is not None:
            rows[family].append(row)
    return [alike for alike in rows.values() if len(alike) > 1]


@lru_cache(4)  # a plan asks about the same images several times
def _families(signatures: tuple[str, ...]) -> list[int | None]:
    """A number that each signature shares with its near copies, or None for a blank image."""
    if not signatures:
        return []
    from scipy.sparse import coo_array, csgraph  # slow to import

    greys, colours = _unpacked(signatures)
    detailed = np.concatenate(
        [_detailed(greys[n : n + BATCH]) for n in range(0, len(greys), BATCH)]
    )
    outlines = _outlines(greys)
    links, families = np.zeros((0, 2), np.intp), np.arange(len(greys))
    searched, tried = np.flatnonzero(detailed), set[tuple[int, int]]()
    asking = searched
    while len(asking) and len(searched) > 1:
        pairs = _candidates(outlines, asking, searched) - tried
        tried |= pairs
        proposed = np.array(sorted(pairs), np.intp).reshape(-1, 2)
        found = _confirmed(proposed, greys, colours, detailed)
        if not len(found):
            break
        links = np.concatenate([links, found])
        graph = coo_array((np.ones(len(links)), links.T), (len(greys),) * 2)
        families = csgraph.connected_components(graph, directed=False)[1]
        # Many copies of a photo hide its other copies, so search again with one of each family.
        searched = searched[np.sort(np.unique(families[searched], return_index=True)[1])]
        asking = searched[np.bincount(families)[families[searched]] > NEIGHBOURS]
    return [int(n) if share else None for n, share in zip(families, detailed, strict=True)]


def _unpacked(signatures: Sequence[str]) -> tuple[NDArray[np.uint8], Floats]:
    """The grey thumbnails, and the colours with 0 for grey."""
    content = b"".join(map(base64.b64decode, signatures))
    rows = np.frombuffer(content, np.uint8).reshape(len(signatures), -1)
    return rows[:, : SIDE**2].reshape(-1, SIDE, SIDE), rows[:, SIDE**2 :].astype(np.float32) - 128


def _outlines(greys: NDArray[np.uint8]) -> NDArray[np.float64]:
    """The 24 slowest waves of each thumbnail, without its brightness and contrast."""
    waves = np.cos(np.pi * np.outer(np.arange(5), np.arange(SIDE) + 0.5) / SIDE).astype(np.float32)
    outlines = waves @ greys @ waves.T * np.hypot(*np.indices((5, 5))) ** 0.5
    outlines = outlines.reshape(len(greys), -1)[:, 1:]
    outlines /= np.linalg.norm(outlines, axis=1, keepdims=True) + 1
    return outlines + 1  # with denormals flushed, as in jobs, scipy's tree crashes on many zeros


def _candidates(outlines: NDArray[np.float64], asking: Rows, among: Rows) -> set[tuple[int, int]]:
    """Each row of `asking`, paired with those rows of `among` whose outlines are nearest."""
    from scipy.spatial import KDTree  # slow to import

    # With `eps` the search is approximate and fast, and still finds what is much the nearest.
    tree = KDTree(outlines[among])
    _, nearest = tree.query(outlines[asking], NEIGHBOURS + 1, eps=4, distance_upper_bound=0.7)
    rows, places = np.nonzero(nearest < len(among))
    pairs = np.sort([asking[rows], among[nearest[rows, places]]], axis=0)
    return {(one, other) for one, other in pairs.T.tolist() if one != other}


def _detailed(greys: NDArray[np.uint8]) -> Floats:
    """The share of each thumbnail's pixels at which it is not flat."""
    energy = _energy(*_sampled(_centred(greys), np.zeros((1, 2, 2), np.float32), SIDE))
    faint = np.maximum((2 / 255) ** 2, 0.01 * energy.mean((1, 2), keepdims=True))
    return np.mean(energy > faint, (1, 2), dtype=np.float32)


def _confirmed(pairs: Rows, greys: NDArray[np.uint8], colours: Floats, detailed: Floats) -> Rows:
    """The pairs that are near copies. Each test is run on those that passed the cheaper ones."""
    change = np.square(colours[pairs[:, 0]] - colours[pairs[:, 1]]).mean(1) ** 0.5
    pairs = pairs[change <= TONE * (np.square(colours[pairs]).mean((1, 2)) ** 0.5 + 8)]
    # The darker one is mapped to the brighter, whose highlights may be clipped.
    pairs = np.take_along_axis(pairs, greys.mean((1, 2))[pairs].argsort(1), 1)
    warps = np.zeros((len(pairs), 2, 2), np.float32)
    for points, steps, leeway in ((COARSE, 1, 5), (COARSE, 3, 1.2), (SIDE, 1, 1.5), (SIDE, 2, 1)):
        kept = np.zeros(len(pairs), bool)
        for rows in (slice(start, start + BATCH) for start in range(0, len(pairs), BATCH)):
            one, other = (_centred(greys[side]) for side in pairs[rows].T)
            warps[rows], mismatch = _aligned(one, other, warps[rows], points, steps)
            share = detailed[pairs[rows]].min(1)
            kept[rows] = mismatch <= leeway * np.interp(share, DETAILED, MISMATCH)
        pairs, warps = pairs[kept], warps[kept]
    cropped = (np.abs(warps) * (1, 0.5)).sum(2).max(1)
    return pairs[cropped <= np.interp(detailed[pairs].min(1), DETAILED, CROPPED)]


def _centred(greys: NDArray[np.uint8]) -> Floats:
    """From -0.5 for black to 0.5 for white."""
    return np.asarray(greys.astype(np.float32) / 255 - 0.5, np.float32)


def _grid(points: int) -> Floats:
    """The centres of that many pixels, where an image runs from -0.5 to 0.5."""
    return np.asarray((np.arange(points, dtype=np.float32) + 0.5) / points - 0.5, np.float32)


def _sampled(greys: Floats, warps: Floats, points: int) -> tuple[Floats, NDArray[np.bool_]]:
    """The thumbnails at `points` pixels a side, and which of those lie inside them.

    `warps` is (P, 2, 2): a shift and a stretch, for rows and for columns.
    """
    stretch = 1 + warps[..., 1:]
    places = warps[..., :1] + stretch * _grid(points)
    distances = (places[..., None] - _grid(SIDE)) * (points / 0.7 / stretch[..., None])
    weights = np.exp(-0.5 * np.minimum(np.square(distances), 40))
    weights /= weights.sum(-1, keepdims=True)
    inside = np.abs(places) < 0.5 - 0.75 / points
    sampled = weights[:, 0] @ greys @ weights[:, 1].transpose(0, 2, 1)
    return sampled, inside[:, 0, :, None] & inside[:, 1, None, :]


def _fit(
    terms: Sequence[Floats], target: Floats, inside: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    """Least squares for each pair: the weights of `terms`, and what is left of `target`."""
    design = np.stack([inside, *(term * inside for term in terms)], axis=1, dtype=np.float32)
    design = design.reshape(len(target), len(terms) + 1, -1)
    wanted = (target * inside).reshape(len(target), -1, 1)
    normal = design @ design.transpose(0, 2, 1) + 1e-4 * np.eye(len(terms) + 1)
    weights = np.linalg.solve(normal, design @ wanted).astype(np.float32)
    left = wanted - design.transpose(0, 2, 1) @ weights
    return weights[:, 1:, 0], left.reshape(target.shape)


def _aligned(
    one: Floats, other: Floats, warps: Floats, points: int, steps: int
) -> tuple[Floats, Floats]:
    """Refine `warps` by the method of Lucas and Kanade, allowing for a change of brightness.

    Also gives the mismatch of each pair: the share of the detail in `other` that `one` lacks.
    """
    target, within = _sampled(other, np.zeros_like(warps[:1]), points)
    down, across = (slope * points for slope in np.gradient(target, axis=(1, 2)))
    moves: list[Any] = [down, down * _grid(points)[:, None], across, across * _grid(points)]
    for _ in range(steps):
        moved, inside = _sampled(one, warps, points)
        inside &= within
        weights, left = _fit([*moves, moved, moved * moved], target, inside)
        warps = np.clip(warps + weights[:, :4].reshape(-1, 2, 2), -0.3, 0.3)
    mismatch = _mismatch(_energy(target, inside), _energy(left, inside))
    allowed = TONE * (np.maximum(moved, target) + 0.5) + 0.04
    is_other_tone = np.mean(inside & (np.abs(target - moved) > allowed), (1, 2)) > 0.03
    if points == SIDE:  # before that, the two are not yet aligned
        mismatch[is_other_tone] = np.inf
    return warps, mismatch


def _mismatch(detail: Floats, left: Floats) -> Floats:
    """Over the whole image, or half of the worst cell's: a small object may be all that differs."""
    cells = (len(detail), detail.shape[1] // 4, 4, -1, 4)
    detail, left = (each.reshape(cells).mean((2, 4)) for each in (detail, left))
    usual = detail.mean((1, 2), keepdims=True) + 1e-9
    whole = (left / usual).mean((1, 2))
    return np.sqrt(np.maximum(whole, (left / (detail + usual)).max((1, 2)) / 4))


def _energy(images: Floats, inside: NDArray[np.bool_]) -> Floats:
    """The squared slope at each pixel that is `inside`, and 0 elsewhere."""
    corner = images[:, :-1, :-1]
    slopes = np.square(images[:, 1:, :-1] - corner) + np.square(images[:, :-1, 1:] - corner)
    return np.pad(slopes * (inside[:, 1:, 1:] & inside[:, :-1, :-1]), ((0, 0), (0, 1), (0, 1)))
