"""Scenes for a detector: small photographs with up to two prints each, tiled into mosaics."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from figureground.support.seeding import integers, normal, uniform
from figureground.synthesis.settings import Conditions
from figureground.synthesis.signs import prints, scenes
from figureground.synthesis.signs.scenes import light, photograph

#: The side of a tile in pixels, and of a mosaic in tiles.
TILE, ACROSS = 64, 4
TILES = ACROSS**2
#: How many of a mosaic's tiles have a print, and how many of those have a second beside it.
FILLED, PAIRED = 10, 4
OBJECTS = FILLED + PAIRED
#: The range of a print's side, in pixels.
SIDES = (12.5, 42)


def crops(photos: Tensor, count: int, size: int, rng: torch.Generator) -> Tensor:
    """Random squares of uint8 `photos`, perhaps mirrored, turned, reduced and recoloured."""
    zoom = uniform(rng, count, 1, 1, low=-0.4, high=0.7).exp() * size / photos.shape[-1]
    zoom, turns = zoom.clamp(max=1), math.pi / 2 * integers(rng, count, below=4)
    angle = turns + (0.2 * normal(rng, count)).where(uniform(rng, count) < 0.5, 0)
    mirror = torch.where(uniform(rng, count) < 0.5, -1, 1)
    rotation = torch.stack([mirror * angle.cos(), -angle.sin(), mirror * angle.sin(), angle.cos()])
    shift = (1 - zoom) * uniform(rng, count, 2, 1, low=-1)
    theta = torch.cat([zoom * rotation.T.view(count, 2, 2), shift], 2)
    grid = F.affine_grid(theta, [count, 3, size, size], align_corners=False)
    chosen = photos[integers(rng, count, below=len(photos))].float()
    seen = F.grid_sample(chosen, grid, padding_mode="reflection", align_corners=False)
    stray = uniform(rng, count, 1, 1) ** 2 * normal(rng, count, 3, 3)
    mixing = torch.eye(3, device=rng.device) + stray
    mixing = mixing + (1 - mixing.sum(2, keepdim=True)) / 3  # grey stays grey
    return (mixing / 255 @ seen.flatten(2)).view_as(seen).clamp_(0, 1)


def _extents(proportions: Tensor, sides: Tensor, rng: torch.Generator) -> Tensor:
    """Half-widths and half-heights, in a tile that spans ±1. A narrow print is longer."""
    squeeze = 0.15 * uniform(rng, len(sides), 1) * normal(rng, len(sides), 2)
    shape = proportions - proportions.amin(1, keepdim=True) / 3 + squeeze - squeeze.mean(1, True)
    extents = sides / TILE * shape.exp()
    return extents / extents.amax(1, keepdim=True).clamp_min(1)


def _layout(proportions: Tensor, paired: int, rng: torch.Generator) -> Tensor:
    """Boxes as (x, y, half-width, half-height). The last `paired` stand beside the first."""
    count = len(proportions) - paired
    sides = uniform(rng, count, 1, low=math.log(SIDES[0]), high=math.log(SIDES[1])).exp()
    sides[:paired] = uniform(rng, paired, 1, low=SIDES[0] + 1, high=TILE / 2 - 3)
    sides = torch.cat([sides, sides[:paired] * (0.1 * normal(rng, paired, 1)).exp()])
    extents = _extents(proportions, sides, rng)
    first, second = extents[:paired], extents[count:]
    is_along = F.one_hot((first + second).argmin(1), 2)  # where there is more room
    gap = is_along * (first + second) * uniform(rng, paired, 1, low=0.95, high=1.2)
    reach = extents[:count].clone()
    reach[:paired] = first.maximum(second) + gap / 2
    middles = (1.03 - reach).relu() * uniform(rng, count, 2, low=-1)
    middles = torch.cat([middles[:paired] - gap / 2, middles[paired:], middles[:paired] + gap / 2])
    return torch.cat([middles, extents], 1)


def tiled(tiles: Tensor) -> Tensor:
    """Join tiles into N mosaics. Tile t goes to mosaic t % N, as its tile t // N."""
    grid = tiles.unflatten(0, (ACROSS, ACROSS, -1))
    return grid.permute(2, 3, 0, 4, 1, 5).flatten(4).flatten(2, 3)


def shoot(
    sheets: prints.Sheets,
    rows: Tensor,
    backdrops: Tensor,
    conditions: Conditions,
    rng: torch.Generator,
) -> tuple[Tensor, Tensor]:
    """Photograph N mosaics, from N * TILES backdrops and the N * OBJECTS drawings `rows`.

    Also returns the boxes (N, OBJECTS, 4), in pixels as x1, y1, x2, y2. Drawing r is in mosaic r %
    N.
    """
    count = len(backdrops) // TILES
    filled, paired = count * FILLED, count * PAIRED
    boxes = _layout(sheets.proportions[rows], paired, rng)
    posed = torch.cat([boxes[:, :2], boxes[:, 2:].log()], 1)
    colours, opacity = scenes.printed(sheets, rows, posed, TILE, conditions, rng, paired)
    tiles = backdrops * (0.1 + 0.7 * normal(rng, len(backdrops), 1, 1, 1)).exp()
    tiles[:filled].lerp_(colours[:filled], opacity[:filled])
    tiles[:paired].lerp_(colours[filled:], opacity[filled:])
    tiles = photograph(light(tiles, conditions.light, rng), conditions, rng)
    places = uniform(rng, TILES).argsort()
    mosaics = tiled(tiles.unflatten(0, (TILES, count))[places.argsort()].flatten(0, 1))
    places = torch.cat([places[:FILLED], places[:PAIRED]])
    corners = TILE * torch.stack([places % ACROSS, places // ACROSS], 1).repeat(1, 2)
    inside = torch.cat([boxes[:, :2] - boxes[:, 2:], boxes[:, :2] + boxes[:, 2:]], 1)
    return mosaics, TILE / 2 * (inside + 1).view(-1, count, 4).transpose(0, 1) + corners
