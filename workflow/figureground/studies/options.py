"""The keys of a study under `own` in the config. The commands' options have the same names."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeFloat, PositiveInt

from figureground.specs import backbones
from figureground.specs.artwork import Kind
from figureground.specs.config import Names, Seed, as_names
from figureground.specs.settings import Section, Share
from figureground.specs.validation import require, validate
from figureground.support import registry

#: The value of `backbone` that means training from scratch.
NONE = "none"

Place = Annotated[Path, AfterValidator(lambda path: path.expanduser())]


def _characters(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    from figureground.data.layouts import drawings  # every command would wait for its libraries

    return drawings.character_classes(value)


def _several(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


class OwnStudy(Section):
    command: Literal["learn", "audit", "debias"]
    #: Where the model and the report go; by default, the study's name in the results folder.
    output: Place | None = None
    effort: Literal["quick", "standard", "long"] = "standard"
    seed: Seed = 0
    #: The side of the network's input.
    size: int | None = Field(None, ge=16, le=512)


class Training(OwnStudy):
    #: Stop after the preview.
    preview: bool = False
    #: Give the model a threshold for "none of these".
    reject: bool = False
    #: Go on without the images that cannot be read.
    skip_broken: bool = False
    #: Any settings of the method, over those that `effort` chooses.
    settings: dict[str, Any] = {}


class Photos(OwnStudy):
    images: Place
    #: A CSV of `path` and more columns, for some or all of the images.
    metadata: Place | None = None
    #: `whole` squeezes an image into a square; `centre` takes its largest central square.
    crop: Literal["whole", "centre"] = "whole"
    #: The share of that square's side which is kept.
    zoom: float = Field(1, ge=0.1, le=1)
    #: A frozen encoder, a network of timm to fine-tune, or `none`. By default, as suits them.
    backbone: str | None = None
    #: The output of an earlier audit or debias, whose pass through the transformer is taken over.
    reuse: Place | None = None
    #: How many jobs share the training images' pass.
    shards: PositiveInt | None = None
    #: The attributes to use of CelebA.
    label: str | None = None
    context: str | None = None

    @property
    def timm(self) -> str | None:
        name = self.backbone
        return name if name and name != NONE and not backbones.is_frozen(name) else None


class Learn(Training):
    templates: Place
    kind: Kind | None = None
    #: For products and logos: the frozen encoder, and whether `photos` are trained on too.
    backbone: str | None = None
    train_on_photos: bool = False
    #: Also learn to find them in whole photos.
    scenes: bool = False
    #: Train from scratch, even if the drawings only add a few classes to an earlier run's.
    fresh: bool = False
    characters: Annotated[tuple[str, ...], BeforeValidator(_characters)] = ()
    backgrounds: Place | None = None
    #: Real photos by class, to score and calibrate on.
    photos: Place | None = None
    #: Photos of things of no class, which set the threshold for "none of these".
    unknown: Place | None = None
    #: A standard deviation in degrees, and multiples of the usual blur and colour change.
    rotation: NonNegativeFloat | None = None
    blur: float | None = Field(None, ge=0, le=3)
    colour: Share | None = None


class Audit(Photos):
    #: The user's own model, or its answers, to check for leaning on the cues.
    model: Place | None = None
    predictions: Place | None = None
    #: The SigLIP that names the cues, by its name or folder, or `none`.
    namer: str | None = None


class Debias(Photos, Training):
    #: The name of any method for real images, or a file. By default, as suits the images.
    method: str | None = None
    #: What to remove besides the confirmed cues: ids of cues, columns, or phrases.
    ignore: Annotated[tuple[str, ...], BeforeValidator(_several)] = ()
    #: The SigLIP that names cues and matches such phrases, by its name or folder, or `none`.
    namer: str | None = None
    #: How many times each method is trained; by default, as `effort` has it.
    repeats: PositiveInt | None = None
    #: Whether a mirrored image keeps its class.
    flip: bool = False


class Compared(Photos):
    """A study without a `command`. It compares methods, and its runs join the tables and report."""

    command: None = None  # type: ignore[assignment]
    #: The methods' names or files. By default, ordinary training and the one that `debias` takes.
    methods: Names = None
    seeds: Annotated[tuple[Seed, ...], BeforeValidator(as_names)] = (0, 1, 2)
    flip: bool = False
    skip_broken: bool = False
    #: Text for the captions.
    title: str = ""
    about: str = ""
    credit: str = ""


def is_compared(values: dict[str, Any]) -> bool:
    return "command" not in values and "templates" not in values


def experiment_name(method: str) -> str:
    """The name of a method's experiment, which its folder and its column get."""
    stem = "".join(c if c.isascii() and c.isalnum() else "-" for c in Path(method).stem.lower())
    return f"own-{stem}" if registry.is_file(method) else method


def own_study(values: dict[str, Any], where: str) -> Learn | Audit | Debias:
    kinds: dict[str, type[Learn | Audit | Debias]] = {
        "learn": Learn,
        "audit": Audit,
        "debias": Debias,
    }
    require(values.get("command"), kinds, f"{where}.command".lstrip("."), "command")
    return validate(kinds[values["command"]], values, where)
