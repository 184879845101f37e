"""Losses and state for methods that train a deliberately biased model beside the classifier."""

import torch
from torch import Tensor, nn

from figureground.methods._base import M, MinibatchMethod, TrainingData
from figureground.support.seeding import Streams


def gce(losses: Tensor, q: float) -> Tensor:
    """Generalised cross-entropy of each sample, from its plain cross-entropy.

    That is `q * p^q * CE`, with no gradient through `p^q`. It favours the samples that are already
    easy, so a model trained on it takes the shortcut.
    """
    return q * (-q * losses.detach()).exp() * losses


def relative_difficulty(biased: Tensor, main: Tensor) -> Tensor:
    """LfF's weight of each sample, from its losses under the biased and the main model.

    It is near 1 where only the first is high, and near 0 where only the second is.
    """
    return (biased / (biased + main + 1e-8)).detach()


class Reweighting(MinibatchMethod[M]):
    """A method that weights each sample's loss, and keeps those weights for the analyses."""

    #: (2, N): the sum of each sample's weights so far, and their number.
    tally: Tensor

    def __init__(self, settings: M, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        self.register_buffer("tally", torch.zeros(2, len(data.labels)))

    def context_reader(self) -> nn.Module:
        """The network from images to logits that is meant to take the shortcut."""
        raise NotImplementedError

    def record(self, rows: Tensor, weights: Tensor) -> Tensor:
        """Add the `weights` of the samples `rows` to the tally, and return them."""
        self.tally[:, rows] += torch.stack([weights, torch.ones_like(weights)])
        return weights

    def mean_weights(self) -> Tensor:
        """Each sample's mean weight (N,) over the whole training.

        The last weights alone would say little, as both losses are near 0 by then.
        """
        return self.tally[0] / self.tally[1].clamp_min(1)


class RunningLosses(nn.Module):
    """Each sample's moving cross-entropy under a biased model and the classifier (Nam et al.)."""

    losses: Tensor  # (2, N)

    def __init__(self, data: TrainingData, memory: float) -> None:
        super().__init__()
        self.labels, self.classes, self.memory = data.labels, len(data.classes), memory
        self.register_buffer("losses", torch.zeros(2, len(data.labels)))

    def update(self, rows: Tensor, biased: Tensor, main: Tensor, is_first: bool) -> None:
        memory = 0 if is_first else self.memory
        latest = torch.stack([biased, main]).detach()
        self.losses[:, rows] = memory * self.losses[:, rows] + (1 - memory) * latest

    def difficulty(self, rows: Tensor) -> Tensor:
        """The `relative_difficulty`, after dividing each loss by the largest in its class."""
        largest = self.losses.new_zeros(2, self.classes)
        largest.scatter_reduce_(1, self.labels.expand(2, -1), self.losses, "amax")
        biased, main = self.losses[:, rows] / largest[:, self.labels[rows]].clamp_min(1e-30)
        return relative_difficulty(biased, main)
