"""The base class of the methods that draw their batches by group."""

from torch import Generator, Tensor

from figureground.methods._base import M, MinibatchMethod, TrainingData
from figureground.support.seeding import Streams, integers, uniform


class GroupMethod(MinibatchMethod[M]):
    """A method whose batches draw every group equally often, with replacement.

    A group is a domain or context or, with `by_class`, one class within it. Groups without any
    image are left out.
    """

    def __init__(
        self, settings: M, data: TrainingData, streams: Streams, by_class: bool = True
    ) -> None:
        super().__init__(settings, data, streams)
        assert data.groups is not None
        keys = data.groups * len(data.classes) + data.labels if by_class else data.groups
        _, groups, sizes = keys.unique(return_inverse=True, return_counts=True)
        #: The group (N,) of each image, and the size (G,) of each group.
        self.groups: Tensor = groups
        self.sizes: Tensor = sizes
        self.sorted = self.groups.argsort(stable=True)
        self.starts = self.sizes.cumsum(0) - self.sizes

    def rows(self, step: int) -> Tensor:
        rng = self.streams("rows", step)
        return self.draw(integers(rng, self.batch_size, below=len(self.sizes)), rng)

    def draw(self, groups: Tensor, rng: Generator) -> Tensor:
        """The row of one random image from each of `groups`."""
        places = (uniform(rng, len(groups)) * self.sizes[groups]).long()
        return self.sorted[self.starts[groups] + places]
