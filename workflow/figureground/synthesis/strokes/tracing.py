"""Reads a line glyph as pen strokes, so that they can be bent one by one and drawn again."""

from collections.abc import Iterator
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal
from skimage import morphology, transform

Line = NDArray[np.float64]  # (n, 2) as (x, y)
Pixel = tuple[int, int]

TRACED_AT = 112  # pixels; a smaller glyph is enlarged, which smooths its skeleton
SPACING = 1 / 28  # between a stroke's points, as a share of the glyph's extent
CORNER = np.deg2rad(55)  # a sharper turn ends a stroke


def trace(glyph: NDArray[np.uint8]) -> list[Line]:
    """The strokes of a light-on-dark glyph (H, W), centred and scaled to an extent of 1.

    A stroke ends at a corner, and at a junction unless it can go straight on.
    """
    enlarged = transform.rescale(glyph, max(1, TRACED_AT / max(glyph.shape)), order=3)
    ink = enlarged > enlarged.max() / 2
    skeleton = morphology.skeletonize(ink)
    half_width = ink.sum() / skeleton.sum() / 2
    for path, free_ends in list(_paths(skeleton)):
        if len(free_ends) == 1 and len(path) < 2 * half_width:  # a spur from a blunt end or corner
            spur = path[:-1] if free_ends[0] == path[0] else path[1:]
            skeleton[tuple(np.transpose(spur))] = False
    skeleton = morphology.skeletonize(skeleton)

    pixels = np.argwhere(skeleton)[:, ::-1]
    low, high = pixels.min(0), pixels.max(0)
    extent = max((high - low).max(), 1)
    lines = [
        _resample((np.array(path)[:, ::-1] - (low + high) / 2) / extent)
        for path, free_ends in _paths(skeleton)
        if len(path) > 3 or free_ends  # else it only joins the pixels of one junction
    ]
    return [stroke for line in _join(lines) for stroke in _split_at_corners(line)]


def _paths(skeleton: NDArray[np.bool_]) -> Iterator[tuple[list[Pixel], list[Pixel]]]:
    """Each run of pixels between ends or junctions, and each ring, with its free ends."""
    pixels = {(int(y), int(x)) for y, x in np.argwhere(skeleton)}

    def neighbours(y: int, x: int) -> list[Pixel]:
        straight = [(y - 1, x), (y, x - 1), (y, x + 1), (y + 1, x)]
        diagonal = [  # unless two straight steps lead there, which would make a false junction
            (v, u)
            for v in (y - 1, y + 1)
            for u in (x - 1, x + 1)
            if (v, x) not in pixels and (y, u) not in pixels
        ]
        return [pixel for pixel in straight + diagonal if pixel in pixels]

    links = {pixel: neighbours(*pixel) for pixel in sorted(pixels)}
    walked: set[frozenset[Pixel]] = set()
    for start in sorted(links, key=lambda pixel: len(links[pixel]) == 2):  # rings last
        if not links[start]:
            yield [start], [start, start]
        for following in links[start]:
            path = [start]
            while (step := frozenset([path[-1], following])) not in walked:
                walked.add(step)
                path.append(following)
                if len(links[following]) == 2:
                    (following,) = set(links[following]) - {path[-2]}
                else:
                    break
            if len(path) > 1:
                yield path, [end for end in (path[0], path[-1]) if len(links[end]) == 1]


def _resample(line: Line) -> Line:
    """Smooth away the pixel steps and space the points evenly. A dot becomes a short dash."""
    if np.ptp(line, axis=0).max() < SPACING:
        return line.mean(0) + np.array([[0, -SPACING], [0, SPACING]])
    smooth = ndimage.gaussian_filter1d(line, 1.5, axis=0, mode="nearest")
    smooth[[0, -1]] = line[[0, -1]]
    along = np.r_[0, np.linalg.norm(np.diff(smooth, axis=0), axis=1).cumsum()]
    marks = np.linspace(0, along[-1], max(2, round(along[-1] / SPACING) + 1))
    return np.stack([np.interp(marks, along, axis) for axis in smooth.T], 1)


def _join(lines: list[Line]) -> list[Line]:
    """Join lines that go on through a junction without a sharp turn, the straightest first."""

    def turn(arriving: Line, leaving: Line) -> float:
        if np.linalg.norm(arriving[-1] - leaving[0]) > 1.5 * SPACING:
            return np.inf
        before, after = arriving[-1] - arriving[-5:][0], leaving[:5][-1] - leaving[0]
        return abs(float(np.angle(complex(*after) * complex(*before).conjugate())))

    while len(lines) > 1:
        options = [
            (turn(one, other), i, j, one, other)
            for i, j in combinations(range(len(lines)), 2)
            for one in (lines[i], lines[i][::-1])
            for other in (lines[j], lines[j][::-1])
        ]
        angle, i, j, one, other = min(options, key=lambda option: option[:3])
        if angle > CORNER:
            break
        rest = [line for index, line in enumerate(lines) if index not in (i, j)]
        lines = [*rest, np.concatenate([one, other[1:]])]
    return lines


def _split_at_corners(line: Line, reach: int = 2) -> list[Line]:
    heading = (line[reach:] - line[:-reach]) @ np.array([1, 1j])
    turns = np.abs(np.angle(heading[reach:] * heading[:-reach].conj()))
    corners = signal.find_peaks(turns, height=CORNER, distance=2 * reach)[0] + reach
    return [line[start : end + 1] for start, end in pairwise([0, *corners, len(line) - 1])]
