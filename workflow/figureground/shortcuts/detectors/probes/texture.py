"""Probes the fine texture, anywhere in the image.

Texture shows the object too: plain handwritten digits reach a strength of 0.7, and two of them
0.99. So a yes takes errors that look like counter-examples, or near perfection on many classes.
"""

from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor

from figureground.shortcuts.cues import Verdict
from figureground.shortcuts.detectors.probes._pixels import PixelProbe, roughness
from figureground.shortcuts.verdict import NEARLY_PERFECT, Answers

FILTERS = 24
LEAST_STRENGTH, LEAST_CONVICTION, MANY_CLASSES = 0.75, 0.75, 5


class Texture(PixelProbe):
    order = 40
    sees = "the fine texture of the image"
    subject = "texture"
    operators: ClassVar[tuple[str, ...]] = ("grain",)
    handicap = 0.02
    discriminants = True

    def features(self, batch: Tensor) -> Tensor:
        return textures(batch)

    def rule(self, answers: Answers) -> tuple[Verdict, bool]:
        return _verdict(answers), True


def textures(images: Tensor) -> Tensor:
    """Responses to fixed random filters of 3 by 3 pixels, pooled over the image."""
    filters = torch.randn(FILTERS, 1, 3, 3, generator=torch.Generator().manual_seed(0))
    filters = F.layer_norm(filters, (3, 3)) / 3  # no mean, and a length of 1
    grey = images.mean(1, keepdim=True)
    responses = torch.cat([F.conv2d(grey, filters), roughness(grey, (1, 2, 3))[..., 1:-1, 1:-1]], 1)
    responses = responses.flatten(2)
    means = responses.abs().mean(2)
    shares = F.normalize(means, p=1, eps=1e-4)
    return torch.cat(
        [(shares + 1e-3).log(), (means.mean(1, keepdim=True) + 1e-3).log(), responses.amax(2)], 1
    )


def _verdict(answers: Answers) -> Verdict:
    has_many_classes = answers.probabilities.shape[1] >= MANY_CLASSES
    if has_many_classes and answers.least >= NEARLY_PERFECT:
        return "yes"
    if answers.most < LEAST_STRENGTH:
        return "no"
    if not answers.has_errors:
        return "inconclusive"
    if answers.conviction >= LEAST_CONVICTION:
        return "yes" if answers.least >= LEAST_STRENGTH else "inconclusive"
    return "inconclusive" if has_many_classes and answers.most >= NEARLY_PERFECT else "no"
