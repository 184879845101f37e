"""Probes a pretrained network's features of the image with its middle greyed out."""

from collections.abc import Sequence
from functools import cached_property

from torch import Tensor, nn

from figureground.model import networks
from figureground.shortcuts.cues import Cue
from figureground.shortcuts.detectors.probes._pixels import PixelProbe


class Scene(PixelProbe):
    order = 50
    sees = "the scene around the middle of the image"
    subject = "scene"
    operators = ("surround",)
    discriminants = True

    def applies(self, earlier: Sequence[Cue]) -> bool:
        return super().applies(earlier) and bool(self.search.backbone)

    @cached_property
    def network(self) -> nn.Module:
        side = self.store.images.shape[-1]
        built = networks.build(f"timm/{self.search.backbone}", (3, side, side), 0, pretrained=True)
        return built.eval().to(self.search.device)

    def features(self, batch: Tensor) -> Tensor:
        edge = batch.shape[-1] // 5
        batch[..., edge:-edge, edge:-edge] = 0.5
        return self.network(batch.to(self.search.device)).cpu()
