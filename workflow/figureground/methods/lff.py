"""Learning from Failure (Nam et al. 2020).

A second network is pushed towards the shortcut by generalised cross-entropy, and the classifier
weights each sample by how much harder that network finds it.

`lambda_w` is not in the original. Qi et al. 2022 found that their floor on the weights helps
LfF too, so a fair comparison gives it to both.
"""

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor

from figureground.methods._base import Metrics, MinibatchMethod, TrainingData
from figureground.methods._losses import accuracy, cross_entropy, generalised, relative_difficulty
from figureground.methods._settings import MinibatchSettings
from figureground.settings import Share
from figureground.streams import Streams


class Settings(MinibatchSettings):
    epochs: PositiveInt = 100
    q: float = Field(0.7, gt=0, le=1)
    #: The share of a sample's running loss that survives each visit.
    memory: Share = 0.7
    lambda_w: NonNegativeFloat = 0


class Lff(MinibatchMethod[Settings]):
    #: (2, N): each sample's running cross-entropy under the biased model and the classifier.
    running: Tensor

    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        self.biased = self.new_classifier()
        self.add_optimiser(self.biased, settings.optimiser)
        self.register_buffer("running", torch.zeros(2, len(data.labels)))

    def weights(self, rows: Tensor) -> Tensor:
        """Running losses are compared after dividing each by the largest in its class."""
        labels = self.data.labels
        largest = self.running.new_zeros(2, len(self.data.classes))
        largest.scatter_reduce_(1, labels.expand(2, -1), self.running, "amax")
        biased, main = self.running[:, rows] / largest[:, labels[rows]].clamp_min(1e-30)
        return relative_difficulty(biased, main) + self.settings.lambda_w

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        rows, images, labels = self.batch(step)
        biased_logits, logits = self.biased(images), self.classifier(images)
        biased, main = cross_entropy(biased_logits, labels), cross_entropy(logits, labels)

        memory = self.settings.memory if step >= self.steps_per_epoch else 0  # a first visit
        latest = torch.stack([biased, main]).detach()
        self.running[:, rows] = memory * self.running[:, rows] + (1 - memory) * latest
        weights = self.weights(rows)

        loss = generalised(biased, self.settings.q).mean() + (weights * main).mean()
        return loss, {
            "accuracy": accuracy(logits, labels),
            "bias_accuracy": accuracy(biased_logits, labels),
            "weight": weights.mean(),
        }
