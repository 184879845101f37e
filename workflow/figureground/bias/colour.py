"""Colored MNIST: the context is the colour of the ink (Nam et al. 2020)."""

import numpy as np
from numpy.typing import NDArray

COLOURS = np.array(
    [
        [0.983682, 0.312519, 0.168575],
        [0.990530, 0.915605, 0.351512],
        [0.672964, 0.461070, 0.579808],
        [0.783252, 0.831556, 0.601329],
        [0.088016, 0.777963, 0.981808],
        [0.321393, 0.961055, 0.446450],
        [0.024616, 0.235650, 0.758666],
        [0.555247, 0.101580, 0.761763],
        [0.207723, 0.392949, 0.018702],
        [0.833658, 0.202409, 0.266943],
    ]
)
#: The spread of a colour about its mean, at severities 1 to 5.
SPREADS = (0.05, 0.02, 0.01, 0.005, 0.002)


def apply(
    images: NDArray[np.uint8], contexts: NDArray[np.int64], severity: int, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """Tint grey images (N, 1, H, W), giving (N, 3, H, W). Black stays black."""
    noise = SPREADS[severity - 1] * rng.standard_normal((len(images), 3))
    tints = np.clip(COLOURS[contexts] + noise, 0, 1)[:, :, None, None]
    coloured = np.empty((len(images), 3, *images.shape[2:]), dtype=np.uint8)
    return np.multiply(images, tints, out=coloured, casting="unsafe")  # truncates, as they do
