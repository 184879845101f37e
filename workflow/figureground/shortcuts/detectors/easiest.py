"""Finds the easiest splits of photographs near their labels: marks, cameras, styles and so on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from figureground.shortcuts import confirmation, views
from figureground.shortcuts.cues import Cue, Evidence, Images, Question, Reading
from figureground.shortcuts.detectors._base import Detector, Reader
from figureground.shortcuts.splits import Split, find_splits
from figureground.support.intervals import balanced_accuracy
from figureground.support.linear import TINY, Floats, means_by

#: By the view in which a split is clearest: `Cue.sees`, and what the images on its sides have.
WORDS = {
    "peaks": ("a small part of the image", "one kind of detail", "another kind of detail"),
    "early": ("the tone and grain of the image", "one tone or grain", "another tone or grain"),
}
WHOLE = ("the look of the whole image", "one look", "another look")
MARK = ("a small part of the image", "a particular small detail", "no such detail")
#: By the reason for its verdict: what the user is asked, and `Cue.doubt`.
DOUBTS: dict[str, tuple[Question | None, str]] = {
    "confirmed": (None, ""),
    "maybe wrong labels": ("labels", "The exceptions may be counter-examples or wrong labels."),
    "one side only": ("labels", "The exceptions, all on one side, may also be wrong labels."),
    "no counter-example": ("class", "With next to no exceptions, that may be the class itself."),
}
#: A split has a place if one kind of patch parts its sides by this many deviations. Up to so many
#: kinds then make its maps.
LEAST_PLACE_GAP, PLACE_KINDS = 3.0, 3
#: How fast a score turns into certainty of the side. It is gentle, so that images stay ranked.
SHARPNESS = 5.0


@dataclass(frozen=True)
class Place:
    """The kinds of patch that mark one side of a split, and their mean peak on each side."""

    kinds: NDArray[np.int64]
    absent: Floats
    present: Floats

    def maps(self, cosines: Floats) -> NDArray[np.uint8]:
        """(N, G, G), from the cosines (N, P, kinds) of a batch."""
        levels = (cosines[..., self.kinds] - self.absent) / (self.present - self.absent)
        grid = round(cosines.shape[1] ** 0.5)
        return (255 * levels.max(2).clip(0, 1)).astype(np.uint8).reshape(-1, grid, grid)


class Easiest(Detector):
    order = 80

    def find(self, earlier: Sequence[Cue]) -> Iterator[Cue]:
        if self.search.images.tokens is None:
            return
        labels, items = self.store.labels, np.asarray(self.search.groups)
        splits = [split for split, _ in self.splits.values()]
        verdicts = confirmation.judge_all(splits, self.views, labels, items) if splits else []
        for (name, (split, place)), judged in zip(self.splits.items(), verdicts, strict=True):
            sees, second, first = MARK if place else WORDS.get(split.view, WHOLE)
            question, doubt = DOUBTS[judged.reason]
            yield Cue(
                self.name,
                name,
                sees,
                self._evidence(split, judged),
                self._reading(split, place, split.scores, self.search.images),
                sides=(first, second),
                usual=split.usual.astype(int).tolist(),
                visible=True,
                question=question,
                doubt=doubt,
                details={"view": split.view, "gap": round(split.gap, 2), "p_value": judged.p_value},
            )

    def reader(self, cue: Cue) -> Reader:
        split, place = self.splits[cue.name]
        return lambda new: self._reading(split, place, split.read(self._describe(new)), new)

    @cached_property
    def kinds(self) -> views.PatchKinds:
        tokens, seed = self.search.images.tokens, self.search.forest.seed
        assert tokens is not None
        rows = np.random.default_rng(seed).permutation(len(self.store))[: views.SAMPLED_IMAGES]
        patches = [batch["tokens"][:, 1:] for batch in tokens.batches(np.sort(rows))]
        return views.PatchKinds.fit(np.concatenate(patches), seed)

    @cached_property
    def views(self) -> dict[str, Floats]:
        return self._describe(self.search.images)

    @cached_property
    def splits(self) -> dict[str, tuple[Split, Place | None]]:
        """By the names of their cues. A split with a place has its mark on the second side."""
        items, seed = np.asarray(self.search.groups), self.search.forest.seed
        found = find_splits(self.views, self.store.labels, items, seed)
        return {
            f"split:{n}": _placed(split, self.views["peaks"]) for n, split in enumerate(found, 1)
        }

    def _describe(self, images: Images) -> dict[str, Floats]:
        described = [
            views.describe(b["tokens"][:, 0], b["tokens"][:, 1:], b.get("early"), self.kinds)
            for b in images.batches()
        ]
        return {name: np.concatenate([each[name] for each in described]) for name in described[0]}

    def _evidence(self, split: Split, judged: confirmation.Verdict) -> Evidence:
        """How well the side tells the classes that are usually on it from the others."""
        expected = split.usual[self.store.labels]
        interval = balanced_accuracy(split.sides == expected, expected.astype(np.int64))
        accuracy, low, high = (round(value, 4) for value in interval)
        sets = [np.flatnonzero(split.usual == side).tolist() for side in (True, False)]
        shown = sets if len(split.usual) > 2 else None
        return Evidence(accuracy, low, high, 0.5, judged.answer, sets=shown)

    def _reading(
        self, split: Split, place: Place | None, scores: Floats, images: Images
    ) -> Reading:
        classes, sizes = len(self.store.classes), np.bincount(self.store.labels)
        counts = np.bincount(self.store.labels[split.sides], minlength=classes)
        shares = (counts + 0.5) / (sizes + 1)  # of each class on the second side
        second = expit(SHARPNESS * scores)[:, None]
        likelihoods = second * shares + (1 - second) * (1 - shares)
        probabilities = (likelihoods / likelihoods.sum(1, keepdims=True)).astype(np.float32)
        maps = None
        if place:
            cosines = (self.kinds.cosines(batch["tokens"][:, 1:]) for batch in images.batches())
            maps = np.concatenate([place.maps(each) for each in cosines])
        return Reading(probabilities, (scores > 0).astype(np.int64), maps)


def _placed(split: Split, peaks: Floats) -> tuple[Split, Place | None]:
    """The split with its place, if it has one, and turned so that the second side has the mark."""
    means = means_by(split.sides.astype(np.int64), peaks)
    spread = np.sqrt((peaks[split.sides].var(0) + peaks[~split.sides].var(0)) / 2 + TINY)
    gaps = (means[1] - means[0]) / spread
    if np.abs(gaps).max() < LEAST_PLACE_GAP:
        return split, None
    if -gaps.min() > gaps.max():
        turned: dict[str, Any] = {
            "scores": -split.scores,
            "usual": ~split.usual,
            "weight": -split.weight,
        }
        split, gaps, means = replace(split, **turned, bias=-split.bias), -gaps, means[::-1]
    kinds = np.argsort(-gaps)[:PLACE_KINDS]
    kinds = kinds[gaps[kinds] >= LEAST_PLACE_GAP]
    return split, Place(kinds, means[0, kinds], means[1, kinds])
