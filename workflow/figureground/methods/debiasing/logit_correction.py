"""Logit correction (Liu et al. 2023): discount each class by how usual it is in this context.

A GCE model guesses each image's context. The classifier trains with the logarithm of that
context's class shares added to its logits, and predicts without them. Group MixUp blends each
image with one of its class whose context is unusual.
"""

import math

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveFloat
from torch import Tensor

from figureground.methods._base import (
    Metrics,
    MinibatchMethod,
    TrainingData,
    accuracy,
    cross_entropy,
)
from figureground.methods._settings import MinibatchSettings
from figureground.methods.debiasing._weighting import gce
from figureground.specs.settings import Share
from figureground.support.seeding import Streams, uniform


class Settings(MinibatchSettings):
    epochs: PositiveFloat = 100
    q: float = Field(0.7, gt=0, le=1)
    #: The biased model's learning rate, as a multiple of the classifier's.
    bias_rate: PositiveFloat = 0.1
    #: The momentum of each sample's guess, and of the table of shares.
    guess_memory: Share = 0.5
    table_memory: Share = 0.995
    mixup: bool = True
    #: The share of the training over which the blending grows to its full strength.
    ramp: float = Field(0.5, gt=0, le=1)


class LogitCorrection(MinibatchMethod[Settings]):
    #: (N, K): each sample's running softmax under the biased model.
    guesses: Tensor
    #: (2, K, K), by class and context: the running sum of that model's p(class), and its count.
    cells: Tensor

    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        self.biased = self.new_classifier()
        slower = {"lr": settings.optimiser.lr * settings.bias_rate}
        self.add_optimiser(self.biased, settings.optimiser.model_copy(update=slower))
        classes = len(data.classes)
        self.register_buffer("guesses", torch.zeros(len(data.labels), classes))
        self.register_buffer("cells", torch.zeros(2, classes, classes))

    @torch.no_grad()
    def shares(self, rows: Tensor, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        """Each sample's guessed context, and the share (N, K) of each class in it."""
        memory = self.settings.guess_memory
        self.guesses[rows] = memory * self.guesses[rows] + (1 - memory) * probabilities
        contexts = self.guesses[rows].argmax(1)
        own, guessed = (
            F.one_hot(k, probabilities.shape[1]).float() for k in (self.data.labels[rows], contexts)
        )
        self.cells *= self.settings.table_memory
        self.cells += torch.stack([(own * probabilities).T @ guessed, own.T @ guessed])
        return contexts, (self.cells[0] / self.cells[1].clamp_min(1e-12)).T[contexts]

    def _partners(self, step: int, labels: Tensor, contexts: Tensor) -> tuple[Tensor, Tensor]:
        """The image that each one is blended with, and that partner's share of the blend.

        A partner is of the same class, and has an unusual context if the batch holds one.
        """
        rng, count = self.streams("mixup", step), len(labels)
        appeal = 1 + uniform(rng, count, count)
        appeal = torch.where(contexts != labels, appeal + 1, appeal)
        appeal = appeal.masked_fill(labels[:, None] != labels, 0)
        strength = 0.5 * math.exp(-5 * (1 - min(step / self.steps / self.settings.ramp, 1)) ** 2)
        return appeal.argmax(1), uniform(rng, count, 1, low=strength, high=2 * strength)

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        rows, images, labels = self.batch(step)
        biased = self.biased(images)
        contexts, shares = self.shares(rows, biased.softmax(1))
        if self.settings.mixup:
            partners, blend = self._partners(step, labels, contexts)
            images = images.lerp(images[partners], blend[..., None, None])
            shares = shares.lerp(shares[partners], blend)
        logits = self.classifier(images)
        loss = F.cross_entropy(logits + (shares + 1e-4).log(), labels)
        loss = loss + gce(cross_entropy(biased, labels), self.settings.q).mean()
        return loss, {
            "accuracy": accuracy(logits, labels),
            "bias_accuracy": accuracy(biased, labels),
        }
