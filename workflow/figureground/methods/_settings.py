"""Settings that several methods share. The planner reads them, so this module imports no torch."""

import math
from typing import Any, ClassVar, Literal, get_args

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
)

from figureground.specs.artwork import Request, without_none
from figureground.specs.settings import MethodSettings, Section, Share
from figureground.synthesis.settings import Conditions

#: `jitter` is DomainBed's colour jitter and greyscale; `turns` are multiples of a right angle.
#: `randaugment` is torchvision's, and `uda-randaugment` that of `synthesis.randaugment`.
Augment = Literal["none", "jitter", "randaugment", "uda-randaugment", "turns"]
#: Whether a batch takes as many images from each domain, or more from a larger one.
Batches = Literal["equal", "proportional"]
#: The operators of `synthesis.contexts.swaps`.
Operator = Literal["background", "surround", "colour", "spectrum", "grain"]
OPERATORS: tuple[Operator, ...] = get_args(Operator)


class Adam(Section):
    """The optimiser, Adam by default, and the schedule of its learning rate."""

    name: Literal["adam", "sgd"] = "adam"
    lr: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0
    #: The rate is multiplied by `decay` at each of these shares of the training.
    decay_at: tuple[Share, ...] = ()
    decay: Share = 0.2
    #: Whether the rate also falls to zero along half a cosine.
    cosine: bool = False
    #: The share of the training over which the rate first rises from zero.
    warm_up: Share = 0
    #: Adam's first beta, or SGD's momentum.
    momentum: float = Field(0.9, ge=0, lt=1)

    @model_serializer(mode="wrap")
    def _without_default_name(self, serialise: SerializerFunctionWrapHandler) -> Any:
        """Stored records name no optimiser where it is Adam, and are compared with this."""
        values = serialise(self)
        if self.name == "adam":
            values.pop("name", None)
        return values

    def rate(self, progress: float) -> float:
        """The learning rate after the share `progress` of the training."""
        rate = self.lr * self.decay ** sum(progress >= share for share in self.decay_at)
        rate *= progress / self.warm_up if progress < self.warm_up else 1
        return rate * (1 + math.cos(math.pi * progress)) / 2 if self.cosine else rate


class MinibatchSettings(MethodSettings):
    """The settings of every method that trains on real images."""

    epochs: PositiveFloat = 50
    #: A small training set gets more epochs, until there are this many steps.
    fewest_steps: NonNegativeInt = 0
    #: None takes the whole training set in every step.
    batch_size: PositiveInt | None = 256
    optimiser: Adam = Adam()
    #: The smallest share of an image that a random crop shows, and whether to mirror half of them.
    crop_area: float = Field(1, gt=0, le=1)
    flip: bool = False
    augment: Augment = "none"
    #: Whether batch norm keeps the statistics that it starts with.
    frozen_norm: bool = False


class DomainSettings(MinibatchSettings):
    labels: ClassVar[tuple[str, ...]] = ("domains",)

    batches: Batches = "equal"


class SignSettings(MethodSettings):
    study: ClassVar[str | None] = "template"
    artwork: ClassVar[tuple[str, ...]] = ("sign",)
    given: ClassVar[str] = "a prior: flat artwork, photographed outdoors"
    rates: ClassVar[tuple[str, ...]] = ("optimiser.lr", "muon_lr")

    network: str = "sign-spotter"
    #: The side of the classifier's input. The reader's view has about five eighths of it.
    size: int = Field(64, ge=32)
    updates: PositiveInt = 2400
    batch_size: int = Field(64, ge=8, multiple_of=4)
    #: Weight decay is decoupled here, as in AdamW.
    optimiser: Adam = Adam(lr=1e-3, weight_decay=0.05, cosine=True)
    #: The rate at which Muon trains the convolutions. With 0, `optimiser` trains them too.
    muon_lr: NonNegativeFloat = 0.04
    label_smoothing: Share = 0.1
    conditions: Conditions = Conditions()
    #: The share of backdrops that are scenes of the last update.
    reuse: Share = 0.25
    #: The share of images given to drawings in proportion to how often they are misread.
    focus: Share = 0.5
    #: How many more images of an update show decoys, which teach the answer "none of these".
    decoys: int = Field(0, ge=0, multiple_of=4)
    #: How many different decoys are made, and at most three an update.
    decoy_drawings: PositiveInt = 1000
    #: The weight of a loss for redrawing the clean artwork from the reader's features.
    reconstruction: NonNegativeFloat = 0
    #: The finder's images of an update, as a share of `batch_size`.
    finding: float = Field(0.5, ge=0.25, le=1)
    pgd_steps: NonNegativeInt = 0
    pgd_step_size: PositiveFloat = 0.002

    @field_validator("optimiser")
    @classmethod
    def _only_adam(cls, optimiser: Adam) -> Adam:
        if optimiser.name != "adam":
            raise ValueError("this method trains by AdamW and Muon, so leave out the name")
        return optimiser

    @classmethod
    def for_learn(cls, request: Request) -> dict[str, Any]:
        conditions = without_none(rotation=request.rotation, blur=request.blur, fade=request.colour)
        return without_none(size=request.size) | {"conditions": conditions}
