"""Stage 1 of IRMCon-IPW (Qi et al. 2022): an encoder of the context, from class labels alone.

Each class is an environment. Telling its images apart takes their context, and an IRM penalty asks
for the same similarity in every class. Embeddings are not normalised.

The authors' code has one dummy multiplier for each column of similarities, their paper a single
one. `penalty` offers both; the scales differ, so `lambda_irm` does not carry over.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, Literal, Self

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from figureground.methods._base import Method, Metrics, TrainingData, freeze_norm
from figureground.methods._settings import Adam, Augment
from figureground.model import networks
from figureground.model.precision import mixed
from figureground.specs.settings import MethodSettings, Share
from figureground.support.seeding import Streams, permutation, send, uniform
from figureground.synthesis.views import augment, crop_and_flip


class Settings(MethodSettings):
    study: ClassVar[str | None] = None
    on_features: ClassVar[dict[str, Any]] = {
        "steps": 200,
        "optimiser": {"lr": 0.05},
        "crop_area": 1,
        "rare": 20,
    }

    steps: PositiveInt = 400
    optimiser: Adam = Adam(lr=8e-3)
    dimensions: PositiveInt = 12
    temperature: PositiveFloat = 0.5
    lambda_irm: NonNegativeFloat = 1
    penalty: Literal["columns", "scalar"] = "columns"
    #: Environments are drawn from this many candidates, or from all images. A share `top_fill` of
    #: the candidates comes from the share `top` of the images that has the highest scores.
    candidates: PositiveInt | None = None
    top: Share = 0
    top_fill: Share = 0
    #: An environment holds at most `rare` images taken by score, and `common` drawn uniformly.
    rare: NonNegativeInt = 50
    common: NonNegativeInt = 3
    #: `chance` admits an image with probability `score / strictness`; `highest` ranks them.
    choice: Literal["chance", "highest"] = "chance"
    strictness: PositiveFloat = 1
    #: A class with fewer images than this is left out of the draw.
    fewest: PositiveInt = 1
    #: The size of one more environment, of all classes.
    mixed: NonNegativeInt = 0
    redraw_every: PositiveInt = 10
    #: The smallest share of an image that a view shows.
    crop_area: float = Field(0.3, gt=0, le=1)
    augment: Augment = "none"
    frozen_norm: bool = False
    #: The weight of a linear head's cross-entropy on the lowest-scored candidates, and the share
    #: of the training after which it counts five times as much.
    class_loss: NonNegativeFloat = 0
    class_images: PositiveInt = 256
    class_boost_at: Share = 0.75


@dataclass(frozen=True)
class Pairs:
    """The indices by which the contrastive loss is computed for all E environments at once.

    Environments differ in size, so they are padded to the V views of the largest. A batch holds the
    first view of every image, environment after environment, and then the second views.
    """

    views: Tensor  # (E, V): an environment's first views, its second ones, then padding
    others: Tensor  # (E, V, V - 1): for each of those, its partner and then the rest in order
    counts: Tensor  # (E, 1): how many of the views are not padding

    @classmethod
    def of(cls, sizes: Sequence[int], device: torch.device) -> Self:
        size = send(torch.tensor(sizes), device)[:, None]
        place = torch.arange(2 * max(sizes), device=device)
        views = size.cumsum(0) - size + place % size + torch.where(place < size, 0, sum(sizes))
        row, partner = place[:, None], ((place + size) % (2 * size))[..., None]
        negative = place[:-2]
        for skipped in (torch.minimum(row, partner), torch.maximum(row, partner)):
            negative = torch.where(negative < skipped, negative, negative + 1)
        return cls(views, torch.cat([partner, negative], 2), 2 * size)

    def similarities(self, embeddings: Tensor, temperature: float) -> Tensor:
        """The similarity (E, V, V - 1) of each view to its `others`."""
        views = embeddings.index_select(0, self.views.flatten()).unflatten(0, self.views.shape)
        return (views @ views.mT / temperature).gather(2, self.others)

    def contrast(self, similarity: Tensor) -> tuple[Tensor, Tensor]:
        """Each environment's InfoNCE loss (E,), and the slopes (E, V - 1) that IRM penalises.

        A slope is the loss's derivative in a multiplier on one column, at 1. It is 0 for padding.
        """
        place = torch.arange(similarity.shape[1], device=similarity.device)
        shares, is_padding = (place < self.counts) / self.counts, place[1:] >= self.counts
        log_p = similarity.masked_fill(is_padding[:, None], -torch.inf).log_softmax(2)
        slopes = (log_p.exp() - (place[:-1] == 0).float()) * similarity
        return -(shares * log_p[..., 0]).sum(1), (shares[..., None] * slopes).sum(1)


def _random_subset(rows: Tensor, most: int, rng: torch.Generator) -> Tensor:
    return rows[permutation(rng, len(rows))[:most]]


class ContextEncoder(Method[Settings]):
    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        self.steps = settings.steps
        shape = tuple(data.images.shape[1:])
        encoder = networks.build(settings.network, shape, settings.dimensions, pretrained=True)
        self.encoder = mixed(encoder, streams.device).to(streams.device)
        self.add_optimiser(self.encoder, settings.optimiser)
        if settings.frozen_norm:
            freeze_norm(self.encoder)
        if settings.class_loss:
            self.head = nn.Linear(settings.dimensions, len(data.classes)).to(streams.device)
            self.add_optimiser(self.head, settings.optimiser)
        self.has_batch_norm = any(
            isinstance(layer, nn.BatchNorm2d) and layer.training for layer in encoder.modules()
        )
        assert data.scores is not None
        # Environments are drawn on the host, as their sizes shape the step.
        self.scores, self.labels = data.scores.cpu(), data.labels.cpu()
        self.ranked = self.scores.argsort(descending=True, stable=True)
        self._drawn = lru_cache(1)(self._draw)

    def candidates(self, draw: int) -> Tensor:
        """The rows from which the environments of one draw are taken."""
        settings, count = self.settings, len(self.ranked)
        if settings.candidates is None:
            return torch.arange(count)
        rng = self.streams.on_host("candidates", draw)
        top, rest = self.ranked.tensor_split([round(settings.top * count)])
        top = _random_subset(top, round(settings.top_fill * settings.candidates), rng)
        return torch.cat([top, _random_subset(rest, settings.candidates - len(top), rng)])

    def environments(self, draw: int) -> list[Tensor]:
        """The rows of each class's environment."""
        settings, rng = self.settings, self.streams.on_host("environments", draw)
        rows = self.candidates(draw)
        labels = self.labels[rows]
        eligible = settings.strictness * uniform(rng, len(rows)) < self.scores[rows]
        environments = []
        for label in labels.unique():
            members = rows[labels == label]
            if settings.choice == "chance":
                rare = _random_subset(rows[eligible & (labels == label)], settings.rare, rng)
            else:
                order = self.scores[members].argsort(descending=True, stable=True)
                rare, members = members[order].tensor_split([settings.rare])
            environments.append(torch.cat([rare, _random_subset(members, settings.common, rng)]))
        environments = [members for members in environments if len(members) >= settings.fewest]
        if not environments:  # every score is near zero, so no class shows a second context
            return [_random_subset(rows, max(settings.rare, settings.fewest), rng)]
        if settings.mixed:
            environments.append(_random_subset(torch.cat(environments), settings.mixed, rng))
        return environments

    def _draw(self, draw: int) -> tuple[Tensor, list[int], Pairs]:
        environments, device = self.environments(draw), self.streams.device
        sizes = [len(rows) for rows in environments]
        return send(torch.cat(environments).repeat(2), device), sizes, Pairs.of(sizes, device)

    def _views(self, rows: Tensor, *name: object) -> Tensor:
        images = networks.to_unit(self.data.images.index_select(0, rows))
        views = crop_and_flip(images, self.settings.crop_area, self.streams(*name))
        return augment(views, self.settings.augment)

    def _embed(self, views: Tensor, sizes: list[int]) -> Tensor:
        """Embed `views`. As in the authors' code, batch norm sees one environment at a time.

        The first and the second views also pass apart.
        """
        if not self.has_batch_norm or min(sizes) < 2:
            return self.encoder(views)
        return torch.cat([self.encoder(part) for part in views.split(2 * sizes)])

    def _class_loss(self, step: int) -> Tensor:
        """A linear head's cross-entropy on the candidates with the most usual contexts.

        For those images the class label also names the context.
        """
        rows = self.candidates(step // self.settings.redraw_every)
        rows = rows[self.scores[rows].argsort(stable=True)[: self.settings.class_images]]
        rows = send(rows, self.streams.device)
        logits = self.head(self.encoder(self._views(rows, "class views", step)))
        return F.cross_entropy(logits, self.data.labels[rows])

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        settings = self.settings
        rows, sizes, pairs = self._drawn(step // settings.redraw_every)
        embeddings = self._embed(self._views(rows, "views", step), sizes)
        losses, slopes = pairs.contrast(pairs.similarities(embeddings, settings.temperature))
        by_column = settings.penalty == "columns"
        penalties = slopes.abs() / (pairs.counts - 1) if by_column else slopes
        info_nce, penalty = losses.mean(), penalties.sum(1).abs().mean()
        total = info_nce + settings.lambda_irm * penalty
        if settings.class_loss:
            boost = 5 if step >= settings.class_boost_at * self.steps else 1
            total = total + boost * settings.class_loss * self._class_loss(step)
        return total, {"info_nce": info_nce, "penalty": penalty}

    def embeddings(self) -> Tensor:
        """The embeddings (N, d) of the unaugmented training images."""
        return networks.apply(self.encoder, self.data.images)
