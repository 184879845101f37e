"""The kinds of picture that a model can be learned from, and what `learn` does with each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

Kind = Literal["sign", "stroke", "product", "logo"]

#: The real photos that it takes to calibrate a model.
FEWEST_PHOTOS = 30
#: The number of classes for which a method's default number of updates is meant.
USUAL_CLASSES = 45
#: The pretrained detector that proposes boxes of logos and products, and its commit.
PROPOSER = "google/owlvit-base-patch32", "cbc355fb364588351c5d51c7f74465e8e7ec6f72"
#: For each effort, the lowest and highest factor on those updates for other numbers of classes.
SCALES = {"quick": (0.75, 8), "standard": (0.6, 8), "long": (0.75, 8)}


@dataclass(frozen=True)
class Artwork:
    name: Kind
    #: What messages call a user's files of this kind.
    files: str
    #: The method that `learn` trains, and any other that it trains to search whole photos.
    method: str
    detector: str | None
    #: The options of `learn` that apply to this kind and not to every kind.
    options: tuple[str, ...]
    #: How a real photo is cropped, and its side as a multiple of the network's input.
    crop: str
    enlarged: int
    #: The analyses that a study can ask for.
    analyses: tuple[str, ...]
    #: If the method reads the features of a frozen encoder, the one that `learn` takes by default.
    backbone: str | None = None
    #: For such a method, the kinds of thing that `PROPOSER` looks for in whole photos.
    sought: tuple[str, ...] = ()


SIGN = Artwork(
    name="sign",
    files="drawings",
    method="sign",
    detector="sign-detector",
    options=("scenes", "blur", "colour", "backgrounds"),
    crop="whole",
    enlarged=1,
    analyses=("theory", "attack", "saliency", "rejection", "scenes"),
)
STROKE = Artwork(
    name="stroke",
    files="drawings",
    method="stroke",
    detector=None,
    options=(),
    crop="ink",
    enlarged=2,
    analyses=("theory", "rejection"),
)
PRODUCT = Artwork(
    name="product",
    files="pictures",
    method="product",
    detector=None,
    options=("backbone", "train_on_photos", "backgrounds", "scenes"),
    crop="whole",
    enlarged=1,
    analyses=("rejection", "scenes"),
    backbone="google/siglip2-base-patch16-224",
    sought=(
        *("product", "packaged goods", "box", "carton", "bottle", "can", "jar", "tube", "packet"),
        *("fruit", "vegetable", "food", "book", "toy", "tool", "machine part", "container"),
        *("shoe", "garment", "bag", "hat", "watch", "piece of jewellery", "piece of furniture"),
        *("lamp", "appliance", "electronic device", "kitchen utensil", "cup", "sports equipment"),
    ),
)
LOGO = replace(PRODUCT, name="logo", files="drawings", sought=("logo",))
ARTWORK = {each.name: each for each in (SIGN, STROKE, PRODUCT, LOGO)}


@dataclass(frozen=True)
class Request:
    """What a user asked of `learn`. A method's `Settings.for_learn` turns it into settings."""

    effort: str
    classes: int
    #: Whether the model should answer "none of these".
    rejects: bool
    #: The options of `learn` with these names, or None where the user gave none.
    size: int | None
    rotation: float | None
    blur: float | None
    colour: float | None
    #: For products and logos: whether their encoder also embeds text.
    reads_text: bool = True

    def updates(self, by_effort: Mapping[str, int]) -> int:
        """Scale the updates that suit `USUAL_CLASSES` to this number of classes."""
        least, most = SCALES[self.effort]
        return round(by_effort[self.effort] * min(max(self.classes / USUAL_CLASSES, least), most))


def pooling_for(patch_weight: float) -> str:
    """The pooling of an encoder's output for products and logos. Patches are kept only if used."""
    return "product" if patch_weight else "embedding"


def without_none(**values: Any) -> dict[str, Any]:
    """The keyword arguments that are not None."""
    return {key: value for key, value in values.items() if value is not None}
