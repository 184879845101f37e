"""Logit adjustment, by the context that the audit's probes find.

While training, the log-probability that the context alone gives each class is added to the
classifier's logits. What the context already explains lowers the loss no further, so the classifier
learns the rest. Nothing is added when it predicts.
"""

from typing import ClassVar

import torch.nn.functional as F
from pydantic import PositiveFloat
from torch import Tensor

from figureground.methods._base import Metrics, MinibatchMethod, TrainingData, accuracy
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
        # The probes take all classes as equally likely, so the class sizes are put back in.
        sizes = data.labels.bincount(minlength=len(data.classes))
        self.offsets = ((data.odds + settings.floor) * sizes.clamp_min(1)).log()

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        rows, images, labels = self.batch(step)
        logits = self.classifier(images)
        loss = F.cross_entropy(logits + self.offsets[rows], labels)
        return loss, {"accuracy": accuracy(logits, labels)}
