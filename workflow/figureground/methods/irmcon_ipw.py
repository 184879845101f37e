"""Stage 2 of IRMCon-IPW (Qi et al. 2022): weight each sample by how rare its context is.

A small head learns to predict the class from the frozen context embedding. Where it fails, the
context does not explain the label, and the classifier's loss counts for more.

Embeddings come ready from the `context` stage, and are those of the unaugmented images.
"""

from typing import ClassVar

from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from figureground.methods._base import Metrics, MinibatchMethod, TrainingData
from figureground.methods._losses import accuracy, cross_entropy, generalised, relative_difficulty
from figureground.methods._settings import Adam, MinibatchSettings
from figureground.streams import Streams


class Settings(MinibatchSettings):
    stages: ClassVar[dict[str, str]] = {"score": "sampling-scores", "context": "context-encoder"}
    given: ClassVar[str] = "a prior: crops and flips keep the context"

    optimiser: Adam = Adam(lr=1e-3, decay_at=(0.6,))
    head_optimiser: Adam = Adam(lr=2e-2, decay_at=(0.2,))
    head_width: PositiveInt = 96
    head_slope: NonNegativeFloat = 0.1
    q: float = Field(0.7, gt=0, le=1)
    #: Added to every weight, which keeps the samples whose bias loss rounds to zero.
    lambda_w: NonNegativeFloat = 2e-5


def _xavier(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class IrmconIpw(MinibatchMethod[Settings]):
    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        assert data.embeddings is not None
        self.embeddings = data.embeddings
        self.head = nn.Sequential(
            _xavier(data.embeddings.shape[1], settings.head_width),
            nn.LeakyReLU(settings.head_slope),
            _xavier(settings.head_width, len(data.classes)),
        ).to(streams.device)
        self.add_optimiser(self.head, settings.head_optimiser)

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        rows, images, labels = self.batch(step)
        head_logits, logits = self.head(self.embeddings[rows]), self.classifier(images)
        biased, main = cross_entropy(head_logits, labels), cross_entropy(logits, labels)
        weights = relative_difficulty(biased, main) + self.settings.lambda_w

        loss = generalised(biased, self.settings.q).mean() + (weights * main).mean()
        return loss, {
            "accuracy": accuracy(logits, labels),
            "bias_accuracy": accuracy(head_logits, labels),
            "weight": weights.mean(),
        }
