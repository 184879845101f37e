"""IRMCon's contrastive loss and penalty, for all environments at once.

Environments differ in size, so they are padded to the largest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from figureground.support.seeding import send


@dataclass(frozen=True)
class Pairs:
    """Which views are compared, in E environments of up to V views.

    The views are every environment's first ones in turn, and then their second ones.
    """

    views: Tensor  # (E, V): an environment's first views, its second ones, then padding
    others: Tensor  # (E, V, V - 1): for each of those, its partner and then the rest in order
    counts: Tensor  # (E, 1): how many views are no padding

    @classmethod
    def of(cls, sizes: Sequence[int], device: torch.device) -> Self:
        size = send(torch.tensor(sizes), device)[:, None]
        place = torch.arange(2 * max(sizes), device=device)
        views = size.cumsum(0) - size + place % size + (place >= size) * sum(sizes)
        row, partner = place[:, None], ((place + size) % (2 * size))[..., None]
        negative = place[:-2] + (place[:-2] >= torch.minimum(row, partner))
        negative = negative + (negative >= torch.maximum(row, partner))
        return cls(views, torch.cat([partner, negative], 2), 2 * size)

    def similarities(self, embeddings: Tensor, temperature: float) -> Tensor:
        """(E, V, V - 1), from the embeddings of all views."""
        views = embeddings.index_select(0, self.views.flatten()).unflatten(0, self.views.shape)
        return (views @ views.mT / temperature).gather(2, self.others)

    def contrast(self, similarity: Tensor) -> tuple[Tensor, Tensor]:
        """InfoNCE (E,), and its differentiable gradient in a multiplier of each column, at 1.

        That is (E, V - 1), and 0 for padding.
        """
        place = torch.arange(similarity.shape[1], device=similarity.device)
        shares, is_padding = (place < self.counts) / self.counts, place[1:] >= self.counts
        log_p = similarity.masked_fill(is_padding[:, None], -torch.inf).log_softmax(2)
        slopes = (log_p.exp() - (place[:-1] == 0).float()) * similarity
        return -(shares * log_p[..., 0]).sum(1), (shares[..., None] * slopes).sum(1)
