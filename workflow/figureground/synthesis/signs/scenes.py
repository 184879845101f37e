"""Synthetic photographs of coloured artwork: a print is posed before a backdrop, lit and shot.

A box is (x, y, log half-width, log half-height), in an image that spans ±1.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from figureground.support import mps
from figureground.support.seeding import normal, uniform
from figureground.synthesis import textures
from figureground.synthesis.settings import Conditions
from figureground.synthesis.signs import prints

SHAKEN = 0.2  # the share of photographs with motion blur
TAPS = 4  # how many moments of the motion are averaged


def close_boxes(count: int, fill: float, rng: torch.Generator) -> Tensor:
    """Boxes for the reader: off a centred one of half-side `fill` by as much as a finder errs."""
    looseness = uniform(rng, count, 1, low=-0.7, high=0.8).exp()
    sides = 0.045 * normal(rng, count, 1) + 0.03 * normal(rng, count, 2)
    boxes = looseness * torch.cat([0.045 * normal(rng, count, 2), sides], 1)
    boxes[:, 2:] += math.log(fill)
    return boxes


def loose_boxes(proportions: Tensor, rng: torch.Generator) -> Tensor:
    """Boxes as a person or a detector crops them: from a third of the image to more than all.

    A crop's shape lies between a square and that of its artwork, whose `proportions` are given.
    """
    count = len(proportions)
    wide = uniform(rng, count, 1, low=-1.2, high=0.1)
    usual = -0.3 + 0.12 * normal(rng, count, 1)
    sides = torch.where(uniform(rng, count, 1) < 0.5, wide, usual)
    sides = sides + 0.14 * uniform(rng, count, 1) * normal(rng, count, 2)
    sides = sides + proportions * uniform(rng, count, 1, low=-0.5, high=1.5).clamp(0, 1)
    room = (1 - sides.exp()).clamp_min(0)
    shifts = room * uniform(rng, count, 2, low=-1) + 0.05 * normal(rng, count, 2)
    return torch.cat([shifts, sides], 1)


def printed(
    sheets: prints.Sheets,
    rows: Tensor,
    boxes: Tensor,
    size: int,
    conditions: Conditions,
    rng: torch.Generator,
    on_top: int = 0,
) -> tuple[Tensor, Tensor]:
    """The colours and opacity of the drawings `rows`, each posed in its box, redrawn and faded.

    The last `on_top` will go over other prints, and so bring no surface of their own.
    """
    grid = _pose(boxes, sheets.proportions[rows], size, conditions, rng)
    grid = prints.redraw(grid, conditions.redraw, rng)
    colours, opacity = sheets.sample(rows, grid, conditions, rng)
    if sheets.inks is not None:
        share = conditions.inks * conditions.fade
        colours, opacity = prints.reprint(colours, opacity, sheets.inks[rows], share, on_top, rng)
    return prints.fade(colours, conditions.fade, rng), opacity


def shoot(
    sheets: prints.Sheets,
    rows: Tensor,
    boxes: Tensor,
    backdrops: Tensor,
    conditions: Conditions,
    rng: torch.Generator,
) -> Tensor:
    """Photographs of the drawings `rows`, each in its box before its backdrop (N, 3, S, S)."""
    count = len(rows)
    colours, opacity = printed(sheets, rows, boxes, backdrops.shape[-1], conditions, rng)
    backlight = (0.3 + 0.9 * normal(rng, count, 1, 1, 1)).exp()
    scenes = (backdrops * backlight).lerp_(colours, opacity)
    scenes = prints.damage(scenes, conditions.damage, rng)
    return photograph(light(scenes, conditions.light, rng), conditions, rng)


def _pose(
    boxes: Tensor, proportions: Tensor, size: int, conditions: Conditions, rng: torch.Generator
) -> Tensor:
    """For each pixel, the point (N, S, S, 2) of the artwork that it shows."""
    count = len(boxes)
    along = textures.axis(size, rng.device)
    x, y = ((along - boxes[:, :2, None]) / boxes[:, 2:, None].exp()).unbind(1)
    x, y = x[:, None], y[..., None]
    spread = uniform(rng, count, 1, 1, low=0.3, high=1.7)
    angle, shear, tilt_x, tilt_y = spread * normal(rng, 4, count, 1, 1)
    angle, shear = (conditions.rotation * angle).deg2rad(), conditions.perspective * shear
    depth = (1 + conditions.perspective / 2 * (tilt_x * x + tilt_y * y)).clamp_min(0.3)
    cos, sin = angle.cos(), angle.sin()
    # A sheet is stretched to a square, so a turn moves the ends of a long print further.
    aspect = (proportions[:, 0] - proportions[:, 1]).exp().view_as(sin)
    across = (1 + sin.abs() * (1 / aspect - 1).relu()) * cos * x + sin / aspect * y
    down = (1 + sin.abs() * (aspect - 1).relu()) * cos * y + (shear - sin * aspect) * x
    return torch.stack([across / depth, down / depth], 3)


def light(scenes: Tensor, amount: float, rng: torch.Generator) -> Tensor:
    """Add uneven, tinted light with soft or hard shadows, and a veil of glare."""
    count, size = len(scenes), scenes.shape[-1]
    soft, hard, veil, dappled = uniform(rng, 4, count, 1, 1, 1)
    field = textures.clouds(rng, count, size, 10)
    edge = torch.where(dappled < 0.5, field, 2 * textures.slopes(rng, count, size))
    shade = 0.4 * soft**2 * field - 4 * (hard - 0.7).relu() * (6 * edge).sigmoid()
    cast = 0.09 * normal(rng, count, 3, 1, 1)
    glare = 0.8 * veil**5 * (0.4 * textures.clouds(rng, count, size, 3)).exp()
    return torch.addcmul(amount * glare, scenes, (amount * shade).exp()).mul_((amount * cast).exp())


def photograph(scenes: Tensor, conditions: Conditions, rng: torch.Generator) -> Tensor:
    """Square scenes (N, 3, S, S) through a camera with fewer pixels, enlarged to S again.

    Blur comes before clipping, so bright areas eat into dark lines as they do on a real sensor.
    Each axis is resampled by one matrix an image; a coarse sensor fills only part of the array.
    """
    count, size = len(scenes), scenes.shape[-1]
    scenes = _shake(scenes, 0.2 * conditions.blur, rng)
    coarse, soft = uniform(rng, 2, count, 1, 1, 1)
    pitch = 1 + conditions.blur * (size / 16 - 1) * coarse**1.5
    spread = pitch * 0.35 + conditions.blur * size * 0.03 * soft**3
    spread = spread * (0.2 * normal(rng, 2, count, 1, 1, 1)).exp()
    position = torch.arange(size, device=rng.device) + 0.5
    photosites = (position[:, None] * pitch).clamp(max=size)
    rows, columns = (-0.5 * ((position - photosites) / spread).square()).clamp_min(-30).softmax(-1)
    exposed = rows @ (scenes * _exposure(scenes, conditions, rng)) @ columns.mT
    sensed = _sense(exposed, conditions, rng)
    enlarge = F.normalize((1 - (position[:, None] / pitch - position).abs()).relu(), p=1, dim=-1)
    return (enlarge @ sensed @ enlarge.mT).clamp_(0, 1)


def _shake(scenes: Tensor, longest: float, rng: torch.Generator) -> Tensor:
    """Add motion blur to the last `SHAKEN` share of the scenes."""
    count, size = round(SHAKEN * len(scenes)), scenes.shape[-1]
    if not count or not longest:
        return scenes
    along = textures.axis(size, rng.device)
    grid = torch.stack(torch.meshgrid(along, along, indexing="xy"), 2)
    path = longest * uniform(rng, count, 1, 1, 1, 2, low=-0.5, high=0.5)
    moments = torch.linspace(-1, 1, TAPS, device=rng.device)[:, None, None, None]
    grids = (grid + moments * path).flatten(1, 2)
    seen = mps.grid_sample(scenes[-count:], grids, "border")
    return torch.cat([scenes[:-count], seen.unflatten(2, (TAPS, size)).mean(2)])


def _exposure(scenes: Tensor, conditions: Conditions, rng: torch.Generator) -> Tensor:
    """A gain for each scene, from dusk to overexposure.

    It is limited so that the darkest tenth of the middle is not washed out.
    """
    level, clipping = uniform(rng, 2, len(scenes), 1, 1, 1)
    edge = scenes.shape[-1] // 5
    middle = scenes[..., edge:-edge:2, edge:-edge:2].mean(1).flatten(1)
    darkest = middle.kthvalue(middle.shape[1] // 10, 1).values.view_as(level)
    is_bright = clipping < conditions.overexposed
    gain = torch.where(is_bright, 1.3 * level, -2.7 * conditions.dusk * level).exp()
    return gain.minimum(0.55 / darkest.clamp_min(1e-3))


def _sense(exposed: Tensor, conditions: Conditions, rng: torch.Generator) -> Tensor:
    """Add a sensor's noise, black level, clipping, colour mosaic and tone curve."""
    count = len(exposed)
    grain, floor = uniform(rng, 2, count, 1, 1, 1)
    level = exposed.mean((1, 2, 3), keepdim=True).clamp(max=0.5)
    grain = conditions.noise * (0.002 + 0.01 * grain**2 + 0.1 * level * grain**3)
    noise = uniform(rng, *exposed.shape, low=-1.7, high=1.7)  # far cheaper than normal noise
    signal = torch.addcmul(exposed + 0.07 * floor, noise, grain).clamp_(1e-3, 1)
    if conditions.mosaic:
        some = signal[:: round(1 / conditions.mosaic)]
        some.lerp_(_demosaic(some), uniform(rng, len(some), 1, 1, 1, low=0.3))
    return signal.log_().mul_((0.2 * normal(rng, count, 1, 1, 1)).exp()).exp_()


def _demosaic(images: Tensor) -> Tensor:
    """Keep one colour a pixel, in Bayer's pattern, and interpolate the rest: edges get fringes."""
    position = torch.arange(images.shape[-1], device=images.device)
    even = (position % 2 == 0).float()
    near = (2 - (position[:, None] - position).abs()).relu()
    on_even, on_odd = (F.normalize(near * kept, p=1) for kept in (even, 1 - even))
    red, green, blue = images.unbind(1)
    green = (on_even @ green @ on_odd.T + on_odd @ green @ on_even.T) / 2
    return torch.stack([on_even @ red @ on_even.T, green, on_odd @ blue @ on_odd.T], 1)
