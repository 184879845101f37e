"""Logit adjustment, by the context that the audit's probes find.

While training, the classifier's logits are added to the log-odds that the context alone gives each
class. What the context already explains earns nothing, so the classifier learns the rest. Those
odds are left out when it predicts.
"""

from typing import ClassVar

import torch.nn.functional as F
from pydantic import PositiveFloat
from torch import Tensor

from figureground.methods._base import Metrics, MinibatchMethod, TrainingData
from figureground.methods._losses import accuracy
from figureground.methods._settings import MinibatchSettings
from figureground.support.seeding import Streams


class Settings(MinibatchSettings):
    needs: ClassVar[tuple[str, ...]] = ("probe",)

    #: Added to every probability, which limits how far an image can be discounted.
    floor: PositiveFloat = 1e-3


class LogitAdjustment(MinibatchMethod[Settings]):
    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        assert data.odds is not None
        sizes = data.labels.bincount(minlength=len(data.classes))  # which the probes leave out
        self.offsets = ((data.odds + settings.floor) * sizes.clamp_min(1)).log()

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        rows, images, labels = self.batch(step)
        logits = self.classifier(images)
        loss = F.cross_entropy(logits + self.offsets[rows], labels)
        return loss, {"accuracy": accuracy(logits, labels)}
