"""Probes the edge, colouring and texture together, to rank the images better than any one does."""

from collections.abc import Sequence

import torch
from torch import Tensor

from figureground.shortcuts.cues import Cue
from figureground.shortcuts.detectors.probes.colour import colours
from figureground.shortcuts.detectors.probes.surround import edge_tiles
from figureground.shortcuts.detectors.probes.texture import Texture, textures


class Combined(Texture):
    order = 60
    sees = "the edge, colouring and texture of the image"
    subject = "context"
    operators = ("surround", "colour")
    handicap = 0.03

    def applies(self, earlier: Sequence[Cue]) -> bool:
        """Only once another probe has found a shortcut, as it reads more of the object too."""
        return super().applies(earlier) and any(cue.verdict == "yes" for cue in earlier)

    def features(self, batch: Tensor) -> Tensor:
        tiles, median = edge_tiles(batch)
        edge = [tiles.flatten(1), median, tiles[:, :3].amax(2)]
        return torch.cat([*edge, colours(batch), textures(batch)], 1)
