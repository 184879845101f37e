"""The settings of the recipes for coloured artwork. Imports no torch."""

from typing import ClassVar

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from figureground.methods._settings import Adam
from figureground.specs.settings import MethodSettings, Share
from figureground.synthesis.conditions import Conditions


class SignSettings(MethodSettings):
    study: ClassVar[str | None] = "template"
    artwork: ClassVar[tuple[str, ...]] = ("sign",)
    given: ClassVar[str] = "a prior: flat artwork, photographed outdoors"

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
