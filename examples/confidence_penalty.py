"""A method outside the package: cross-entropy, with a bonus for staying unsure."""

import torch.nn.functional as F
from pydantic import NonNegativeFloat

from figureground.methods import MinibatchMethod, MinibatchSettings


class Settings(MinibatchSettings):
    weight: NonNegativeFloat = 0.1


class ConfidencePenalty(MinibatchMethod):
    def loss(self, step):
        _, images, labels = self.batch(step)
        logs = self.classifier(images).log_softmax(1)
        entropy = -(logs.exp() * logs).sum(1).mean()
        return F.nll_loss(logs, labels) - self.settings.weight * entropy, {"entropy": entropy}
