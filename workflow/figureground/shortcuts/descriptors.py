"""Descriptions of an image that keep its context and lose the shape of its object."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from figureground.data.store import batches
from figureground.model import networks
from figureground.support import mps

TILES = 8  # along each side; the surround is one tile deep
HUES = 12
FILTERS = 24
CPU = torch.device("cpu")


def _roughness(grey: Tensor, lags: tuple[int, ...]) -> Tensor:
    """How much each pixel differs from those `lags` away, in four directions."""
    reach, (height, width) = max(lags), grey.shape[2:]
    padded = F.pad(grey, (reach,) * 4, mode="replicate")
    moves = [(lag * y, lag * x) for lag in lags for y, x in ((0, 1), (1, 0), (1, 1), (1, -1))]
    shifted = [padded[..., reach + y :, reach + x :][..., :height, :width] for y, x in moves]
    return (torch.cat(shifted, 1) - grey).abs()


def _ring(images: Tensor) -> tuple[Tensor, Tensor]:
    """Colour and grain of the tiles along the edge, top and bottom first, and their median."""
    edge = images.shape[-1] // TILES
    strips = [images[:, :, :edge], images[:, :, -edge:], images[..., :edge], images[..., -edge:]]
    sides = []
    for number, strip in enumerate(strips):  # cut first, so that nothing further in shows
        maps = torch.cat([strip, _roughness(strip.mean(1, keepdim=True), (1, 2))], 1)
        line = maps.mean(2 if number < 2 else 3)[:, :, None]
        sides.append(mps.adaptive_avg_pool2d(line, (1, TILES))[:, :, 0])
    ring = torch.cat(sides, 2)
    usual = ring.median(2).values
    directions = F.normalize(usual[:, 3:], p=1, eps=1e-3)
    tiles = torch.cat([ring[:, :3], ring[:, 3:5].mean(1, keepdim=True)], 1)
    return tiles, torch.cat([usual, directions], 1)


def surround(images: Tensor) -> Tensor:
    """Of single tiles only the corners, as the others trace any object that reaches the edge."""
    tiles, usual = _ring(images)
    return torch.cat([tiles[..., [0, TILES - 1, TILES, 2 * TILES - 1]].flatten(1), usual], 1)


def colour(images: Tensor) -> Tensor:
    """Which colours and tones occur, but neither where nor over how much of the image."""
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


def texture(images: Tensor) -> Tensor:
    """Responses to fixed random filters of 3 by 3 pixels, anywhere in the image."""
    filters = torch.randn(FILTERS, 1, 3, 3, generator=torch.Generator().manual_seed(0))
    filters = F.layer_norm(filters, (3, 3)) / 3  # no mean, and a length of 1
    grey = images.mean(1, keepdim=True)
    responses = torch.cat(
        [F.conv2d(grey, filters), _roughness(grey, (1, 2, 3))[..., 1:-1, 1:-1]], 1
    )
    responses = responses.flatten(2)
    means = responses.abs().mean(2)
    shares = F.normalize(means, p=1, eps=1e-4)
    return torch.cat(
        [(shares + 1e-3).log(), (means.mean(1, keepdim=True) + 1e-3).log(), responses.amax(2)], 1
    )


#: The descriptions that need no pretrained network.
PLAIN = {"surround": surround, "colour": colour, "texture": texture}


def combined(images: Tensor) -> Tensor:
    tiles, usual = _ring(images)
    edge = [tiles.flatten(1), usual, tiles[:, :3].amax(2)]
    return torch.cat([*edge, colour(images), texture(images)], 1)


def scene(backbone: str, side: int, device: torch.device) -> Callable[[Tensor], Tensor]:
    """A pretrained network's features, with the middle of the image greyed out."""
    network = networks.build(f"timm/{backbone}", (3, side, side), 0, pretrained=True)
    network.eval().to(device)
    edge = side // 5

    def features(images: Tensor) -> Tensor:
        images[..., edge:-edge, edge:-edge] = 0.5
        return network(images.to(device)).cpu()

    return features


@torch.no_grad()
def describe(
    kind: str, images: NDArray[np.uint8], backbone: str | None = None, device: torch.device = CPU
) -> NDArray[np.float32]:
    side = images.shape[-1]
    known = PLAIN | {"combined": combined}
    function = known[kind] if kind in known else scene(str(backbone), side, device)
    size, found = max(1, 2**17 // side**2), np.empty((0, 0), np.float32)
    for number, batch in enumerate(batches(images, size)):
        described = function(networks.to_unit(torch.from_numpy(batch))).numpy()
        if not number:  # one array, as thousands of small ones would splinter the heap
            found = np.empty((len(images), described.shape[1]), np.float32)
        found[number * size :][:size] = described
    return found
