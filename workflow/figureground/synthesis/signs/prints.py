"""Prints coloured artwork as it is really made and ages: other line weights, proportions and inks.

A sign keeps its colours. Artwork in one ink and on no plate, as many logos and icons are, is also
printed in whatever ink stands out from the surface.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from figureground.support import mps
from figureground.support.seeding import integers, normal, send, uniform
from figureground.synthesis import textures
from figureground.synthesis.settings import Conditions

#: How far dark areas grow, in pixels of a drawing DRAWN_AT wide. The first is the drawing itself.
WEIGHTS = (0, -1, 1, -0.5, 0.5, 1.5)
DRAWN_AT = 128
MARGIN = 1.25  # the side of a sheet, in sides of its artwork
#: From a screen's colours to about those that print can reach: pure blue becomes azure.
GAMUT = ((0.9, 0.1, 0.0), (0.08, 0.6, 0.32), (0.1, 0.12, 0.78))
REACH = 0.25  # the distance from the outline, in sides, that a sheet's last channel spans


@dataclass(frozen=True)
class Sheets:
    """Drawings that are ready to print, each in every one of the line `WEIGHTS`.

    `pixels` is uint8 (drawings, weights, 4, S, S). The fourth channel is the signed distance from
    the outline, so a rim of any width is one comparison.
    """

    pixels: Tensor
    #: (drawings, 2): the logarithms of width and height, over the longer. Sheets are stretched.
    proportions: Tensor
    #: (drawings, 3), as `inks_of` gives them. None if no drawing is in one ink.
    inks: Tensor | None

    @classmethod
    def of(cls, artwork: Tensor, side: int, own: int | None = None) -> Self:
        """Prepare RGBA artwork (N, 4, H, H) for prints that are about `side` pixels wide.

        Any drawings after the first `own` are decoys.
        """
        trimmed = [_trim(drawing) for drawing in artwork.cpu()]
        sheets = torch.stack([_sheets(drawing, round(side * MARGIN)) for drawing in trimmed])
        sides = torch.tensor([(drawing.shape[2], drawing.shape[1]) for drawing in trimmed])
        proportions = (sides / sides.amax(1, keepdim=True)).log()
        inks, device = inks_of(trimmed, own), artwork.device
        return cls(
            sheets.to(device), proportions.to(device), inks.to(device) if inks.any() else None
        )

    def is_one_ink(self) -> list[bool]:
        """For each drawing, whether it may be printed in other inks."""
        return [False] * len(self.pixels) if self.inks is None else self.inks.any(1).tolist()

    def thumbnails(self, side: int) -> Tensor:
        """The drawings as they are, as (drawings, 3, side, side) from -1 to 1, on a ground of 0."""
        edge = round(self.pixels.shape[-1] * (1 - 1 / MARGIN) / 2)
        drawn = self.pixels[:, 0, :, edge:-edge, edge:-edge].cpu() / 255
        colours = (2 * drawn[:, :3] - 1) * (drawn[:, 3:] < 0.5)
        return F.adaptive_avg_pool2d(colours, side).to(self.pixels.device)

    def sample(
        self, rows: Tensor, grid: Tensor, conditions: Conditions, rng: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """Colours (N, 3, H, W) and opacity (N, 1, H, W) at `grid`, where the artwork spans ±1."""
        count, size = grid.shape[:2]
        varied = uniform(rng, count) < conditions.weight
        weights = torch.where(varied, integers(rng, count, below=len(WEIGHTS)), 0)
        sheets = self.pixels[rows, weights].float()
        seen = mps.grid_sample(sheets, grid / MARGIN, "border")
        seen = seen.div_(255)
        distance = (seen[:, 3:] - 0.5) * (2 * REACH)
        rim = conditions.rim * uniform(rng, count, 1, 1, 1, low=-0.9)
        rim = torch.where(uniform(rng, count, 1, 1, 1) < 0.05, 2.4 * conditions.rim, rim)
        # What is taken from the outline must leave thin strokes, as of lettering.
        solid = (1 - sheets[:, 3:].amin((2, 3), keepdim=True) / 127.5).clamp_min(0).square()
        rim = rim.maximum(solid * rim)
        # A keyline that only shows where a pale drawing ends is often not on the real thing.
        is_bare = uniform(rng, count, 1, 1, 1) < 0.3 * solid
        keyline = torch.where(is_bare, (0.8 * conditions.rim + distance) * size, 0)
        colours = seen[:, :3].lerp(torch.ones_like(rim), keyline.clamp_(0, 1))
        return colours, ((rim - distance) * size + 0.5).clamp_(0, 1)


def _sheets(drawing: Tensor, side: int) -> Tensor:
    """One trimmed drawing in every line weight, as in `Sheets.pixels`."""
    drawing = F.interpolate(drawing[None] / 255, (DRAWN_AT,) * 2, mode="bilinear", antialias=True)
    drawing = F.pad(drawing, (round(DRAWN_AT * (MARGIN - 1) / 2),) * 4)
    inside = (drawing[0, 3].numpy() > 0.5).astype(np.uint8)
    outwards, inwards = (
        cv2.distanceTransform(each, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        for each in (1 - inside, inside)
    )
    distance = torch.tensor((outwards - inwards) / DRAWN_AT / (2 * REACH) + 0.5).clamp(0, 1)
    colours = torch.lerp(torch.ones(1), drawing[0, :3], drawing[0, 3:])  # a rim is white
    pixels, square = colours.permute(1, 2, 0).contiguous().numpy(), np.ones((3, 3), np.uint8)
    grown = [cv2.dilate(pixels, square), pixels]
    grown += [cv2.erode(pixels, square, iterations=count) for count in (1, 2)]
    shrink = _shrinking(len(pixels), side)
    steps = shrink @ torch.tensor(np.stack(grown)).permute(0, 3, 1, 2) @ shrink.T
    mixing = (1 - (torch.tensor(WEIGHTS)[:, None] - torch.arange(-1, 3)).abs()).relu()
    outline = (shrink @ distance @ shrink.T).expand(len(WEIGHTS), 1, -1, -1)
    sheets = torch.cat([torch.tensordot(mixing, steps, 1), outline], 1)
    return (255 * sheets).round().to(torch.uint8)


@cache
def _shrinking(before: int, after: int) -> Tensor:
    """The matrix that resizes one axis."""
    rows = torch.eye(before)[None, None]
    return F.interpolate(rows, (after, before), mode="bilinear", antialias=True)[0, 0]


def redraw(grid: Tensor, amount: float, rng: torch.Generator) -> Tensor:
    """Resize, move and bend the middle of each print, and leave its outline nearly alone."""
    count, size = grid.shape[:2]
    middle = (1 - grid.square().sum(3, keepdim=True)).clamp_min(0)
    stretch = 0.08 * normal(rng, count, 1, 1, 1) + 0.05 * normal(rng, count, 1, 1, 2)
    shift = 0.03 * normal(rng, count, 1, 1, 2)
    bends = textures.clouds(rng, count, size, 8, channels=2).permute(0, 2, 3, 1)
    bends = bends * uniform(rng, count, 1, 1, 1, high=0.035)
    return grid + amount * (middle * (stretch * grid + shift) + bends)


def fade(colours: Tensor, amount: float, rng: torch.Generator) -> Tensor:
    """Dull and bleach the colours of prints.

    Real inks are duller than a screen's, and the sun bleaches colours before it does black.
    """
    count = len(colours)
    printing = amount * uniform(rng, count, 1, 1, low=-0.3, high=1.3).relu()
    mixing = torch.eye(3, device=rng.device).lerp(send(torch.tensor(GAMUT), rng.device), printing)
    mixing = mixing + amount * 0.14 * normal(rng, count, 3, 3)
    mixing = mixing + (1 - mixing.sum(2, keepdim=True)) / 3  # grey stays grey
    colours = (mixing @ colours.flatten(2)).view_as(colours).clamp_(0, 1)
    bleach, dull, black = amount * uniform(rng, 3, count, 1, 1, 1)
    colours = colours.lerp(colours.amax(1, keepdim=True), 0.85 * bleach**5)
    colours = colours.lerp_(colours.mean(1, keepdim=True), 0.7 * dull**1.5)
    return colours.lerp_(torch.ones_like(black), 0.02 + 0.3 * black**2)


def damage(colours: Tensor, share: float, rng: torch.Generator) -> Tensor:
    """Put stickers, speckles or a branch on the first `share` of the images, in place."""
    count, size = round(share * len(colours) / 3), colours.shape[-1]
    speckles = textures.clouds(rng, count, size, 24) - uniform(rng, count, 1, 1, 1, low=1, high=2.2)
    branch = uniform(rng, count, 1, 1, 1, high=0.09) - textures.slopes(rng, count, size).abs()
    marks = [textures.patches(rng, count, size, 0.28), 3 * speckles, branch * size / 2 + 0.5]
    covered = torch.cat(marks).clamp(0, 1)[: len(colours)]
    paints = (1.5 * textures.paints(rng, len(covered)).sqrt() - 0.5).clamp(0, 1)
    colours[: len(covered)].lerp_(paints, covered)
    return colours


#: Artwork that fills a larger share of its convex hull is on a plate.
SOLID = 0.93
#: How far a colour may be from the tints of one ink, and the share of pixels that may be further.
INK_TOLERANCE, MOST_OFF_INK = 0.15, 0.05
#: The correlation from which two drawings count as the same shape.
SAME_SHAPE = 0.9


def _trim(drawing: Tensor) -> Tensor:
    rows, columns = (drawing[3] > 127).nonzero().T
    return drawing[:, rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


def inks_of(drawings: list[Tensor], own: int | None = None) -> Tensor:
    """The ink (N, 3) of each trimmed RGBA drawing that is in one ink and on no plate, else 0.

    An ink is given as the light that it absorbs. The first `own` drawings are those of the classes,
    and the rest are decoys. One that has the shape of a class's drawing in another ink also gets 0,
    as its colour may be what names it.
    """
    found = torch.stack([_ink(drawing) for drawing in drawings])
    shapes = torch.stack([F.adaptive_avg_pool2d(each[3:].float(), 16) for each in drawings])
    shapes = F.normalize(shapes.flatten(1) - shapes.flatten(1).mean(1, keepdim=True))
    is_alike = shapes @ shapes[:own].T > SAME_SHAPE
    is_twin = is_alike & (torch.cdist(found, found[:own]) > 2 * INK_TOLERANCE)
    return found.masked_fill(is_twin.any(1, keepdim=True), 0)


def _ink(drawing: Tensor) -> Tensor:
    inside = drawing[3] > 127
    hull = cv2.convexHull(cv2.findNonZero(inside.numpy().astype(np.uint8)))
    taken = 1 - drawing[:3, inside].T / 255
    ink = taken[taken.amax(1) >= taken.amax(1).max() / 2].median(0).values
    tints = _coverage(taken, ink[None]).clamp(0, 1) * ink
    is_off_ink = (taken - tints).abs().amax(1) > INK_TOLERANCE
    has_no_plate = inside.sum() < SOLID * cv2.contourArea(hull)
    is_one_ink = ink.max() > 2 * INK_TOLERANCE and is_off_ink.float().mean() < MOST_OFF_INK
    return ink if has_no_plate and is_one_ink else torch.zeros_like(ink)


def _coverage(taken: Tensor, ink: Tensor) -> Tensor:
    """How much of `ink` would absorb about the light `taken`."""
    return (taken * ink).sum(1, keepdim=True) / ink.square().sum(1, keepdim=True).clamp_min(1e-6)


def reprint(
    colours: Tensor, opacity: Tensor, ink: Tensor, share: float, on_top: int, rng: torch.Generator
) -> tuple[Tensor, Tensor]:
    """Print a `share` of the one-ink artwork in other inks, and half of that on a plain surface.

    The last `on_top` prints get no surface, as they will go over others.
    """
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
