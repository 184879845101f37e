"""Probes which colours and tones occur, but neither where nor over how much of the image."""

from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from figureground.shortcuts.cues import Cue
from figureground.shortcuts.detectors.probes._pixels import PixelProbe

HUES = 12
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
            return cue
        evidence = replace(cue.evidence, verdict="inconclusive", sees_object=True)
        return replace(cue, evidence=evidence, doubt="That may be the size of the objects.")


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
