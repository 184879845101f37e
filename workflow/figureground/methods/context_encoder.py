"""Stage 1 of IRMCon-IPW (Qi et al. 2022): an encoder of the context, from class labels alone.

Each class is an environment. Telling its images apart takes their context, and an IRM penalty
asks for the same similarity in every class. Embeddings are not normalised.

The authors' code has one dummy multiplier for each column of similarities, their paper a single
one. `penalty` offers both; the scales differ, so `lambda_irm` does not carry over.
"""

from functools import lru_cache
from typing import ClassVar, Literal

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from figureground import networks
from figureground.methods._base import Method, Metrics, TrainingData
from figureground.methods._settings import Adam
from figureground.settings import MethodSettings
from figureground.streams import Streams, permutation, uniform
from figureground.synthesis.views import crop_and_flip


class Settings(MethodSettings):
    study: ClassVar[str | None] = None

    steps: PositiveInt = 400
    optimiser: Adam = Adam(lr=8e-3)
    dimensions: PositiveInt = 12
    temperature: PositiveFloat = 0.5
    lambda_irm: NonNegativeFloat = 1
    penalty: Literal["columns", "scalar"] = "columns"
    #: An environment holds at most `rare` images drawn by score, and `common` drawn uniformly.
    rare: NonNegativeInt = 50
    common: PositiveInt = 3
    redraw_every: PositiveInt = 10
    #: The smallest share of an image that a view shows.
    crop_area: float = Field(0.3, gt=0, le=1)


def similarities(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """(2m, 2m - 1) from two views (m, d): the other view, then the negatives in index order."""
    views = torch.cat([first, second])
    row = torch.arange(len(views), device=views.device)[:, None]
    partner = (row + len(first)) % len(views)
    negative = torch.arange(len(views) - 2, device=views.device)
    negative = negative + (negative >= torch.minimum(row, partner))
    negative = negative + (negative >= torch.maximum(row, partner))
    return (views @ views.T / temperature).gather(1, torch.cat([partner, negative], 1))


def contrast(similarity: Tensor) -> tuple[Tensor, Tensor]:
    """InfoNCE, and its differentiable gradient in a multiplier of each column, at 1."""
    log_p = similarity.log_softmax(1)
    positive = torch.arange(similarity.shape[1], device=similarity.device) == 0
    return -log_p[:, 0].mean(), ((log_p.exp() - positive.float()) * similarity).mean(0)


class ContextEncoder(Method[Settings]):
    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        self.steps = settings.steps
        shape = tuple(data.images.shape[1:])
        self.encoder = networks.build(settings.network, shape, settings.dimensions, pretrained=True)
        self.add_optimiser(self.encoder.to(streams.device), settings.optimiser)
        self.environments = lru_cache(1)(self._draw_environments)

    def _draw_environments(self, draw: int) -> list[Tensor]:
        """The rows of each class's environment."""
        assert self.data.scores is not None
        rng = self.streams("environments", draw)
        count = len(self.data.labels)
        eligible = uniform(rng, count) < self.data.scores
        environments = []
        for label in self.data.labels.unique():
            members = (self.data.labels == label).nonzero()[:, 0]
            rare = members[eligible[members]]
            rare = rare[permutation(rng, len(rare))[: self.settings.rare]]
            common = members[permutation(rng, len(members))[: self.settings.common]]
            environments.append(torch.cat([rare, common]))
        return environments

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        settings = self.settings
        environments = self.environments(step // settings.redraw_every)
        images = networks.to_unit(self.data.images[torch.cat(environments).repeat(2)])
        views = crop_and_flip(images, settings.crop_area, self.streams("views", step))
        sizes = [len(rows) for rows in environments]
        first, second = (half.split(sizes) for half in self.encoder(views).chunk(2))

        losses, penalties = [], []
        for one, other in zip(first, second, strict=True):
            loss, slopes = contrast(similarities(one, other, settings.temperature))
            losses.append(loss)
            by_column = settings.penalty == "columns"
            penalties.append(slopes.abs().mean() if by_column else slopes.sum().abs())
        info_nce, penalty = torch.stack(losses).mean(), torch.stack(penalties).mean()
        return info_nce + settings.lambda_irm * penalty, {"info_nce": info_nce, "penalty": penalty}

    def embeddings(self) -> Tensor:
        """(N, d), of the unaugmented training images."""
        return networks.apply(self.encoder, self.data.images)
