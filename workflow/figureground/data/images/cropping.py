"""Crops and resizes photographs of any size to a classifier's input.

Training images, predictions and the ONNX file all come through `fit`. Saved models name its
`kind`, so a change to how one kind works needs a new name.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

INK_REACH = 3.2  # standard deviations of the ink that are kept each way
ROUGH = 32  # the side of the thumbnail whose median is taken as the paper's colour


def _weights(length: int, centres: Tensor, extents: Tensor, side: int) -> Tensor:
    """Matrices (N, 1, side, length) that resize a stretch of a row by Pillow's bicubic filter."""
    pitch = (extents / side)[:, None, None, None]
    steps = torch.arange(side, device=centres.device)[:, None] + (0.5 - side / 2)
    wanted = centres[:, None, None, None] + pitch * steps
    pixels = torch.arange(length, device=centres.device) + 0.5
    x = ((pixels - wanted) / pitch.clamp_min(1)).abs().clamp(max=2)
    cubic = torch.where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2)
    inside = (wanted > 0) & (wanted < pixels[-1] + 0.5)
    return inside * cubic / cubic.sum(3, keepdim=True).clamp_min(1e-3)


def _resample(images: Tensor, centres: Tensor, extents: Tensor, side: int) -> Tensor:
    """Resize boxes to squares. Centres and extents are (N, 2) as (y, x). Outside is black."""
    rows = _weights(images.shape[2], centres[:, 0], extents[:, 0], side)
    columns = _weights(images.shape[3], centres[:, 1], extents[:, 1], side)
    return (rows @ images @ columns.transpose(2, 3)).clamp(0, 1)


def _ink(photos: Tensor, size: Tensor, side: int) -> Tensor:
    """A glyph of either polarity as light on dark, without most of its margin."""
    grey = photos.mean(1, keepdim=True)
    rough = _resample(grey, size / 2, size, ROUGH).flatten(1).sort().values
    paper = rough[:, ROUGH**2 // 2, None, None, None]
    lighter, darker = (grey - paper).relu(), (paper - grey).relu()
    is_light = lighter.pow(3).sum((2, 3), keepdim=True) > darker.pow(3).sum((2, 3), keepdim=True)
    ink = torch.where(is_light, lighter, darker)
    ink = ink / ink.amax((2, 3), keepdim=True).clamp_min(1e-3)
    strong = (ink[:, 0] - 0.4).clamp_min(1e-12)  # the ONNX optimiser would drop a tiny addend
    centres, spreads = [], []
    for profile in (strong.sum(2), strong.sum(1)):
        shares = profile / profile.sum(1, keepdim=True)
        places = torch.arange(profile.shape[1], device=photos.device) + 0.5
        centres.append((shares * places).sum(1))
        spreads.append((shares * (places - centres[-1][:, None]).square()).sum(1).sqrt())
    extents = 2 * INK_REACH * spreads[0].maximum(spreads[1]).clamp_min(1)
    return _resample(ink, torch.stack(centres, 1), torch.stack([extents, extents], 1), side)


def fit(photos: Tensor, side: int, kind: str, share: float = 1) -> Tensor:
    """uint8 photographs (N, 3, H, W) as squares in [0, 1].

    `whole` squeezes the middle `share` of each side, `centre` takes that share of the largest
    central square, and `ink` takes a line glyph, in one channel. `grey` and `negative` are `whole`
    in one channel, as it is and inverted.
    """
    photos = photos.float() / 255
    height, width = (torch.ones_like(line).sum() for line in (photos[0, 0, :, 0], photos[0, 0, 0]))
    size = torch.stack([height, width])[None]  # counted, so that an exported graph takes any
    if kind == "ink":
        return _ink(photos, size, side)
    if kind in ("grey", "negative"):
        photos = (
            photos.mean(1, keepdim=True) if kind == "grey" else 1 - photos.mean(1, keepdim=True)
        )
    extents = size.amin(1, keepdim=True).expand(1, 2) if kind == "centre" else size
    return _resample(photos, size / 2, share * extents, side)


def fit_one(photo: NDArray[np.uint8], side: int, kind: str, share: float = 1) -> NDArray[np.uint8]:
    """`fit` for one photograph (3, H, W), giving uint8 as a store keeps it."""
    if photo.shape[1:] == (side, side) and kind in ("whole", "centre") and share == 1:
        return photo
    # A channel at a time is quicker for a large one, and gives the same pixels.
    parts = np.split(photo, len(photo)) if photo.size > 2**22 and kind != "ink" else [photo]
    fitted = torch.cat([fit(torch.tensor(part)[None], side, kind, share)[0] for part in parts])
    return (255 * fitted).round().byte().numpy()
