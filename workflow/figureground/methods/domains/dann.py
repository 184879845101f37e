"""DANN (Ajakan et al. 2014): features from which a discriminator cannot tell the domain.

The two take turns, so the network gets half of the steps.
"""

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from figureground.methods._base import Metrics, TrainingData, accuracy
from figureground.methods._settings import Adam, DomainSettings
from figureground.methods.domains._base import DomainMethod
from figureground.model.precision import features_and_head
from figureground.support.seeding import Streams


class Settings(DomainSettings):
    #: The discriminator is trained with these settings too.
    optimiser: Adam = Adam(momentum=0.5)
    #: The weight of the adversarial loss, and the width of the discriminator's layers.
    weight: NonNegativeFloat = 1
    width: PositiveInt = 256


class Dann(DomainMethod[Settings]):
    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        _, head = features_and_head(self.classifier.network)
        self.discriminator = nn.Sequential(
            nn.Linear(head.in_features, settings.width),
            nn.ReLU(),
            nn.Linear(settings.width, settings.width),
            nn.ReLU(),
            nn.Linear(settings.width, self.domains),
        ).to(streams.device)
        self.add_optimiser(self.discriminator, settings.optimiser)
        origins = torch.arange(self.domains).repeat_interleave(torch.tensor(self.sizes))
        self.origins = origins.to(streams.device)

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        _, images, labels = self.batch(step)
        encode, head = features_and_head(self.classifier.network)
        trains_network = step % 2 == 1
        self.discriminator.requires_grad_(not trains_network)
        with torch.set_grad_enabled(trains_network):
            features = encode(images)
            logits = head(features)
        guesses = self.discriminator(features)
        loss = F.cross_entropy(guesses, self.origins)
        if trains_network:
            loss = F.cross_entropy(logits, labels) - self.settings.weight * loss
        return loss, {
            "accuracy": accuracy(logits, labels),
            "domain_accuracy": accuracy(guesses, self.origins),
        }
