"""The context is a backdrop: clouds of two colours, behind a light object on black."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

#: Each context's two colours.
PALETTES = np.random.default_rng(0).uniform(0, 1, (10, 2, 3))


def apply(
    images: NDArray[np.uint8], contexts: NDArray[np.int64], severity: int, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """From images (N, 1 or 3, H, W), giving (N, 3, H, W). The clouds brighten with `severity`."""
    planted = np.empty((len(images), 3, *images.shape[2:]), np.uint8)
    for row, context in enumerate(contexts):
        field = ndimage.gaussian_filter(rng.standard_normal(images.shape[2:]), 2.5)
        share = (1 + np.tanh(field / field.std())) / 2
        first, second = 40 * severity * PALETTES[context, :, :, None, None]
        clouds = first + share * (second - first)
        planted[row] = images[row] + (1 - images[row] / 255) * clouds
    return planted
