"""Probes which colours and tones occur, but neither where nor over how much of the image."""

from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from figureground.data.subsets import spread
from figureground.shortcuts.colour_names import own_colours
from figureground.shortcuts.cues import Cue
from figureground.shortcuts.detectors.probes._pixels import PixelProbe

HUES = 12
#: How many images of a side its colour is named by.
NAMED_BY = 30
#: Where the medians of the three channels are among the features.
MEDIANS = slice(-6, -3)


class Colour(PixelProbe):
    order = 30
    sees = "the colouring of the image"
    subject = "colouring"
    operators = ("colour",)

    def features(self, batch: Tensor) -> Tensor:
        return colours(batch)

    def review(self, cue: Cue) -> Cue:
        """A yes must hold without the medians, which on stripes tell an object's area."""
        if cue.verdict != "yes":
            return cue
        rest = np.delete(self.describe(self.search.images), MEDIANS, 1)
        alone = self.judge(self.forest.cross_fit(rest, self.store.labels, self.search.groups))
        if alone.verdict == "yes":
            return self._named(cue)
        evidence = replace(cue.evidence, verdict="inconclusive", sees_object=True)
        return replace(cue, evidence=evidence, doubt="That may be the size of the objects.")

    def _named(self, cue: Cue) -> Cue:
        """The cue with the name of each side's colour, where a side has one of its own."""
        if cue.evidence.sets or self.store.images.shape[1] != 3:
            return cue
        spoken_for = cue.reading.probabilities.argmax(1)
        rows = (np.flatnonzero(spoken_for == label) for label in range(len(cue.sides)))
        names = own_colours([self.store.images[own[spread(len(own), NAMED_BY)]] for own in rows])
        pairs = zip(names, cue.sides, strict=True)
        return replace(cue, sides=[f"the colour {name}" if name else side for name, side in pairs])


def colours(images: Tensor) -> Tensor:
    """The shares of hues and tints, and each channel's lowest, median and highest value."""
    pixels = images.flatten(2)
    red, green, blue = pixels.unbind(1)
    brightest = pixels.amax(1)
    chroma = brightest - pixels.amin(1)
    angle = torch.atan2(3**0.5 * (green - blue), 2 * red - green - blue)
    bins = (angle / (2 * torch.pi) * HUES).round().long() % HUES
    hues = torch.zeros(len(images), HUES).scatter_add_(1, bins, chroma)
    tints = [(pixels * weight[:, None]).sum(2) for weight in (chroma, brightest)]
    shares = [F.normalize(values, p=1, eps=1e-3) for values in (hues, *tints)]
    return torch.cat([*shares, pixels.amin(2), pixels.median(2).values, pixels.amax(2)], 1)
