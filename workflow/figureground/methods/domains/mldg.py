"""MLDG (Li et al. 2018), to first order: a step on one domain should help on another."""

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat
from torch import Tensor

from figureground.methods._base import Metrics
from figureground.methods._settings import DomainSettings
from figureground.methods.domains._base import DomainMethod


class Settings(DomainSettings):
    #: The weight of the second domain's gradient, taken after the step on the first.
    beta: NonNegativeFloat = 1


class Mldg(DomainMethod[Settings]):
    def _first_step(self, gradient: Tensor) -> Tensor:
        """The direction of a fresh optimiser's step, which for Adam is the gradient's sign."""
        return gradient if self.settings.optimiser.name == "sgd" else gradient.sign()

    def step(self, step: int) -> Metrics:
        images, labels = map(self.by_domain, self.batch(step)[1:])
        rate = self.settings.optimiser.rate(step / self.steps)
        weights = {name: w for name, w in self.classifier.named_parameters() if w.requires_grad}
        totals = [torch.zeros_like(weight) for weight in weights.values()]
        losses = []
        for first, second in self.pairs(step):
            risk = F.cross_entropy(self.classifier(images[first]), labels[first])
            before = torch.autograd.grad(risk, list(weights.values()))
            moved = {
                name: weight.detach().add(self._first_step(slope), alpha=-rate).requires_grad_()
                for (name, weight), slope in zip(weights.items(), before, strict=True)
            }
            logits = torch.func.functional_call(self.classifier, moved, images[second])
            later = self.settings.beta * F.cross_entropy(logits, labels[second])
            after = torch.autograd.grad(later, list(moved.values()))
            for total, one, other in zip(totals, before, after, strict=True):
                total.add_(one).add_(other)
            losses.append((risk + later).detach())
        for weight, total in zip(weights.values(), totals, strict=True):
            weight.grad = total.div_(self.domains)
        self.descend(step / self.steps)
        return {"loss": torch.stack(losses).mean()}
