"""What the `probe` stage found, for the stages that build on it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from figureground.data.store import Store
from figureground.shortcuts import background, probes
from figureground.shortcuts.descriptors import describe
from figureground.support.jobs import JobContext, read_record

#: From images to the odds that their context gives each class.
Head = Callable[[Store], probes.Odds]


@dataclass(frozen=True)
class Probed:
    evidence: list[dict[str, Any]]
    #: Of the strongest probe, for the training images.
    odds: probes.Odds
    forest: probes.Forest
    backbone: str | None

    @classmethod
    def of(cls, job: JobContext) -> Self:
        record = read_record(job.inputs["probe"])
        settings, odds = record["job"]["settings"], np.load(job.inputs["probe"] / "odds.npy")
        forest = probes.Forest(odds.shape[1], settings["forest"], settings["seed"], job.threads)
        return cls(record["results"]["evidence"], odds, forest, settings["backbone"])

    @property
    def best(self) -> dict[str, Any]:
        return probes.strongest(self.evidence)

    def head(self, train: Store, device: torch.device) -> Head:
        """The strongest probe, for any images."""
        if self.best["probe"] == background.NAME:
            return lambda asked: background.odds(train, asked, self.forest)
        kind, known = self.best["probe"], train.take(self.forest.sample(train.labels))
        described = describe(kind, known.images, self.backbone, device)
        grown = self.forest.grow(described, known.labels, kind in probes.SHARPENED)
        return lambda asked: grown(describe(kind, asked.images, self.backbone, device))
