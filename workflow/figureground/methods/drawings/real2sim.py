"""The control of the sign study: the paper's network, trained on real photographs.

Jin and Rinard give only its accuracy, so the schedule and the mild poses are ours.
"""

from typing import ClassVar

import torch.nn.functional as F
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from figureground.methods._base import Metrics, MinibatchMethod, accuracy
from figureground.methods._settings import Adam, MinibatchSettings
from figureground.model.classifier import Classifier
from figureground.synthesis.renderer import random_poses
from figureground.synthesis.settings import Augmentation
from figureground.synthesis.warps import warp


class Settings(MinibatchSettings):
    study: ClassVar[str | None] = "template"
    artwork: ClassVar[tuple[str, ...]] = ("sign",)
    real: ClassVar[bool] = True
    given: ClassVar[str] = "the real training images, and no drawing"

    network: str = "sign-net"
    size: PositiveInt = 64
    epochs: PositiveFloat = 30
    batch_size: PositiveInt | None = 64
    optimiser: Adam = Adam(lr=1e-3, weight_decay=1e-4, cosine=True)
    augmentation: Augmentation = Augmentation(
        rotation=8, shift=0.08, scale=(0.9, 1.15), shear=5, perspective=0.1
    )


class Real2Sim(MinibatchMethod[Settings]):
    def main_classifier(self) -> Classifier:
        return self.new_classifier((3, self.settings.size, self.settings.size), "equalise")

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        _, images, labels = self.batch(step)
        count, _, height, width = images.shape
        rng = self.streams("poses", step)
        poses = random_poses(count, (height, width), self.settings.augmentation, 1, rng)
        logits = self.classifier(warp(images, poses, padding="border"))
        return F.cross_entropy(logits, labels), {"accuracy": accuracy(logits, labels)}
