"""What the probes of pixels share."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from figureground.data.store import batches
from figureground.model import networks
from figureground.shortcuts.cues import Cue, Features, Images
from figureground.shortcuts.detectors._base import Probe

#: The pixels that are described at a time.
BATCH_PIXELS = 2**17


class PixelProbe(Probe):
    """A probe whose description keeps an image's context and loses the shape of its object."""

    @abstractmethod
    def features(self, batch: Tensor) -> Tensor:
        """From images (N, C, H, W) between 0 and 1 to their descriptions (N, F)."""

    def applies(self, earlier: Sequence[Cue]) -> bool:
        """Not to photographs, whose colour and texture are mostly the object's."""
        return self.store.crops is None

    @torch.no_grad()
    def describe(self, images: Images) -> Features:
        pixels = images.store.images
        size, found = max(1, BATCH_PIXELS // pixels.shape[-1] ** 2), np.empty((0, 0), np.float32)
        for number, batch in enumerate(batches(pixels, size)):
            described = self.features(networks.to_unit(torch.from_numpy(batch))).numpy()
            if number == 0:  # one array, as thousands of small ones would fragment the heap
                found = np.empty((len(pixels), described.shape[1]), np.float32)
            found[number * size :][:size] = described
        return found


def roughness(grey: Tensor, lags: tuple[int, ...]) -> Tensor:
    """How much each pixel differs from those `lags` away, in four directions."""
    reach, (height, width) = max(lags), grey.shape[2:]
    padded = F.pad(grey, (reach,) * 4, mode="replicate")
    moves = [(lag * y, lag * x) for lag in lags for y, x in ((0, 1), (1, 0), (1, 1), (1, -1))]
    shifted = [padded[..., reach + y :, reach + x :][..., :height, :width] for y, x in moves]
    return (torch.cat(shifted, 1) - grey).abs()
