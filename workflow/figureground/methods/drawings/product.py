"""Our recipe for catalogue pictures: linear discriminant analysis on a frozen encoder.

A class's prototype is the mean of its picture, of composites of it, and of any real photos. What
varies among those is context, so the features are whitened by that covariance before they are
compared. It is solved in one step.
"""

from typing import Any, ClassVar, Literal, Self

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator
from torch import Tensor

from figureground.methods._base import Method, Metrics, TrainingData
from figureground.model.pooling import BINS
from figureground.specs.artwork import Request, without_none
from figureground.specs.settings import MethodSettings
from figureground.support.seeding import Streams


class Settings(MethodSettings):
    study: ClassVar[str | None] = "template"
    artwork: ClassVar[tuple[str, ...]] = ("product",)
    needs: ClassVar[tuple[str, ...]] = ("composites",)
    on_features: ClassVar[dict[str, Any]] = {"network": "cosine-head"}

    network: Literal["cosine-head"] = "cosine-head"
    size: int = Field(224, ge=28)
    #: Whether the catalogue pictures are used, and how many composites are made of each.
    pictures: bool = True
    composites: NonNegativeInt = 24
    #: The standard deviation of a composite's rotation, in degrees.
    rotation: NonNegativeFloat = 20
    #: In a study, how many real training photos of each class it also gets.
    photos: NonNegativeInt = 0
    #: The weight of a picture or photo. All the composites of a picture together weigh 1.
    real_weight: PositiveFloat = 0.5
    #: The weights of the attended patches and of the colours. The class token weighs 1.
    patch_weight: NonNegativeFloat = 1.5
    colour_weight: NonNegativeFloat = 1.5
    whiten: bool = True
    #: What is added to each variance, in multiples of their mean.
    shrinkage: PositiveFloat = 2
    #: The factor from a cosine to a logit, chosen to calibrate on Grocery's training photos.
    scale: PositiveFloat = 28

    @classmethod
    def for_learn(cls, request: Request) -> dict[str, Any]:
        composites = {"quick": 6, "standard": 24, "long": 72}[request.effort]
        return without_none(size=request.size, rotation=request.rotation) | {
            "composites": composites
        }

    @model_validator(mode="after")
    def _learns_from_something(self) -> Self:
        if not (self.pictures or self.photos):
            raise ValueError("without `pictures` it needs `photos`")
        return self


class Product(Method[Settings]):
    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        self.steps, self.classifier = 1, self.new_classifier()

    def _gains(self, width: int) -> Tensor:
        """The weight of each feature: the class token, then attended patches, then colours."""
        gains, tokens = torch.ones(width, device=self.streams.device), (width - BINS) // 2
        gains[tokens:] = self.settings.patch_weight
        gains[2 * tokens :] = self.settings.colour_weight
        return gains

    def _whitening(self, residuals: Tensor, weights: Tensor) -> Tensor:
        """The matrix that whitens the weighted covariance of `residuals`, after shrinkage."""
        covariance = (weights * residuals.T) @ residuals / weights.sum()
        identity = torch.eye(len(covariance), device=covariance.device)
        covariance += (self.settings.shrinkage * covariance.diagonal().mean() + 1e-6) * identity
        root = torch.linalg.cholesky_ex(covariance).L
        return torch.linalg.solve_triangular(root, identity, upper=False)

    @torch.no_grad()
    def step(self, step: int) -> Metrics:
        settings, data = self.settings, self.data
        assert data.synthetic is not None
        gains = self._gains(data.images.shape[1])
        features = gains * data.images.flatten(1)
        weights = torch.where(data.synthetic, 1 / max(settings.composites, 1), settings.real_weight)
        members = weights * F.one_hot(data.labels, len(data.classes)).T
        means = members @ features / members.sum(1, keepdim=True)
        matrix, centre = torch.eye(len(gains), device=gains.device), torch.zeros_like(gains)
        if settings.whiten:
            matrix, centre = self._whitening(features - means[data.labels], weights), means.mean(0)

        network: Any = self.classifier.network
        network[1].weight.copy_(matrix * gains)
        network[1].bias.copy_(-matrix @ centre)
        network[3].weight.copy_(settings.scale * F.normalize((means - centre) @ matrix.T, dim=1))
        return {"loss": F.cross_entropy(self.classifier(data.images.float()), data.labels)}
