"""Writes traced glyphs as an unsteady hand would, a whole batch at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from figureground.support.seeding import normal, uniform
from figureground.synthesis.settings import Handwriting
from figureground.synthesis.strokes.centring import frames, moments
from figureground.synthesis.strokes.tracing import SPACING, Line

#: The points of a loop at a corner, and of the tail by which a stroke may run on past its end.
LOOP_POINTS, TAIL_POINTS = 16, 8
#: How many plane waves make one smooth distortion.
WAVES = 4
ROOT_TAU = math.sqrt(math.tau)  # a Gaussian's area over its height, in standard deviations


@dataclass(frozen=True)
class Glyphs:
    """The points of several glyphs, padded to one length. Every field is (glyphs, points, ...)."""

    position: Tensor  # (x, y), the glyph spanning about -0.5 to 0.5
    stroke: Tensor  # which stroke of its glyph, from 1; 0 is padding
    along: Tensor  # 0 to 1 along that stroke
    length: Tensor  # of that stroke; 0 for a loop
    curl: Tensor  # in a tail or a loop, the point's (x, y) offset from `position` at a size of 1

    @classmethod
    def of(cls, glyphs: Sequence[Sequence[Line]], device: torch.device) -> Self:
        rows = pad_sequence([torch.tensor(_rows(strokes)) for strokes in glyphs], batch_first=True)
        rows = rows.float().to(device)
        return cls(
            rows[..., :2], rows[..., 2].long(), rows[..., 3:4], rows[..., 4:5], rows[..., 5:]
        )

    def __getitem__(self, rows: Tensor) -> Self:
        return type(self)(*(values[rows] for values in vars(self).values()))


def _rows(strokes: Sequence[Line]) -> Line:
    """One row for each point of a glyph, with the fields of `Glyphs` as its columns.

    Every possible tail and loop has its points, which all lie at its root until `write` grows it.
    """
    ends = [end for line in strokes for end in (line, line[::-1])]
    everything = np.concatenate(strokes)
    blocks = []
    for line in strokes:
        before, after = (_tail(end, everything) for end in (line, line[::-1]))
        points = np.pad(line, [(TAIL_POINTS,) * 2, (0, 0)], "edge")
        along = np.pad(np.linspace(0, 1, len(line)), TAIL_POINTS, "edge")
        length = np.full(len(points), (len(line) - 1) * SPACING)
        blocks.append(np.c_[points, along, length, np.r_[before[::-1], 0 * line, after]])
    for one, other in combinations(ends, 2):
        meeting = sum(np.linalg.norm(end[0] - one[0]) < SPACING for end in ends)
        is_corner = meeting == 2 and np.allclose(one[0], other[0]) and min(len(one), len(other)) > 6
        if is_corner and _outward(one) @ _outward(other) > 0:
            loop = _loop(_outward(one), _outward(other))
            blocks.append(np.c_[np.tile([*one[0], 0, 0], (len(loop), 1)), loop])
    return np.concatenate([np.insert(block, 2, n, axis=1) for n, block in enumerate(blocks, 1)])


def _outward(line: Line) -> Line:
    """The unit vector in which a stroke would go on past its first point."""
    heading = line[0] - line[:5][-1]
    return heading / max(float(np.linalg.norm(heading)), 1e-9)


def _tail(line: Line, everything: Line) -> Line:
    """The offsets of a tail at a stroke's first point. It is longer if that end is free."""
    is_free = (np.linalg.norm(everything - line[0], axis=1) < 1.5 * SPACING).sum() <= 2
    return np.linspace(0, 1 if is_free else 0.4, TAIL_POINTS + 1)[1:, None] * _outward(line)


def _loop(one: Line, other: Line) -> Line:
    """The offsets of a drop that leaves a corner along one arm and comes back along the other."""
    apart = (one - other) / max(float(np.linalg.norm(one - other)), 1e-9)
    t = np.linspace(0, 1, LOOP_POINTS)[:, None]
    return 4 * t * (1 - t) * ((1 - t) * (one + 0.7 * apart) + t * (other - 0.7 * apart))


