"""Names the colour that a group of images shares, where no image-text encoder is at hand."""

import colorsys
from bisect import bisect
from collections import Counter

import numpy as np
from numpy.typing import NDArray

#: Each name, with the hue in degrees at which it ends.
HUES = {15: "red", 45: "orange", 70: "yellow", 165: "green", 195: "cyan", 255: "blue"}
HUES |= {290: "purple", 345: "pink", 361: "red"}
#: A colour with less saturation has no name, and a red or orange with less brightness is brown.
LEAST_SATURATION, BROWN = 0.25, 0.55
#: The share of a group's images that must have a colour for it to be theirs.
MOST = 0.8


def _name(image: NDArray[np.uint8]) -> str | None:
    """The name of the mean colour of an image (3, H, W), weighted towards its vivid pixels."""
    pixels = image.reshape(3, -1) / 255
    weights = np.ptp(pixels, axis=0) ** 2 + 1e-9
    hue, saturation, value = colorsys.rgb_to_hsv(*np.average(pixels, 1, weights))
    if saturation < LEAST_SATURATION:
        return None
    name = list(HUES.values())[bisect(list(HUES), 360 * hue)]
    return "brown" if name in ("red", "orange") and value < BROWN else name


def own_colours(groups: list[NDArray[np.uint8]]) -> list[str | None]:
    """For each group of images, the colour that most of them have, unless another shares it."""
    names = []
    for images in groups:
        ((name, count),) = Counter(map(_name, images)).most_common(1) or [(None, 0)]
        names.append(name if count >= MOST * len(images) else None)
    return [name if names.count(name) == 1 else None for name in names]
