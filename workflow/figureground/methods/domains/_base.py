"""The base class of the methods that need domain labels."""

import torch
from torch import Tensor

from figureground.errors import FiguregroundError
from figureground.methods._base import M, MinibatchMethod, TrainingData, cross_entropy
from figureground.methods._settings import DomainSettings
from figureground.support.seeding import Streams, integers, permutation


class DomainMethod(MinibatchMethod[M]):
    """A method that takes images from each training domain in every step."""

    def __init__(self, settings: M, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        assert data.groups is not None
        self.members = [(data.groups == group).nonzero()[:, 0] for group in data.groups.unique()]
        self.domains = len(self.members)
        equal = self.batch_size // self.domains
        if self.domains < 2 or equal < 2:
            raise FiguregroundError(
                f"batch_size: a step needs two images from each of two domains or more, but has "
                f"{self.batch_size} for {self.domains}. Raise it, or add a domain."
            )
        #: How many images a step takes from each domain.
        self.sizes = [equal] * self.domains
        if isinstance(settings, DomainSettings) and settings.batches == "proportional":
            shares = (len(own) / len(data.labels) for own in self.members)
            self.sizes = [max(round(self.batch_size * share), 2) for share in shares]

    def rows(self, step: int) -> Tensor:
        """The images of one step, domain after domain, drawn with replacement."""
        rng = self.streams("rows", step)
        drawn = zip(self.members, self.sizes, strict=True)
        return torch.cat([own[integers(rng, size, below=len(own))] for own, size in drawn])

    def by_domain(self, values: Tensor) -> tuple[Tensor, ...]:
        """Each domain's part of `values`, which are in the order of `rows`."""
        return values.split_with_sizes(self.sizes)

    def stacked(self, values: Tensor) -> Tensor:
        """The parts of `by_domain` as one tensor (D, n, ...), cut to the shortest."""
        return torch.stack([own[: min(self.sizes)] for own in self.by_domain(values)])

    def domain_batches(self, step: int) -> tuple[Tensor, Tensor]:
        """Images (D, n, C, H, W) in [0, 1] and labels (D, n), for D domains."""
        _, images, labels = self.batch(step)
        return self.stacked(images), self.stacked(labels)

    def risks(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Each domain's mean cross-entropy, for a batch in the order of `rows`."""
        return torch.stack([own.mean() for own in self.by_domain(cross_entropy(logits, labels))])

    def pairs(self, step: int) -> list[tuple[int, int]]:
        """Pairs of domains: each with the next one in a random cycle."""
        order = permutation(self.streams.on_host("pairs", step), self.domains).tolist()
        return list(zip(order, order[1:] + order[:1], strict=True))

    def annealed(self, step: int, start: float, weight: float) -> float:
        """A penalty's weight: 1 until the share `start` of the training, and then `weight`.

        Adam starts afresh at the jump, as its moments are of the earlier scale.
        """
        jump = round(start * self.steps)
        if step == jump:
            self.optimisers[0].state.clear()
        return weight if step >= jump else 1