def write(glyphs: Glyphs, size: int, hand: Handwriting, rng: torch.Generator) -> Tensor:
    """Write glyphs as images (N, 1, size, size) in [0, 1], framed as `centre_ink` frames."""
    points, down = _vary_strokes(glyphs, hand, rng)
    points = _pose(_ripple(_reproportion(points, hand, rng), hand, rng), hand, rng)
    # From here on, a stroke is its segments: their middles, weighted by their lengths.
    drawn = down[:, 1:] & down[:, :-1] & (glyphs.stroke[:, 1:] == glyphs.stroke[:, :-1])
    middles, lengths = (points[:, 1:] + points[:, :-1]) / 2, points.diff(dim=1).norm(dim=2) * drawn
    centres, covariances = moments(middles, lengths)

    count = len(points)
    thin, thick = map(math.log, hand.width)
    extent = frames(covariances).diagonal(dim1=1, dim2=2).amax(1)[:, None, None]
    width = extent * uniform(rng, count, 1, 1, low=thin, high=thick).exp()
    identity = torch.eye(2, device=points.device)
    frame = frames(covariances + identity * width**2 / 12)  # a line's width spreads its ink too
    misfit = identity + hand.misfit * normal(rng, count, 2, 2).clamp(-2.5, 2.5)
    to_pixels = size * misfit @ torch.linalg.inv_ex(frame).inverse
    shift = size * (0.5 + hand.misfit / 3 * normal(rng, count, 1, 2))
    nib = width[..., 0] / ROOT_TAU * to_pixels.norm(dim=2)  # the line is stretched with the glyph

    ink = _splat((middles - centres[:, None]) @ to_pixels.mT + shift, lengths, nib, size) / width
    sharpness = uniform(rng, count, 1, 1, low=1, high=2.5)
    return (0.45 + sharpness * (ink - 0.45)).clamp_(0, 1)[:, None]  # ink is 1 along a line's middle


def _vary_strokes(glyphs: Glyphs, hand: Handwriting, rng: torch.Generator) -> tuple[Tensor, Tensor]:
    """Each point after its stroke has strayed, grown or been cut, and whether the pen is down."""
    count, strokes = len(glyphs.stroke), glyphs.stroke.shape[1] // LOOP_POINTS + 1

    def each_point(values: Tensor) -> Tensor:
        return values.gather(1, glyphs.stroke[..., None].expand(-1, -1, values.shape[2]))

    # Most ends miss by a little and a few by a lot, which opens a closed shape.
    misses = (
        normal(rng, count, strokes, 3, 2)
        * (hand.wildness * normal(rng, count, strokes, 3, 1)).exp()
    )
    first, last, bow = each_point(misses.flatten(2)).chunk(3, 2)
    along = glyphs.along
    moved = hand.miss * torch.lerp(first, last, along) + hand.bow * bow * 4 * along * (1 - along)
    start, end, chance, head, tail = each_point(uniform(rng, count, strokes, 5)).chunk(5, 2)
    tails = hand.tails * torch.where(along < 0.5, head, tail) ** 2
    grown = torch.where(glyphs.length > 0, tails, 0.15 + 0.35 * head)
    points = glyphs.position + moved * glyphs.length.clamp(max=1) + glyphs.curl * grown

    # One end in four is cut, and so loses its tail.
    start, end = (hand.cut * (4 * share - 3) for share in (start, end))
    inside = (along >= start) & (along <= 1 - end)
    is_short = glyphs.length < 4 * SPACING
    down = torch.where(glyphs.length > 0, inside | is_short, chance < hand.loops)
    return points, down[..., 0] & (glyphs.stroke > 0)


def _reproportion(points: Tensor, hand: Handwriting, rng: torch.Generator) -> Tensor:
    """Stretch some bands and squeeze others, along each axis. Upright and level lines stay so."""
    frequency = uniform(rng, len(points), 1, 2, 2, low=3, high=9)
    phase = uniform(rng, len(points), 1, 2, 2, high=math.tau)
    slope = uniform(rng, len(points), 1, 2, 2, high=hand.proportions / 2)
    return points + (slope / frequency * (frequency * points[..., None] + phase).sin()).sum(3)


def _ripple(points: Tensor, hand: Handwriting, rng: torch.Generator) -> Tensor:
    """Displace by a smooth random field, as a sum of plane waves: long ones, and a tremor."""
    count = len(points)
    for height, frequency in ((hand.elastic, 3), (hand.tremor, 9)):
        phases = points @ (frequency * normal(rng, count, 2, WAVES))
        waves = (phases + uniform(rng, count, 1, WAVES, high=math.tau)).sin()
        points = points + waves @ normal(rng, count, WAVES, 2) * (height / math.sqrt(WAVES / 2))
    return points


def _pose(points: Tensor, hand: Handwriting, rng: torch.Generator) -> Tensor:
    """Turn, slant, stretch and foreshorten each glyph."""
    angle, slant, stretch, lean_x, lean_y = normal(rng, 5, len(points), 1)
    x, y = points.unbind(2)
    depth = (hand.perspective * (lean_x * x + lean_y * y)).exp()
    x, y = x * depth * (hand.stretch * stretch).exp(), y * depth
    x = x - y * slant * math.tan(math.radians(hand.slant))
    angle = angle * math.radians(hand.rotation)
    return torch.stack([x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos()], 2)


def _splat(points: Tensor, weights: Tensor, spreads: Tensor, size: int) -> Tensor:
    """Draw a Gaussian at each point. They separate by axis, so an image is one matrix product."""
    pixels = torch.arange(size, device=points.device) + 0.5
    distances = (points.mT[..., None] - pixels) / spreads[..., None, None]
    across, down = distances.square_().clamp_(max=40).mul_(-0.5).exp_().unbind(1)
    return (down * weights[..., None]).mT @ across
