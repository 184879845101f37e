"""Learning from Failure (Nam et al. 2020).

A second network is pushed towards the shortcut by generalised cross-entropy, and the classifier
weights each sample by how much harder that network finds it.

`lambda_w` is not in the original. Qi et al. 2022 found that their floor on the weights helps
LfF too, so a fair comparison gives it to both.

Nam et al. weight by moving averages of the losses, which is `memory: 0.7`. The default takes the
latest losses, as that reproduces the figures of Qi et al. on Colored MNIST and the other does not.
"""

from typing import Any, ClassVar

from pydantic import Field, NonNegativeFloat
from torch import Tensor, nn

from figureground.methods._base import Metrics, TrainingData, accuracy, cross_entropy
from figureground.methods._settings import MinibatchSettings
from figureground.methods.debiasing._weighting import Reweighting, RunningLosses, gce
from figureground.specs.settings import Share
from figureground.support.seeding import Streams


class Settings(MinibatchSettings):
    reweights: ClassVar[bool] = True
    on_features: ClassVar[dict[str, Any]] = {
        "lambda_w": 0.5,
        "memory": 0.7,
        "optimiser": {"weight_decay": 1e-5},
    }
    on_pixels: ClassVar[dict[str, Any]] = {"lambda_w": 1e-3}

    q: float = Field(0.7, gt=0, le=1)
    #: The momentum of each sample's running loss.
    memory: Share = 0
    lambda_w: NonNegativeFloat = 0


class Lff(Reweighting[Settings]):
    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        self.biased = self.new_classifier()
        self.add_optimiser(self.biased, settings.optimiser)
        self.running = RunningLosses(data, settings.memory)

    def context_reader(self) -> nn.Module:
        return self.biased

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        rows, images, labels = self.batch(step)
        biased_logits, logits = self.biased(images), self.classifier(images)
        biased, main = cross_entropy(biased_logits, labels), cross_entropy(logits, labels)
        self.running.update(rows, biased, main, is_first=step < self.steps_per_epoch)
        weights = self.record(rows, self.running.difficulty(rows) + self.settings.lambda_w)

        loss = gce(biased, self.settings.q).mean() + (weights * main).mean()
        return loss, {
            "accuracy": accuracy(logits, labels),
            "bias_accuracy": accuracy(biased_logits, labels),
            "weight": weights.mean(),
        }
