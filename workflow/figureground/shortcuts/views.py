"""Views: short descriptions of an image, in each of which a different kind of cue is easy to read.

- `pooled`, the class token, and `mean`, the mean patch, show what the image is of.
- `early`, the mean patch after an early block, shows tone and grain, and so cameras and scanners.
- `peaks` shows small marks, which a mean over all patches would drown.

Patches are (N, P, D) and may be a memory map of float16. They are read a batch at a time.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from figureground.support.linear import Floats, one_hot, unit

BATCH = 64
#: The kinds of patch, and the images and patches that they are learnt from.
KINDS, SAMPLED_IMAGES, SAMPLED_PATCHES = 128, 512, 20_000
#: A peak is the mean of this many patches, so that one odd patch does not make one.
TOP = 3


@dataclass(frozen=True)
class PatchKinds:
    """Kinds of patch, found by k-means. An image's peaks say how clearly it holds each kind."""

    mean: Floats
    centres: Floats

    @classmethod
    def fit(cls, patches: Floats, seed: int = 0) -> Self:
        rng = np.random.default_rng(seed)
        images = np.sort(rng.permutation(len(patches))[:SAMPLED_IMAGES])
        each = SAMPLED_PATCHES // len(images)
        sample = np.concatenate(
            [patches[row][rng.permutation(patches.shape[1])[:each]] for row in images]
        ).astype(np.float32)
        mean = sample.mean(0)
        sample = unit(sample - mean)
        centres = sample[rng.permutation(len(sample))[:KINDS]]
        for _ in range(8):
            members = one_hot((sample @ centres.T).argmax(1), len(centres))
            centres = unit(members.T @ sample)
        return cls(mean, centres)

    def cosines(self, patches: Floats) -> Floats:
        """(N, P, kinds), for one batch of images."""
        flat = unit(patches.reshape(-1, patches.shape[2]).astype(np.float32) - self.mean)
        return (flat @ self.centres.T).reshape(len(patches), patches.shape[1], -1)

    def peaks(self, patches: Floats) -> Floats:
        """(N, kinds): the mean of each image's highest cosines with each kind."""
        batches = (patches[start : start + BATCH] for start in range(0, len(patches), BATCH))
        return np.concatenate(
            [np.sort(self.cosines(each), 1)[:, -TOP:].mean(1) for each in batches]
        )


def describe(
    pooled: Floats, patches: Floats, early: Floats | None, kinds: PatchKinds
) -> dict[str, Floats]:
    """Every view of the images, by name. `early` is None for an encoder that has no such layer."""
    views = {
        "pooled": pooled.astype(np.float32),
        "mean": np.stack([image.astype(np.float32).mean(0) for image in patches]),
        "peaks": kinds.peaks(patches),
    }
    if early is not None:
        views["early"] = early.astype(np.float32)
    return views
