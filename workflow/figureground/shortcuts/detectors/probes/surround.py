"""Probes the colour and grain along the edge of the image."""

from collections.abc import Sequence
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from figureground.shortcuts import verdict
from figureground.shortcuts.cues import Cue, Evidence, Probabilities, Verdict
from figureground.shortcuts.detectors.probes._pixels import PixelProbe, roughness
from figureground.support import mps

TILES = 8  # along each side; the surround is one tile deep
#: With less conviction, the probe is taken to read outlines. Tight digits have 0.25 to 0.4.
LEAST_CONVICTION = 0.5
#: The first features are the colour and grain of the four corners.
CORNER_FEATURES = 16
#: The share of its strength that a cue of the context keeps in the corners alone.
BY_CORNERS = 2 / 3


class Surround(PixelProbe):
    order = 20
    sees = "the outer edge of the image"
    subject = "surround"
    operators = ("surround",)

    def applies(self, earlier: Sequence[Cue]) -> bool:
        return not any(cue.fills_frame for cue in earlier)

    def features(self, batch: Tensor) -> Tensor:
        """The corner tiles and the median tile. Others would trace an object at the edge."""
        tiles, median = edge_tiles(batch)
        return torch.cat([tiles[..., [0, TILES - 1, TILES, 2 * TILES - 1]].flatten(1), median], 1)

    def rule(self, answers: verdict.Answers) -> tuple[Verdict, bool]:
        """One step weaker if it errs in doubt, as it does when objects reach the edge."""
        found, _ = verdict.by_strength(answers)
        can_tell = answers.has_errors and answers.correct.any()
        is_imperfect = answers.least < verdict.NEARLY_PERFECT
        if can_tell and is_imperfect and answers.conviction < LEAST_CONVICTION:
            return "inconclusive" if found == "yes" else "no", True
        return found, False

    def judge(self, probabilities: Probabilities) -> Evidence:
        evidence = super().judge(probabilities)
        if evidence.verdict == "yes" or evidence.sees_object:
            return evidence
        labels, groups = self.store.labels, self.search.groups
        in_sets = verdict.judge_two_sets(probabilities, labels, groups, self.rule)
        return in_sets if in_sets and in_sets.verdict == "yes" else evidence

    def review(self, cue: Cue) -> Cue:
        """The verdict of the corners alone, if they show much less.

        On a patterned ground, even the median tile tells how much of the edge an object covers.
        Balanced garments on stripes reach a strength of 0.9 by that, and 0.1 by the corners.
        """
        if cue.verdict == "no":
            return cue
        corners = self.describe(self.search.images)[:, :CORNER_FEATURES]
        alone = self.judge(self.forest.cross_fit(corners, self.store.labels, self.search.groups))
        if alone.verdict == "yes" or alone.strength >= BY_CORNERS * cue.evidence.strength:
            return cue
        weaker = replace(cue.evidence, verdict=alone.verdict, sees_object=True)
        return replace(cue, evidence=weaker, doubt="That may be the outline of the objects.")


def edge_tiles(images: Tensor) -> tuple[Tensor, Tensor]:
    """Colour and grain of the tiles along the edge, top and bottom first, and their median."""
    edge = images.shape[-1] // TILES
    strips = [images[:, :, :edge], images[:, :, -edge:], images[..., :edge], images[..., -edge:]]
    sides = []
    for number, strip in enumerate(strips):  # cut first, so that nothing further in shows
        maps = torch.cat([strip, roughness(strip.mean(1, keepdim=True), (1, 2))], 1)
        line = maps.mean(2 if number < 2 else 3)[:, :, None]
        sides.append(mps.adaptive_avg_pool2d(line, (1, TILES))[:, :, 0])
    ring = torch.cat(sides, 2)
    median = ring.median(2).values
    directions = F.normalize(median[:, 3:], p=1, eps=1e-3)
    tiles = torch.cat([ring[:, :3], ring[:, 3:5].mean(1, keepdim=True)], 1)
    return tiles, torch.cat([median, directions], 1)
