"""Transfer risk minimisation (Xu and Jaakkola 2021): one domain's best head should suit the rest.

Each domain keeps a linear head, fitted to its own features. The encoder lowers the loss of those
heads on the other domains, and allows for how each head would follow its features. The heads are
linear, so their gradients and curvatures are written out.
"""

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from figureground.methods._base import Metrics, TrainingData, accuracy
from figureground.methods._settings import DomainSettings
from figureground.methods.domains._base import DomainMethod
from figureground.model.precision import features_and_head
from figureground.specs.settings import Share
from figureground.support.seeding import Streams

#: The Neumann series has this many terms, and stops early where an entry would pass the limit.
SERIES_TERMS, SERIES_LIMIT = 10, 10


class Settings(DomainSettings):
    #: The share of the training that is plain ERM.
    plain: Share = 0.04
    #: The weight of the term for how the heads follow the features.
    weight: NonNegativeFloat = 1e-4
    #: The step size of the weights of the domain pairs.
    eta: NonNegativeFloat = 0.01
    head_steps: PositiveInt = 30
    head_lr: PositiveFloat = 0.1


def slopes(heads: Tensor, features: Tensor, targets: Tensor) -> Tensor:
    """The gradient (D, F, K) of each domain's risk in its head, from (D, n, F) and (D, n, K)."""
    return features.mT @ ((features @ heads).softmax(2) - targets) / features.shape[1]


def inverse_curvature(heads: Tensor, features: Tensor, vectors: Tensor) -> Tensor:
    """A Neumann series for each head's inverse Hessian times `vectors`, cut where it grows."""
    probabilities = (features @ heads).softmax(2)
    total = term = vectors
    is_small = torch.ones(len(heads), 1, 1, dtype=torch.bool, device=heads.device)
    for _ in range(SERIES_TERMS):
        moves = probabilities * (features @ term)
        moves = moves - probabilities * moves.sum(2, keepdim=True)
        term = term - features.mT @ moves / features.shape[1]
        is_small = is_small & ((total + term).abs().amax((1, 2), keepdim=True) <= SERIES_LIMIT)
        term = term * is_small
        total = total + term
    return total


class Trm(DomainMethod[Settings]):
    #: (D, F + 1, K), with the biases last.
    heads: Tensor
    #: (D, D): how much each head's risk on each other domain counts.
    alpha: Tensor

    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        _, head = features_and_head(self.classifier.network)
        count = self.domains
        self.register_buffer("heads", torch.zeros(count, head.in_features + 1, head.out_features))
        self.register_buffer("alpha", (1 - torch.eye(count)) / (count - 1))

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        _, images, labels = self.batch(step)
        encode, head = features_and_head(self.classifier.network)
        features = encode(images)
        logits = head(features)
        loss = F.cross_entropy(logits, labels)
        if step >= self.settings.plain * self.steps:
            loss = loss + self._transfer(features, F.one_hot(labels, logits.shape[1]).float())
        return loss, {"accuracy": accuracy(logits, labels)}

    def _transfer(self, features: Tensor, targets: Tensor) -> Tensor:
        """Refit each domain's head, and return the transfer risk of the features."""
        settings = self.settings
        features, targets = self.stacked(F.pad(features, (0, 1), value=1)), self.stacked(targets)
        fixed = features.detach()
        for _ in range(settings.head_steps):
            self.heads -= settings.head_lr * slopes(self.heads, fixed, targets)

        heads = self.heads.clone().requires_grad_()
        logits = torch.einsum("pnf,qfk->qpnk", features, heads)
        risks = -(logits.log_softmax(3) * targets).sum(3).mean(2)  # of head q on domain p
        transfer = (self.alpha * risks).sum()
        (gradient,) = torch.autograd.grad(transfer, heads, retain_graph=True)
        response = inverse_curvature(self.heads, fixed, gradient)
        following = response * slopes(self.heads, features, targets)

        raised = self.alpha * (settings.eta * self.alpha * risks.detach()).exp()
        self.alpha = raised / raised.sum(1, keepdim=True)
        return (transfer - settings.weight * following.sum()) / self.domains
