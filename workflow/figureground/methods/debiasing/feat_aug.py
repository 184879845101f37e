"""Feat-Aug, also called DFA (Lee et al. 2021): swap the bias codes of the images in a batch.

One encoder is pushed towards the bias and one away from it, as in LfF. Two heads read both codes.
Once the codes are disentangled, pairing one image's with another's makes conflicting samples.
"""

from typing import Any

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from figureground.methods._base import (
    Metrics,
    MinibatchMethod,
    TrainingData,
    accuracy,
    cross_entropy,
)
from figureground.methods._settings import Adam, MinibatchSettings
from figureground.methods.debiasing._weighting import RunningLosses, gce
from figureground.model.classifier import Classifier
from figureground.model.precision import mixed
from figureground.specs.settings import Share
from figureground.support.seeding import Streams, permutation


class Settings(MinibatchSettings):
    epochs: PositiveFloat = 213  # 50,000 steps of Colored MNIST
    optimiser: Adam = Adam(decay_at=(0.4, 0.6, 0.8), decay=0.5)
    #: The length of each code.
    code: PositiveInt = 16
    q: float = Field(0.7, gt=0, le=1)
    #: The momentum of each sample's running loss.
    memory: Share = 0.7
    #: The weights of the bias head's loss, and of the losses on swapped codes.
    lambda_bias: NonNegativeFloat = 10
    lambda_swap: NonNegativeFloat = 1
    #: The share of the training that passes before codes are swapped.
    swap_from: Share = 0.2
    #: Not in the original: the floor that LfF and IRMCon-IPW get.
    lambda_w: NonNegativeFloat = 0


class FeatAug(MinibatchMethod[Settings]):
    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        self.bias_head = nn.Linear(2 * settings.code, len(data.classes)).to(streams.device)
        self.add_optimiser(self.bias_head, settings.optimiser)
        self.running = RunningLosses(data, settings.memory)
        twin: Any = self.classifier.network
        self.encoders = [mixed(encoder, streams.device) for encoder in twin.encoders]

    def main_classifier(self) -> Classifier:
        return self.new_classifier(network=f"twin-{self.settings.code}/{self.settings.network}")

    def _logits(self, intrinsic: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of the bias head and of the classifier. Each trains only its own encoder."""
        twin: Any = self.classifier.network
        return (
            self.bias_head(torch.cat([intrinsic.detach(), bias], 1)),
            twin.head(torch.cat([intrinsic, bias.detach()], 1)),
        )

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        settings = self.settings
        rows, images, labels = self.batch(step)
        intrinsic, bias = (encoder(images) for encoder in self.encoders)
        biased_logits, logits = self._logits(intrinsic, bias)
        biased, main = cross_entropy(biased_logits, labels), cross_entropy(logits, labels)
        self.running.update(rows, biased, main, is_first=step < self.steps_per_epoch)
        weights = self.running.difficulty(rows) + settings.lambda_w

        def total(biased: Tensor, main: Tensor) -> Tensor:
            return (weights * main + settings.lambda_bias * gce(biased, settings.q)).mean()

        loss = total(biased, main)
        if step >= settings.swap_from * self.steps:
            donors = permutation(self.streams("swap", step), len(rows))
            of_donor, of_own = self._logits(intrinsic, bias[donors])
            swapped = total(cross_entropy(of_donor, labels[donors]), cross_entropy(of_own, labels))
            loss = loss + settings.lambda_swap * swapped
        return loss, {
            "accuracy": accuracy(logits, labels),
            "bias_accuracy": accuracy(biased_logits, labels),
            "weight": weights.mean(),
        }
