"""Makes biased benchmarks, by planting in each image a context that mostly follows its class.

Each kind of context is a function `apply_KIND(images, contexts, severity, rng)`, which takes uint8
images (N, 1 or 3, H, W) and gives (N, 3, H, W). `corruption` has a module of its own.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from figureground.data.store import Store
from figureground.errors import FiguregroundError
from figureground.support import registry

#: How many different contexts there are of each kind.
CONTEXTS = 10
#: The published benchmarks assign these in data set order. Shuffled, Colored MNIST is easier.
IN_ORDER = ("colour", "corruption")


def plant(
    store: Store,
    context: str,
    severity: int,
    aligned: float | None,
    seed: int,
    reverse: bool = False,
) -> Store:
    """A copy of `store` in which every image has a context of the kind `context`.

    `aligned` per cent of each class gets its usual context; None makes all equally likely. With
    `reverse`, class and context change places.
    """
    rng = np.random.default_rng([seed, 1 if aligned is None else 0])
    classes = len(store.classes)
    if classes > CONTEXTS:
        raise FiguregroundError(
            f"context: there are {CONTEXTS} kinds of {context} for {classes} classes. "
            "Choose a data set with fewer."
        )
    labels = np.array(store.labels)
    share = 1 / classes if aligned is None else aligned / 100
    contexts = assign_contexts(labels, classes, share, None if context in IN_ORDER else rng)
    images = registry.load("contexts", context)(store.images, contexts, severity, rng)
    if reverse:
        return Store(images, contexts, tuple(f"{context} {k}" for k in range(classes)), labels)
    return Store(images, labels, store.classes, contexts)


def assign_contexts(
    labels: NDArray[np.int64], classes: int, aligned: float, rng: np.random.Generator | None = None
) -> NDArray[np.int64]:
    """Give the share `aligned` of class y context y, and spread the rest evenly over the others.

    As Nam et al. do, a class's images take contexts 0, 1, ... in data set order, up to rounded
    running totals. With `rng`, each class is shuffled first.
    """
    contexts = np.empty_like(labels)
    for label in range(classes):
        rows = np.flatnonzero(labels == label)
        if rng is not None:
            rows = rng.permutation(rows)
        shares = np.full(classes, (1 - aligned) / (classes - 1))
        shares[label] = aligned
        ends = np.round(len(rows) * shares.cumsum())
        contexts[rows] = np.searchsorted(ends, np.arange(len(rows)), side="right")
    return contexts


#: The mean colour of each context's ink.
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


def apply_colour(
    images: NDArray[np.uint8], contexts: NDArray[np.int64], severity: int, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """Tint the ink of grey images, as in Colored MNIST (Nam et al. 2020). Black stays black."""
    noise = SPREADS[severity - 1] * rng.standard_normal((len(images), 3))
    tints = np.clip(COLOURS[contexts] + noise, 0, 1)[:, :, None, None]
    coloured = np.empty((len(images), 3, *images.shape[2:]), dtype=np.uint8)
    return np.multiply(images, tints, out=coloured, casting="unsafe")  # as theirs, it truncates


#: Each context's two colours.
PALETTES = np.random.default_rng(0).uniform(0, 1, (10, 2, 3))


def apply_clouds(
    images: NDArray[np.uint8], contexts: NDArray[np.int64], severity: int, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """Put clouds of two colours behind a light object on black. They brighten with `severity`."""
    planted = np.empty((len(images), 3, *images.shape[2:]), np.uint8)
    for row, context in enumerate(contexts):
        field = ndimage.gaussian_filter(rng.standard_normal(images.shape[2:]), 2.5)
        share = (1 + np.tanh(field / field.std())) / 2
        first, second = 40 * severity * PALETTES[context, :, :, None, None]
        clouds = first + share * (second - first)
        planted[row] = images[row] + (1 - images[row] / 255) * clouds
    return planted


_rng = np.random.default_rng(0)
#: Each context's mark, of 5 by 5 pixels in two colours.
MARKS = np.where(_rng.random((10, 1, 5, 5)) < 0.5, *_rng.uniform(0, 255, (2, 10, 3, 1, 1)))


def apply_stamp(
    images: NDArray[np.uint8], contexts: NDArray[np.int64], severity: int, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """Put a small mark near a corner, like a watermark. At severity 5 it is opaque."""
    planted = np.array(np.broadcast_to(images, (len(images), 3, *images.shape[2:])))
    for image, context in zip(planted, contexts, strict=True):
        top, left = rng.integers(0, 3, 2)
        corner = image[:, top : top + 5, left : left + 5]
        corner[:] = corner + severity / 5 * (MARKS[context] - corner)
    return planted
