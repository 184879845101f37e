"""Just Train Twice (Liu et al. 2021): repeat the images that a brief first training gets wrong.

The first training is the `score` stage. The second draws its images at random and is as long as
any other method's, so the repeats give it no extra budget.
"""

import logging
from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor

from figureground.methods._base import TrainingData
from figureground.methods._settings import MinibatchSettings
from figureground.methods.debiasing.erm import Erm
from figureground.support.seeding import Streams, weighted


class Settings(MinibatchSettings):
    stages: ClassVar[dict[str, str]] = {"score": "first-training"}
    alike: ClassVar[tuple[str, ...]] = ("score",)
    on_features: ClassVar[dict[str, Any]] = {"repeats": 5}

    #: How many times as often an error is shown.
    repeats: float = Field(50, ge=1)


class Jtt(Erm[Settings]):
    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        assert data.scores is not None
        self.errors = data.scores > 0.5
        if not self.errors.any():
            logging.getLogger("figureground").warning(
                "jtt: the first training makes no errors, so this is erm. Lower score.epochs."
            )
        self.cumulative_chances = torch.where(self.errors, settings.repeats, 1.0).cumsum(0)

    def rows(self, step: int) -> Tensor:
        return weighted(self.streams("rows", step), self.batch_size, self.cumulative_chances)
