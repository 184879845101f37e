"""Marks: artwork in one ink and on no plate, as many logos and icons are.

A sign keeps its colours, but a mark is printed in whatever ink stands out from the surface.
"""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from figureground.support.seeding import uniform

#: Artwork that fills more of its convex hull is a plate.
SOLID = 0.93
#: How far a colour may be from the tints of one ink, and the share of pixels that may be further.
STRAY, STRAYS = 0.15, 0.05
#: The correlation from which two marks have one shape.
SAME_SHAPE = 0.9


def trim(drawing: Tensor) -> Tensor:
    rows, columns = (drawing[3] > 127).nonzero().T
    return drawing[:, rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


def inks(drawings: list[Tensor], own: int | None = None) -> Tensor:
    """(N, 3): the light that the ink of each trimmed RGBA drawing takes, or 0 if it is no mark.

    The first `own` are those of the classes, and the rest are decoys. One that has the shape of a
    class's drawing in another ink is no mark, as its colour may be what names it.
    """
    found = torch.stack([_ink(drawing) for drawing in drawings])
    shapes = torch.stack([F.adaptive_avg_pool2d(each[3:].float(), 16) for each in drawings])
    shapes = F.normalize(shapes.flatten(1) - shapes.flatten(1).mean(1, keepdim=True))
    is_alike = shapes @ shapes[:own].T > SAME_SHAPE
    is_twin = is_alike & (torch.cdist(found, found[:own]) > 2 * STRAY)
    return found * ~is_twin.any(1, keepdim=True)


def _ink(drawing: Tensor) -> Tensor:
    inside = drawing[3] > 127
    hull = cv2.convexHull(cv2.findNonZero(inside.numpy().astype(np.uint8)))
    taken = 1 - drawing[:3, inside].T / 255
    ink = taken[taken.amax(1) >= taken.amax(1).max() / 2].median(0).values
    strays = (taken - _coverage(taken, ink[None]).clamp(0, 1) * ink).abs().amax(1) > STRAY
    is_free = inside.sum() < SOLID * cv2.contourArea(hull)
    return ink * (is_free and ink.max() > 2 * STRAY and strays.float().mean() < STRAYS)


def _coverage(taken: Tensor, ink: Tensor) -> Tensor:
    return (taken * ink).sum(1, keepdim=True) / ink.square().sum(1, keepdim=True).clamp_min(1e-6)


def reprint(
    colours: Tensor, opacity: Tensor, ink: Tensor, share: float, on_top: int, rng: torch.Generator
) -> tuple[Tensor, Tensor]:
    """A `share` of the marks among some prints, in other inks and half on a plain surface."""
    count, ink = len(colours), ink[..., None, None]
    chance, turn, plain, own = uniform(rng, 4, count, 1, 1, 1)
    covered = opacity * _coverage(1 - colours, ink).clamp(0, 1)
    pale = 1 - uniform(rng, count, 1, 1, 1).square() * uniform(rng, count, 3, 1, 1) * 0.8
    deep = uniform(rng, count, 1, 1, 1) * uniform(rng, count, 3, 1, 1).square()
    deep = torch.where(own < 0.5, 1 - ink, deep)
    new, surface = torch.where(turn < 0.5, pale, deep), torch.where(turn < 0.5, deep, pale)
    is_chosen = (chance < share) & (ink.amax(1, keepdim=True) > 0)
    is_plain = plain < 0.5
    is_plain[count - on_top :] = False
    return (
        torch.where(is_chosen, torch.where(is_plain, surface.lerp(new, covered), new), colours),
        torch.where(is_chosen, torch.where(is_plain, 1, covered), opacity),
    )
