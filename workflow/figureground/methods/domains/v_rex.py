"""Risk extrapolation (Krueger et al. 2021): a penalty on the variance of the domains' risks."""

from pydantic import NonNegativeFloat
from torch import Tensor

from figureground.methods._base import Metrics, accuracy
from figureground.methods._settings import DomainSettings
from figureground.methods.domains._base import DomainMethod
from figureground.specs.settings import Share


class Settings(DomainSettings):
    #: The penalty's weight, which is 1 until the share `weight_from` of the training.
    weight: NonNegativeFloat = 10
    weight_from: Share = 0.1


class VRex(DomainMethod[Settings]):
    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        _, images, labels = self.batch(step)
        logits = self.classifier(images)
        risks = self.risks(logits, labels)
        penalty = risks.var(correction=0)
        weight = self.annealed(step, self.settings.weight_from, self.settings.weight)
        metrics = {"accuracy": accuracy(logits, labels), "penalty": penalty}
        return risks.mean() + weight * penalty, metrics
