"""How likely an image is to show any of a model's classes.

A softmax shares all its probability among the classes, so it is sure of things that it has never
seen. This estimate scales those probabilities down, and never changes which class is the likeliest.
"""

from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

#: The factor on a cosine, which brings it to the range of a logit.
COSINE_SCALE = 10


def read(network: nn.Module, inputs: Tensor) -> tuple[Tensor, Tensor]:
    """A network's logits, and its features (N, V, F) for each of its V views of an image.

    A network of an unknown layout has only its logits as features.
    """
    if (own := getattr(network, "with_features", None)) is not None:
        return own(inputs)
    if isinstance(network, nn.Sequential):
        features = network[:-1](inputs)
        return network[-1](features), features.flatten(1)[:, None]
    logits = network(inputs)
    return logits, logits[:, None]


def evidence(logits: Tensor, features: Tensor, means: Tensor) -> Tensor:
    """(N, 3): the nearness of the nearest class's mean, the highest logit, and its lead."""
    cosines = F.normalize(features.float(), dim=2) @ means.T
    first, second = logits.float().topk(2).values.unbind(1)
    return torch.stack([COSINE_SCALE * cosines.amax((1, 2)), first, first - second], 1)


class Familiarity(nn.Module):
    """A logistic regression from `evidence` to the log-odds that an image is of some class."""

    #: (classes, F): the direction of each class's mean features, of about length 1.
    means: Tensor
    #: (4,): the weight of each kind of evidence, and then the intercept.
    weights: Tensor

    def __init__(self, means: Tensor, weights: Tensor) -> None:
        super().__init__()
        self.register_buffer("means", means)
        self.register_buffer("weights", weights)

    @classmethod
    def of(cls, saved: dict[str, Tensor]) -> Self:
        return cls(saved["means"], saved["weights"])

    def forward(self, logits: Tensor, features: Tensor) -> Tensor:
        return log_odds(evidence(logits, features, self.means), self.weights)


def log_odds(found: Tensor, weights: Tensor) -> Tensor:
    """(N, 1), from the `evidence` of N images."""
    return found @ weights[:-1, None] + weights[-1]
