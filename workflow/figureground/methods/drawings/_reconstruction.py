"""An auxiliary loss: from the reader's features of a photograph, redraw the clean artwork.

A label only says that a decoy is none of the classes. Its drawing says what it shows instead, so
the features come to describe any symbol, and not only those that tell the classes apart.
"""

import torch.nn.functional as F
from torch import Tensor, nn

from figureground.synthesis.signs.prints import Sheets

#: Pixels of the redrawn artwork across one cell of the features.
UPSCALE = 4


class Reconstruction(nn.Module):
    def __init__(self, sheets: Sheets, channels: int, cells: int) -> None:
        super().__init__()
        self.decoder = nn.Conv2d(channels, 3 * UPSCALE**2, 3, padding=1)
        self.targets = sheets.thumbnails(UPSCALE * cells)

    def forward(self, features: Tensor, rows: Tensor) -> Tensor:
        """The loss for features (N, channels, cells, cells) of the drawings `rows`."""
        return F.mse_loss(F.pixel_shuffle(self.decoder(features), UPSCALE), self.targets[rows])
