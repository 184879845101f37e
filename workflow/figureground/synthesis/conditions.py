"""The ranges within which coloured artwork is set in scenes and photographed. Imports no torch."""

from typing import Self

from pydantic import Field, NonNegativeFloat

from figureground.specs.settings import Section, Share


class Conditions(Section):
    """Lengths are shares of the artwork's side. A value of 0 turns its effect off."""

    #: Standard deviations of the pose, in degrees and as a foreshortening.
    rotation: NonNegativeFloat = 5
    perspective: float = Field(0.06, ge=0, le=0.2)
    #: The share of prints whose lines are bolder or lighter than drawn.
    weight: Share = 0.7
    #: How far the middle of a print is resized, moved and bent within its outline.
    redraw: float = Field(1, ge=0, le=3)
    #: The widest pale rim.
    rim: Share = 0.05
    #: How far inks fade and stray from their colours.
    fade: Share = 1
    #: At full `fade`, the share of a one-ink mark's prints that are in other inks.
    inks: Share = 0.7
    #: The share of prints with stickers, dirt or something in front.
    damage: Share = 0.5
    #: How uneven the light is: gradients, shadows and glare.
    light: float = Field(1, ge=0, le=3)
    #: The share of photographs so bright that they clip.
    overexposed: Share = 0.2
    #: How dark the others get.
    dusk: Share = 1
    #: How far lens blur, motion and a coarse sensor go.
    blur: float = Field(1, ge=0, le=3)
    noise: float = Field(1, ge=0, le=5)
    #: About what share of photographs have the colour fringes of a plain sensor.
    mosaic: Share = 0.33

    def scaled(self, **shares: float) -> Self:
        """With these shares of some effects."""
        return self.model_copy(update={k: share * getattr(self, k) for k, share in shares.items()})

    def milder(self, share: float) -> Self:
        """Training overdoes every effect. These are nearer to everyday photographs."""
        return self.scaled(**dict.fromkeys(type(self).model_fields, share))
