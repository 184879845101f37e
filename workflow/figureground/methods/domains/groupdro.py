"""GroupDRO (Sagawa et al. 2020): weight shifts to the groups with the highest loss.

A group is a domain, or a class in one context. By default, batches draw every group equally often.
"""

from typing import Any, ClassVar

import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from figureground.methods._base import (
    Metrics,
    MinibatchMethod,
    TrainingData,
    accuracy,
    cross_entropy,
)
from figureground.methods._settings import Batches, MinibatchSettings
from figureground.methods.domains._groups import GroupMethod
from figureground.support.seeding import Streams


class Settings(MinibatchSettings):
    labels: ClassVar[tuple[str, ...]] = ("domains", "contexts")
    on_features: ClassVar[dict[str, Any]] = {"by_class": True, "optimiser": {"weight_decay": 1e-2}}
    on_pixels: ClassVar[dict[str, Any]] = {"by_class": True}

    #: The step size of the groups' weights.
    eta: NonNegativeFloat = 0.01
    #: Whether each class of a domain or context is a group of its own.
    by_class: bool = False
    batches: Batches = "equal"


class GroupDro(GroupMethod[Settings]):
    #: The logarithm of each group's weight, up to a constant.
    pressure: Tensor

    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams, by_class=settings.by_class)
        self.register_buffer("pressure", torch.zeros(len(self.sizes)))

    def rows(self, step: int) -> Tensor:
        if self.settings.batches == "proportional":
            return MinibatchMethod.rows(self, step)
        return super().rows(step)

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        rows, images, labels = self.batch(step)
        logits = self.classifier(images)
        groups = torch.arange(len(self.sizes), device=rows.device)
        members = (groups[:, None] == self.groups[rows]).float()
        risks = members @ cross_entropy(logits, labels) / members.sum(1).clamp_min(1)
        self.pressure += self.settings.eta * risks.detach()
        return self.pressure.softmax(0) @ risks, {"accuracy": accuracy(logits, labels)}
