"""The settings of the renderers. The planner reads them, so this module imports no torch."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from figureground.specs.settings import Section, Share


def _ordered(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError("expected the lower end first")
    return ends


Range = Annotated[tuple[NonNegativeFloat, NonNegativeFloat], AfterValidator(_ordered)]
PositiveRange = Annotated[tuple[PositiveFloat, PositiveFloat], AfterValidator(_ordered)]


class Augmentation(Section):
    """The poses and blur of the paper's renderer at full strength, in torchvision's terms.

    The defaults are the paper's for digits.
    """

    rotation: NonNegativeFloat = 15
    shift: Share = 0.15
    scale: PositiveRange = (0.75, 1.05)
    shear: float = Field(40, ge=0, lt=90)
    perspective: float = Field(0.5, ge=0, lt=1)
    #: The widest box blur. Widths are odd.
    blur: PositiveInt = 5
    #: How likely that width is, relative to each narrower one.
    widest_odds: Share = 0.25
    #: Pixels above it become full ink.
    threshold: Share = 0.2


class Jitter(Section):
    """Colour changes at full strength. The defaults are the paper's for signs."""

    #: How far the factors of brightness, contrast and saturation stray from 1.
    factor: Share = 0.8
    hue: float = Field(0.05, ge=0, le=0.5)
    exposure: PositiveRange = (0.68, 1.48)


class Handwriting(Section):
    """How unsteadily the pen of the recipe `stroke` writes.

    Values are standard deviations, unless said otherwise. Distances are shares of the glyph's
    extent.
    """

    #: The turn and the lean of the glyph, in degrees.
    rotation: NonNegativeFloat = 9
    slant: float = Field(16, ge=0, lt=90)
    #: The change in the logarithm of the width, and in that of the scale from side to side.
    stretch: NonNegativeFloat = 0.2
    perspective: NonNegativeFloat = 0.15
    #: The greatest local change of scale between the upper and lower, or left and right, parts.
    proportions: Share = 0.9
    #: Smooth displacements that keep strokes joined, of long and of short wavelength.
    elastic: NonNegativeFloat = 0.05
    tremor: NonNegativeFloat = 0.02
    #: How far a stroke's ends and middle stray, for each unit of its length.
    miss: NonNegativeFloat = 0.07
    bow: NonNegativeFloat = 0.03
    #: The sigma of a log-normal factor on `miss` and `bow`, so that a few strokes stray far.
    wildness: NonNegativeFloat = 0.6
    #: The largest share of a stroke that is left off at each end.
    cut: float = Field(0.08, ge=0, lt=0.5)
    #: How far a free end may run on. Skeletons stop short, and hands overshoot.
    tails: NonNegativeFloat = 0.5
    #: The probability that the pen takes a sharp corner with a loop.
    loops: Share = 0.3
    #: The range of the pen's width, as a share of the image's.
    width: PositiveRange = (0.04, 0.18)
    #: The error in the frame's scale and lean, as centring a real image is never exact.
    misfit: float = Field(0.07, ge=0, le=0.2)
    #: Glyphs with more line than this, on average, get a finer pen and a steadier hand.
    plain_length: PositiveFloat = 2.3

    def suited_to(self, length: float) -> Self:
        """The hand for a set of glyphs with this mean length of line.

        It is one hand for the whole set, as a pen that differed by class would give the class away.
        """
        fine = min(1, self.plain_length / length)
        steadier = {name: fine**2 * getattr(self, name) for name in ("miss", "tails")}
        width = self.width[0], max(self.width[0], fine * self.width[1])
        return self.model_copy(update={**steadier, "width": width})


class Conditions(Section):
    """How the recipe `sign` prints artwork, sets it in a scene and photographs it.

    Lengths are shares of the artwork's side. A value of 0 turns its effect off.
    """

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
    #: At full `fade`, the share of the prints of one-ink artwork that are in other inks.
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
        """A copy in which the named effects are multiplied by the given factors."""
        return self.model_copy(update={k: share * getattr(self, k) for k, share in shares.items()})

    def milder(self, share: float) -> Self:
        """A copy with every effect multiplied by `share`.

        Training overdoes them all, so milder conditions are nearer to everyday photographs.
        """
        return self.scaled(**dict.fromkeys(type(self).model_fields, share))
