"""ReBias (Bahng et al. 2020): be independent of a network that is built to see only the bias.

The two networks play against each other on the HSIC of their features. Both move after one
shared forward pass, where the authors alternate.
"""

from typing import ClassVar

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor

from figureground.methods._base import Metrics, MinibatchMethod, TrainingData, accuracy
from figureground.methods._settings import Adam, MinibatchSettings
from figureground.model import networks
from figureground.model.precision import features_and_head
from figureground.support.seeding import Streams


class Settings(MinibatchSettings):
    needs: ClassVar[tuple[str, ...]] = ("pixels",)
    given: ClassVar[str] = "a prior: the context shows in small patches"

    epochs: PositiveFloat = 80
    optimiser: Adam = Adam(weight_decay=1e-4)
    bias_network: str = "pixel-net"
    weight: NonNegativeFloat = 1
    #: The kernels' width. None takes each batch's median distance.
    sigma: PositiveFloat | None = None


def kernel(features: Tensor, sigma: float | None) -> Tensor:
    """RBF similarities (n, n), with a zero diagonal."""
    lengths = features.square().sum(1)
    distances = (lengths[:, None] + lengths - 2 * features @ features.T).clamp_min(0)
    width = sigma**2 if sigma else distances.detach()[:64].median().clamp_min(1e-8)
    return (-distances / (2 * width)).exp() * (1 - torch.eye(len(lengths), device=lengths.device))


def hsic(one: Tensor, other: Tensor) -> Tensor:
    """The unbiased estimate of HSIC from two kernels, or 0 for fewer than four samples."""
    n = len(one)
    if n < 4:
        return one.new_zeros(())
    chance = one.sum() * other.sum() / ((n - 1) * (n - 2))
    return ((one * other).sum() + chance - 2 * one.sum(0) @ other.sum(1) / (n - 2)) / (n * (n - 3))


class Rebias(MinibatchMethod[Settings]):
    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        shape = tuple(data.images.shape[1:])
        self.biased = networks.build(settings.bias_network, shape, len(data.classes))
        self.add_optimiser(self.biased.to(streams.device), settings.optimiser)

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        _, images, labels = self.batch(step)
        kernels, logits = [], []
        for encode, head in map(features_and_head, (self.classifier.network, self.biased)):
            features = encode(images)
            kernels.append(kernel(features, self.settings.sigma))
            logits.append(head(features))
        main, biased = kernels
        dependence = hsic(main, biased.detach())
        game = self.settings.weight * (dependence - hsic(main.detach(), biased))
        loss = F.cross_entropy(logits[0], labels) + F.cross_entropy(logits[1], labels) + game
        return loss, {
            "accuracy": accuracy(logits[0], labels),
            "bias_accuracy": accuracy(logits[1], labels),
            "hsic": dependence,
        }
