"""Our recipe for catalogue pictures and logos: linear discriminant analysis on a frozen encoder.

A class's prototype is the mean of its picture, of composites of it, and of any real photos. What
varies among those is context, so the features are whitened by that covariance before they are
compared. An encoder that embeds text is also given the names that fit their pictures. It is solved
in one step.
"""

from typing import Any, ClassVar, Literal, Self

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator
from torch import Tensor

from figureground.methods._base import Method, Metrics, TrainingData
from figureground.model.familiarity import Familiarity
from figureground.model.pooling import BINS
from figureground.specs.artwork import Request, without_none
from figureground.specs.settings import MethodSettings
from figureground.support.seeding import Streams

#: A name is used if its cosine with its own class is this far above that of every control name.
TELLING = 0.02
#: An image's nearness to a class is its cosine with the prototype, plus these weights times those
#: with the caption and with the colours.
NEAR_CAPTION, NEAR_COLOURS = 4, 0.2
#: The familiarity is a weighted sum of two scores of an image: its highest nearness to any class,
#: and its highest whitened cosine with any prototype. These are their weights.
NEARNESS, WHITENED = 2, 12


class Settings(MethodSettings):
    """The defaults were chosen with SigLIP 2, on development photos of groceries and of logos."""

    revision: ClassVar[int] = 3
    study: ClassVar[str | None] = "template"
    artwork: ClassVar[tuple[str, ...]] = ("product", "logo")
    needs: ClassVar[tuple[str, ...]] = ("composites",)
    on_features: ClassVar[dict[str, Any]] = {"network": "captioned-head"}
    #: These were chosen with DINOv2.
    without_text: ClassVar[dict[str, Any]] = {
        "names": "none",
        "familiarity": False,
        "composites": 24,
        "patch_weight": 1.5,
        "colour_weight": 1.5,
        "real_weight": 0.5,
        "shrinkage": 2,
    }

    #: A logo varies more than a product does, and a crop of one needs fewer pixels.
    for_logos: ClassVar[dict[str, Any]] = {"unfamiliar_below": 19.2}
    for_logos_in_scenes: ClassVar[dict[str, Any]] = {"size": 144, "unfamiliar_below": 20.2}

    network: Literal["captioned-head"] = "captioned-head"
    size: int = Field(224, ge=28)
    #: Whether the catalogue pictures are used, and how many composites are made of each.
    pictures: bool = True
    composites: NonNegativeInt = 3
    #: The standard deviation of a composite's rotation, in degrees.
    rotation: NonNegativeFloat = 20
    #: In a study, how many real training photos of each class it also gets.
    photos: NonNegativeInt = 0
    #: The weight of a picture or photo. All the composites of a picture together weigh 1.
    real_weight: PositiveFloat = 1.5
    #: The weights of the attended patches and of the colours. The embedding weighs 1.
    patch_weight: NonNegativeFloat = 0
    colour_weight: NonNegativeFloat = 0.5
    #: Whether the classes' names are read. `codes` reads product codes instead, for comparison.
    names: Literal["own", "codes", "none"] = "own"
    #: The weight of the cosine with a name, beside the whitened cosine with a prototype.
    name_weight: NonNegativeFloat = 3
    #: Whether the confidence is lowered for an image that is far from every class.
    familiarity: bool = True
    #: The score of nearness at which an image is as likely to show some class as none.
    unfamiliar_below: float = 21.2
    whiten: bool = True
    #: What is added to each variance, in multiples of their mean.
    shrinkage: PositiveFloat = 4
    #: The factor from a cosine to a logit, chosen to calibrate on Grocery's training photos.
    scale: PositiveFloat = 28

    @classmethod
    def for_learn(cls, request: Request) -> dict[str, Any]:
        counts = (1, 3, 12) if request.reads_text else (6, 24, 72)
        composites = dict(zip(("quick", "standard", "long"), counts, strict=True))[request.effort]
        return without_none(size=request.size, rotation=request.rotation, composites=composites)

    @model_validator(mode="after")
    def _learns_from_something(self) -> Self:
        if not (self.pictures or self.photos):
            raise ValueError("without `pictures` it needs `photos`")
        return self


class Product(Method[Settings]):
    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams)
        self.steps, self.classifier = 1, self.new_classifier()
        #: The embedding's width. Any attended patches follow it, as wide, and then the colours.
        self.width = (data.images.shape[1] - BINS) // (2 if settings.patch_weight else 1)
        if settings.familiarity:  # `step` fills it in, and so may a checkpoint
            means = torch.zeros(len(data.classes), data.images.shape[1])
            self.classifier.familiarity = Familiarity(means, torch.zeros(4))

    def _gains(self, count: int) -> Tensor:
        """The weight of each feature."""
        gains = torch.ones(count, device=self.streams.device)
        gains[self.width :] = self.settings.patch_weight
        gains[-BINS:] = self.settings.colour_weight
        return gains

    def _captions(self, prototypes: Tensor) -> tuple[Tensor, Tensor]:
        """Each class's caption, and 1 where that tells something of its prototype, or else 0."""
        if self.data.captions is None:
            return torch.zeros_like(prototypes), torch.zeros_like(prototypes[:, 0])
        own, controls = self.data.captions.tensor_split([len(prototypes)])
        leads = (prototypes * own).sum(1) - (prototypes @ controls.T).amax(1)
        return own, (leads > TELLING).float()

    def _familiarity(self, means: Tensor, captions: Tensor, named: Tensor) -> Familiarity:
        """Its weights are fixed, as composites are much nearer to their class than photos are."""
        prototypes, colours = (
            F.normalize(part, dim=1) for part in (means[:, : self.width], means[:, -BINS:])
        )
        # Only what a caption adds to its prototype counts, as names differ in how well they fit.
        added = captions - (captions * prototypes).sum(1, keepdim=True) * prototypes
        directions = torch.zeros_like(means)
        directions[:, : self.width] = prototypes + NEAR_CAPTION * named[:, None] * added
        directions[:, -BINS:] = NEAR_COLOURS * colours
        parts = 3 if self.settings.patch_weight else 2  # of the features, each of length 1
        weights = [NEARNESS, WHITENED / self.settings.scale, 0, -self.settings.unfamiliar_below]
        return Familiarity(parts**0.5 * directions, means.new_tensor(weights))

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

        head: Any = self.classifier.network
        layers = head.pictures
        layers[1].weight.copy_(matrix * gains)
        layers[1].bias.copy_(-matrix @ centre)
        layers[3].weight.copy_(settings.scale * F.normalize((means - centre) @ matrix.T, dim=1))
        prototypes = F.normalize(means[:, : self.width], dim=1)
        captions, named = self._captions(prototypes)
        head.named.copy_(named)
        head.captions.weight[:, : self.width] = settings.scale * settings.name_weight * captions
        if settings.familiarity:
            plain = members @ data.images.flatten(1).float()
            self.classifier.familiarity = self._familiarity(plain, captions, named)
        metrics = {"loss": F.cross_entropy(self.classifier(data.images.float()), data.labels)}
        return metrics | {"named": named.sum()}
