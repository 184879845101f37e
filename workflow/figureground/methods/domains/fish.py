"""Fish (Shi et al. 2021): step through the domains in turn, and keep part of the way.

To first order, that favours weights at which the domains' gradients agree.
"""

import torch
import torch.nn.functional as F

from figureground.methods._base import Metrics
from figureground.methods._settings import DomainSettings
from figureground.methods.domains._base import DomainMethod
from figureground.specs.settings import Share


class Settings(DomainSettings):
    #: The share of the way that is kept.
    epsilon: Share = 0.5


class Fish(DomainMethod[Settings]):
    def step(self, step: int) -> Metrics:
        weights = [weight for weight in self.classifier.parameters() if weight.requires_grad]
        starts = [weight.detach().clone() for weight in weights]
        losses = []
        for images, labels in zip(*map(self.by_domain, self.batch(step)[1:]), strict=True):
            losses.append(F.cross_entropy(self.classifier(images), labels))
            losses[-1].backward()
            self.descend(step / self.steps)
        with torch.no_grad():
            for weight, start in zip(weights, starts, strict=True):
                weight.lerp_(start, 1 - self.settings.epsilon)
        return {"loss": torch.stack(losses).mean()}
