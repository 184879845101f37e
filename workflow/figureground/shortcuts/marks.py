"""Marks with a place, such as a watermark: where they lie, and what they add to the features.

With no counter-example, the data cannot tell a mark from the class. But a small sample can be
passed through the encoder again with the mark's patches hidden. That also hides what lay under the
mark, so the same places are hidden in unmarked images, and that effect is subtracted. Painting the
mark out works far worse, as an encoder notices a smear more than a faint watermark.

Patches of an early block locate a mark best. By the last block, every patch has seen it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from figureground.model.encoders._base import hiding
from figureground.model.frozen import FeatureExtractor
from figureground.model.networks import to_unit
from figureground.shortcuts.views import BATCH, PatchKinds
from figureground.support.linear import Flags, Floats, Integers

Pixels = NDArray[np.uint8]

#: The most and the fewest images of each side that a mark is sought in, and hidden in.
SAMPLE, LEAST_SAMPLE = 64, 10
PASSED_AT_ONCE = 8
#: A kind of patch is part of a mark if this share of one side's images hold it, and if the other
#: side has at most this share as many such patches.
LEAST_PRESENCE, MOST_ELSEWHERE = 0.3, 0.05
#: A mark is in nearly all images of its side, and covers no more than this share of each.
LEAST_MARKED, LARGEST_AREA = 0.8, 0.25


def sample_sides(sides: Flags, items: Integers, seed: int = 0) -> tuple[Integers, Integers]:
    """Equally many rows of the positive and of the negative side, of different items if it can."""
    rows = np.random.default_rng(seed).permutation(len(sides))
    is_repeat = np.ones(len(rows), bool)
    is_repeat[np.unique(items[rows], return_index=True)[1]] = False
    rows = rows[is_repeat.argsort(kind="stable")]
    count = min(SAMPLE, int(sides.sum()), int((~sides).sum()))
    return rows[sides[rows]][:count], rows[~sides[rows]][:count]


def _nearest(kinds: PatchKinds, patches: Floats) -> Integers:
    batches = (patches[start : start + BATCH] for start in range(0, len(patches), BATCH))
    return np.concatenate([kinds.cosines(batch).argmax(2) for batch in batches])


@dataclass(frozen=True)
class Mark:
    """The kinds of patch that only one side of a cue has."""

    kinds: PatchKinds
    is_mark: Flags
    #: Whether it is the positive side that carries the mark.
    is_positive: bool

    @classmethod
    def find(cls, positive: Floats, negative: Floats, seed: int = 0) -> Self | None:
        """From the patches (N, P, D) of both sides' samples. None if the cue has no small place."""
        kinds = PatchKinds.fit(np.concatenate([positive, negative]), seed)
        nearest = {True: _nearest(kinds, positive), False: _nearest(kinds, negative)}
        counts = {
            side: np.stack([np.bincount(row, minlength=len(kinds.centres)) for row in rows])
            for side, rows in nearest.items()
        }
        found = []
        for side, own in counts.items():
            presence = (own > 0).mean(0)
            is_rare_elsewhere = counts[not side].mean(0) <= MOST_ELSEWHERE * own.mean(0)
            is_mark = (presence >= LEAST_PRESENCE) & is_rare_elsewhere
            areas = is_mark[nearest[side]].mean(1)
            if (areas > 0).mean() >= LEAST_MARKED and areas.mean() <= LARGEST_AREA:
                found.append((presence[is_mark].max(), cls(kinds, is_mark, side)))
        return max(found, key=lambda each: each[0])[1] if found else None

    def masks(self, patches: Floats) -> Flags:
        """(N, G, G): the patches that show the mark. The mean over images is its place."""
        grid = round(patches.shape[1] ** 0.5)
        return self.is_mark[_nearest(self.kinds, patches)].reshape(-1, grid, grid)


def measure_shifts(
    photos: Pixels,
    features: Floats,
    sides: Flags,
    items: Integers,
    extractor: FeatureExtractor,
    seed: int,
) -> tuple[Integers, Floats] | None:
    """Some marked rows, and how the second side of the cue moves the features of each.

    `extractor` gives `features` of `photos`. The result is None if the cue has no small place.
    """
    samples = sample_sides(sides, items, seed)
    if len(samples[0]) < LEAST_SAMPLE:
        return None

    patches = [_early_patches(photos[rows], extractor) for rows in samples]
    if patches[0] is None or patches[1] is None:
        return None
    if not (mark := Mark.find(patches[0], patches[1], seed)):
        return None
    marked, unmarked = samples if mark.is_positive else samples[::-1]
    masks = torch.tensor(mark.masks(patches[0] if mark.is_positive else patches[1]))
    # A patch with only a sliver of the mark is not recognised, so all neighbours go too.
    hidden = F.max_pool2d(masks.float(), 3, 1, 1).flatten(1) > 0
    hidden[hidden.all(1)] = False
    with_mark, without = (
        features[rows] - _features_without(photos[rows], hidden, extractor)
        for rows in (marked, unmarked)
    )
    return marked, with_mark - without if mark.is_positive else without - with_mark


def _batches(photos: Pixels, extractor: FeatureExtractor) -> Iterator[Tensor]:
    for batch in torch.tensor(np.asarray(photos)).split(PASSED_AT_ONCE):
        yield to_unit(batch.to(extractor.encoder.mean.device))


@torch.no_grad()
def _early_patches(photos: Pixels, extractor: FeatureExtractor) -> Floats | None:
    """None unless the encoder is a model of transformers that shows an early layer."""
    if not hasattr(extractor.encoder.body, "embeddings"):
        return None
    found = []
    for batch in _batches(photos, extractor):
        if (patches := extractor.encoder(batch).early_patches) is None:
            return None
        found.append(patches.cpu().numpy())
    return np.concatenate(found)


@torch.no_grad()
def _features_without(photos: Pixels, hidden: Tensor, extractor: FeatureExtractor) -> Floats:
    found = []
    for batch, flags in zip(_batches(photos, extractor), hidden.split(PASSED_AT_ONCE), strict=True):
        with hiding(extractor.encoder, flags.to(batch.device)):
            found.append(extractor(batch).flatten(1).cpu().numpy())
    return np.concatenate(found)
