"""Gives an image the context of another, its donor. Nothing here knows a data set.

`swap` does so with operators that need only the pixels, and `paste` with masks of the objects.
Images and their donors are floats (N, C, H, W) in [0, 1].
"""

from collections.abc import Callable, Collection
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from figureground.support import mps

#: How far outside the edge's range of values a pixel must lie to be wholly object.
MARGIN = 0.15
#: The share of each side that `surround` takes, and over which it then fades out.
FRAME, FADE = 0.15, 0.1
#: The blur that separates grain from shape, in pixels.
GRAIN = 1.2


def _object(images: Tensor) -> Tensor:
    """A soft mask (N, 1, H, W) of the pixels that are unlike any along the edge."""
    edge = torch.cat([images.select(axis, end) for axis in (2, 3) for end in (0, -1)], 2)
    low, high = edge.amin(2)[..., None, None], edge.amax(2)[..., None, None]
    return (images - images.clamp(low, high)).abs_().amax(1, keepdim=True).div_(MARGIN).clamp_(0, 1)


def background(images: Tensor, donors: Tensor) -> Tensor:
    """Cut the object out and set it on the donor, whose own object is covered by its corners."""
    halves = (donors.shape[2] // 2, donors.shape[3] // 2)
    emptied = donors.lerp(donors.roll(halves, (2, 3)), _object(donors).ceil_())
    return emptied.lerp(images, _object(images))


def surround(images: Tensor, donors: Tensor) -> Tensor:
    """Keep the middle, and take the donor's edge. It suits objects that no mask can find."""

    def inside(side: int) -> Tensor:
        places = (torch.arange(side, device=images.device) + 0.5) / side
        return ((places.minimum(1 - places) - FRAME) / FADE).clamp(0, 1)

    return donors.lerp(images, inside(images.shape[2])[:, None] * inside(images.shape[3]))


def _palette(images: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Each image's mean colour, its spread of lightness, the tint of that, and its other spread."""
    pixels = images.flatten(2)
    mean = pixels.mean(2, keepdim=True)
    centred = pixels - mean
    covariance = centred @ centred.mT / pixels.shape[2]
    spread = (covariance.mean((1, 2), keepdim=True) + 1e-5).sqrt()
    tint = covariance.mean(2, keepdim=True) / spread
    rest = (covariance.diagonal(0, 1, 2)[..., None] - tint.square()).sum(1, keepdim=True)
    return mean, spread, tint, (rest.clamp_min(0) + 1e-4).sqrt()


def colour(images: Tensor, donors: Tensor) -> Tensor:
    """Take the donor's brightness, contrast, tint and saturation, by an affine map of channels."""
    mean, spread, tint, rest = _palette(images)
    new_mean, _, new_tint, new_rest = _palette(donors)
    channels, gain = images.shape[1], new_rest / rest
    matrix = gain * torch.eye(channels, device=images.device)
    matrix = matrix + (new_tint - gain * tint) / (spread * channels)
    return torch.baddbmm(new_mean - matrix @ mean, matrix, images.flatten(2)).view_as(images)


def spectrum(images: Tensor, donors: Tensor) -> Tensor:
    """Take the donor's Fourier amplitudes, and keep the image's phases."""
    waves, wanted = torch.fft.rfft2(images), torch.fft.rfft2(donors)
    has, wants = (z.real.square() + z.imag.square() for z in (waves, wanted))
    return torch.fft.irfft2(waves * (wants / (has + 1e-8)).sqrt(), images.shape[2:])


@cache
def _blur(side: int, device: torch.device) -> Tensor:
    places = torch.arange(side, device=device)
    weights = (-((places[:, None] - places) ** 2) / (2 * GRAIN**2)).softmax(1)
    return weights * (weights > 1e-6)  # denormals are slow


def grain(images: Tensor, donors: Tensor) -> Tensor:
    """Take the donor's finest detail, such as noise or blur, and keep the image's shapes."""
    down, across = (_blur(side, images.device) for side in images.shape[2:])
    return donors + down @ ((images - donors) @ across.T)


#: The operators by name, in the order in which they are applied.
OPERATORS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    operator.__name__: operator for operator in (background, surround, colour, spectrum, grain)
}


def swap(images: Tensor, donors: Tensor, names: Collection[str]) -> Tensor:
    """Apply the operators `names`."""
    for name, operator in OPERATORS.items():
        if name in names:
            images = operator(images, donors)
    return images.clamp(0, 1)


#: The values of a mask between which its opacity rises from 0 to 1.
EDGE = (0.25, 0.5)


def enlarged(masks: Tensor, images: Tensor) -> Tensor:
    """Coarse masks (N, G, G) at the size of `images`, as (N, 1, H, W)."""
    return F.interpolate(masks[:, None], images.shape[2:], mode="bilinear")


def _opacity(masks: Tensor, images: Tensor) -> Tensor:
    return ((enlarged(masks, images) - EDGE[0]) / (EDGE[1] - EDGE[0])).clamp(0, 1)


def paste(images: Tensor, masks: Tensor, donors: Tensor, donor_masks: Tensor) -> Tensor:
    """Move the object of each image onto the background of its donor, by coarse masks (N, G, G).

    The donor's own object is first painted over with the colours around it.
    """
    hole = _opacity(F.max_pool2d(donor_masks, 3, 1, 1), donors)
    known = 1 - hole + 1e-3
    coarse = mps.adaptive_avg_pool2d(torch.cat([donors * known, known], 1), 8)
    spread = F.interpolate(F.avg_pool2d(coarse, 5, 1, 2), donors.shape[2:], mode="bilinear")
    ground = donors.lerp(spread[:, :-1] / spread[:, -1:], hole)
    return ground.lerp(images, _opacity(masks, images)).clamp(0, 1)
