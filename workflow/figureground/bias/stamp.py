"""The context is a small mark near a corner, like a watermark or a hospital's token."""

import numpy as np
from numpy.typing import NDArray

#: Each context's mark, of 5 by 5 pixels in two colours.
_rng = np.random.default_rng(0)
MARKS = np.where(_rng.random((10, 1, 5, 5)) < 0.5, *_rng.uniform(0, 255, (2, 10, 3, 1, 1)))


def apply(
    images: NDArray[np.uint8], contexts: NDArray[np.int64], severity: int, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """From images (N, 1 or 3, H, W), giving (N, 3, H, W). At severity 5 the mark is opaque."""
    planted = np.array(np.broadcast_to(images, (len(images), 3, *images.shape[2:])))
    for image, context in zip(planted, contexts, strict=True):
        top, left = rng.integers(0, 3, 2)
        corner = image[:, top : top + 5, left : left + 5]
        corner[:] = corner + severity / 5 * (MARKS[context] - corner)
    return planted
