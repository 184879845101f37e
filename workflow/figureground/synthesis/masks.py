"""Tells a drawing's artwork from the paper around it."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Picture = NDArray[np.uint8]  # (C, H, W)
Mask = NDArray[np.bool_]  # (H, W)

#: How far a channel may stray from the paper's and still be paper; JPEG ringing stays below it.
TOLERANCE = 48


def outside(paper: Mask) -> Mask:
    """The part of `paper` that can be reached from the picture's edge."""
    return ~ndimage.binary_fill_holes(~paper)


def bright_flood(picture: Picture) -> Mask:
    """The mask of Jin and Rinard: all but a flood fill of bright pixels. It loses pale edges."""
    return ~outside(picture[:3].mean(0) > 127.5)


def cut_out(picture: Picture) -> Picture:
    """RGBA artwork from an RGB or RGBA drawing. Whatever the artwork encloses belongs to it.

    Transparency is the mask where there is some. An enclosed transparent area becomes the face:
    white, or dark under light artwork. Otherwise the paper is the colour that the corners share,
    and a drawing whose corners differ, or that has nothing else, is artwork from edge to edge.
    """
    colours = picture[:3].astype(np.float32)
    if len(picture) == 4 and picture[3].min() < 128:
        opacity = picture[3] / np.float32(255)
        is_light = np.all(colours[:, opacity > 0.5] > 200, axis=0).mean() > 0.9
        colours = opacity * colours + (1 - opacity) * (40 if is_light else 255)
        mask = ~outside(opacity < 0.5)
    else:
        corners = colours[:, [0, 0, -1, -1], [0, -1, 0, -1]]
        paper = np.median(corners, axis=1)
        mask = ~outside(np.abs(colours - paper[:, None, None]).max(0) <= TOLERANCE)
        is_shared = (np.abs(corners - paper[:, None]).max(0) <= TOLERANCE).sum() >= 3
        is_coloured = np.ptp(paper) > 2 * TOLERANCE  # a blue square sign, say, not blue paper
        if not is_shared or is_coloured or not mask.any():
            mask[:] = True
    return np.concatenate([colours.round(), 255 * _without_specks(mask)[None]]).astype(np.uint8)


def _without_specks(mask: Mask) -> Mask:
    parts, _ = ndimage.label(mask)
    areas = np.bincount(parts[mask], minlength=1)
    return mask & (areas >= areas.max() / 500)[parts]


def ink_map(drawing: Picture) -> Picture:
    """How far each pixel (H, W) of an RGBA drawing is from the paper, from 0 to 255.

    The paper is what is transparent, or else the usual colour of the edge.
    """
    opacity = drawing[3] / np.float32(255)
    colours = drawing[:3].astype(np.float32)
    if opacity.min() < 0.5:
        is_light = opacity.max() > 0.5 and colours[:, opacity > 0.5].min(0).mean() > 200
        distance = opacity * (colours if is_light else 255 - colours).max(0)
    else:
        edge = np.concatenate([colours[:, [0, -1]], colours[:, :, [0, -1]].swapaxes(1, 2)], 2)
        paper = np.median(edge if _has_margin(edge) else colours, axis=(1, 2))
        distance = np.abs(colours - paper[:, None, None]).max(0)
    return (distance * (255 / max(distance.max(), 32))).round().astype(np.uint8)


def _has_margin(edge: NDArray[np.floating]) -> bool:
    """Whether the pixels along a drawing's edge are nearly all of one colour."""
    return bool(np.ptp(np.percentile(edge, [10, 90], axis=(1, 2)), axis=0).max() < TOLERANCE)
