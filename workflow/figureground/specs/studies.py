"""The keys of a study, for each kind of study."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field, PositiveInt

from figureground.specs.artwork import ARTWORK, Artwork, Kind
from figureground.specs.config import Names, Seed, as_names
from figureground.specs.search import Search
from figureground.specs.settings import Section

#: The one setting of a study that has no conditions to vary.
DEFAULT_SETTING = "default"


def folder_name(name: str) -> str:
    if not name[:1].isalnum() or set(name) - set("abcdefghijklmnopqrstuvwxyz0123456789._-"):
        raise ValueError("a name becomes a folder, so use only a-z, 0-9, '.', '_' and '-'")
    return name


Name = Annotated[str, AfterValidator(folder_name)]
Mask = Literal["enclosed", "bright-flood"]
Analyses = tuple[Literal["theory", "attack", "saliency", "rejection", "scenes"], ...]
Diagnoses = tuple[Literal["diagnostics", "attention"], ...]
Selection = Literal[
    "last", "train-accuracy", "validation", "worst-group", "rare-contexts", "rare-validation"
]
Seeds = Annotated[tuple[Seed, ...], Field(min_length=1)]


class Published(Section):
    """Which rows of published.csv stand beside ours."""

    study: str
    dataset: str
    citation: str
    #: Later papers on the same data set, as their name there -> citation.
    later: dict[str, str] = {}
    #: What to know when reading the prior work.
    note: str = ""
    #: Our experiments and settings -> their names there, where the two differ.
    names: dict[str, str] = {}


class Study(Section):
    #: It takes the methods whose `Settings.study` has this value.
    family: ClassVar[str] = "template"

    kind: Literal["template", "bias", "domain", "sets", "images"]
    title: str
    #: The question that it asks, in plain words.
    about: str = ""
    #: How it departs from the published protocol. Printed with every table.
    note: str = ""
    published: Published | None = None
    #: An entry of sources.yaml.
    data: str
    #: `development` scores on training-source images, for tuning without the test set.
    scored_on: Literal["test", "development"] = "test"
    #: The seeds to run, in place of the preset's.
    seeds: Seeds | None = None
    snapshots: PositiveInt = 10
    #: The share of the test images that picks the oracle's snapshot; with 0, all do.
    oracle_holdout: float = Field(0, ge=0, lt=1)
    #: Method -> the settings that all its experiments in this study start from.
    methods: dict[str, dict[str, Any]] = {}
    experiments: dict[Name, dict[str, Any]] = Field(min_length=1)
    #: The experiments that run unless `experiments` names others. By default, all do.
    only: Names = None
    #: Whether each model's confidence is calibrated, and whether it may answer "none of these".
    calibrate: bool = False
    reject: bool = False
    #: Whether each model holds its encoder's weights, and not a link to them.
    standalone: bool = False
    #: Whether a training that diverges is a result for the tables, and no error.
    may_diverge: bool = True

    @property
    def settings(self) -> dict[str, float | None]:
        """Each setting's name, and its number if it has one: a ratio, or the ways of an episode."""
        return {DEFAULT_SETTING: None}

    @property
    def all_settings(self) -> list[str]:
        """The names of the study's settings, and of any ratios that only some experiments have."""
        listed = (values.get("ratios") for values in self.experiments.values())
        own = [name for each in listed if each for name in as_names(each) or ()]
        return list(dict.fromkeys([*own, *self.settings]))

    @property
    def scored_part(self) -> str:
        return "train" if self.scored_on == "development" else "test"

    @property
    def parts(self) -> set[str]:
        """The parts that its data set must have."""
        return {self.scored_part}

    @property
    def labels(self) -> str | None:
        """What its training images are labelled with besides their class."""
        return None

    def rule(self, asked: str) -> str:
        """The rule that picks its checkpoints, given the config's `selection`.

        Drawings have no rare contexts, so here `last` stands in for `rare-contexts`.
        """
        return "last" if asked == "rare-contexts" else asked

    def validates(self, asked: str) -> bool:
        """Whether it sets validation images aside."""
        return False


class TemplateStudy(Study):
    #: An entry of sources.yaml.
    templates: str
    #: `stroke` for line glyphs, `sign` for signs and pictograms, `product` for catalogue
    #: pictures, `logo` for brand logos.
    artwork: Kind = "stroke"
    #: For products and logos, the frozen encoder, and how many jobs share its pass.
    backbone: str | None = None
    shards: PositiveInt = 2
    #: How signs are told from their paper: by all that they enclose, or as in Jin and Rinard.
    mask: Mask = "enclosed"
    #: What else is measured of each model. `attack` and `saliency` are for signs.
    analyses: Analyses = ("theory",)
    #: The share of the classes that is learned. The analysis `rejection` shows it the others.
    known: float = Field(1, gt=0, le=1)
    #: The width in pixels at which templates are redrawn from their skeletons, if they are.
    stroke_width: PositiveInt | None = None
    #: The numbers of classes in an episode. Without any, one model learns all classes.
    ways: tuple[Annotated[int, Field(ge=2)], ...] = ()
    episodes: PositiveInt = 20
    #: The groups of classes (alphabets) that episodes draw from for development, and never else.
    development: tuple[str, ...] = ()
    #: For products and logos, whether each model gets a proposer, to search whole photos with.
    scenes: bool = False
    #: Set by `learn` where it also trains on the photos that it scores, by cross-validation.
    train_on_photos: bool = False

    @property
    def kind_of_artwork(self) -> Artwork:
        return ARTWORK[self.artwork]

    @property
    def rendering(self) -> dict[str, Any]:
        """The settings of the job that prepares its templates."""
        if self.kind_of_artwork.backbone:
            return {self.artwork: True}
        return self.model_dump(include={"mask" if self.artwork == "sign" else "stroke_width"})

    @property
    def settings(self) -> dict[str, float | None]:
        return {f"{count}-way": count for count in self.ways} or super().settings

    @property
    def scored_part(self) -> str:
        """The part of the data set that is scored.

        Episodes always use the test part, as development episodes differ only in their classes.
        """
        return "test" if self.ways else super().scored_part


class Grid(Section):
    """A table of results, with a row for each experiment and a column for each setting."""

    title: str
    experiments: tuple[str, ...] = Field(min_length=1)
    #: The table's note, in place of the study's.
    note: str = ""
    #: What its cells hold.
    measure: Literal["accuracy", "worst_group_accuracy"] = "accuracy"
    #: A numeric setting of its experiments' methods, against which its figure plots accuracy.
    sweep: str = ""


class RealStudy(Study):
    """A study that trains on real images."""

    family: ClassVar[str] = "bias"

    #: The settings that every method starts from, so that all get the same network and budget.
    training: dict[str, Any] = {}
    #: The side that photographs are decoded at, in place of the source's.
    size: int | None = Field(None, ge=16)
    #: A frozen encoder on whose features methods train, and how many jobs share its pass.
    backbone: str | None = None
    shards: PositiveInt = 4
    #: In place of the config's. `validation` takes the best checkpoint on held-out images, and
    #: `rare-contexts` the best on those whose inferred context is rare, by cross-fitting.
    #: `rare-validation`, the rule of `debias`, takes the best on the rare held-out images.
    #: `worst-group` takes the one whose worst class in any labelled context is best there.
    selection: Selection | None = None
    search: Search | None = None
    #: The classes that are learned; by default, all. With `reject`, the others count as unknown.
    classes: tuple[str, ...] = ()
    #: Tables by name. Experiments that are in none join the first.
    tables: dict[Name, Grid] = {}
    #: What else is measured of the methods that weight by a context reader, and in which settings.
    analyses: Diagnoses = ()
    analysed: Names = None

    def rule(self, asked: str) -> str:
        return self.selection or asked

    def validates(self, asked: str) -> bool:
        rule = self.rule(asked)
        is_searched = self.search is not None and rule != "rare-contexts"
        return rule in ("validation", "worst-group", "rare-validation") or is_searched


class CueStudy(RealStudy):
    """A study whose experiments may seek cues and remove them, as `debias` does."""

    #: Whether cues are sought and removed, and the ids, columns and phrases to remove in any case.
    remove_cues: bool = False
    ignore: tuple[str, ...] = ()


class SetsStudy(CueStudy):
    """A study of several small sets of photographs, each with context labels and a test split."""

    #: Parts of its source, each of which is a setting.
    sets: tuple[Name, ...] = Field(min_length=1)
    backbone: str

    @property
    def settings(self) -> dict[str, float | None]:
        return dict.fromkeys(self.sets)

    def rule(self, asked: str) -> str:
        return "last"

    @property
    def parts(self) -> set[str]:
        return set(self.sets)

    @property
    def labels(self) -> str | None:
        return "contexts"


class ImagesStudy(CueStudy):
    """A study of a user's own images, as `own` in the config gives it."""

    has_contexts: bool = False
    #: Whether a mirrored image keeps its class.
    flip: bool = False
    #: Whether the saved model is trained once more on all images, after it has been scored.
    refit: bool = False

    @property
    def parts(self) -> set[str]:
        return set()

    @property
    def labels(self) -> str | None:
        return "contexts" if self.has_contexts else None


class DomainStudy(RealStudy):
    #: The domains, each of which is held out in turn.
    domains: tuple[Name, ...] = Field(min_length=1)
    #: A network of timm that runs once over all images. Methods then train on its features.
    cached: str | None = Field(None, pattern="^timm/")

    @property
    def settings(self) -> dict[str, float | None]:
        return dict.fromkeys(self.domains)

    @property
    def parts(self) -> set[str]:
        return {"all"}

    @property
    def labels(self) -> str | None:
        return "domains"


class BiasStudy(RealStudy):
    #: The context to plant, or `natural` or `labelled` for one that the photographs already have.
    context: Literal["colour", "corruption", "clouds", "stamp", "natural", "labelled"]
    #: Whether the planted context is what is asked for, and the source's class the distraction.
    reverse: bool = False
    #: The share of the training images that is held out for a method, search or rule that needs it.
    validation: float = Field(0.05, gt=0, le=0.4)
    #: Whether contexts are balanced among those, when they choose a trial or a checkpoint.
    balanced_validation: bool = False
    #: How many times each training image is taken, each time with a context of its own.
    copies: PositiveInt = 1
    severity: int = Field(4, ge=1, le=5)
    #: Per cent of training images that have their class's usual context.
    ratios: tuple[Annotated[float, Field(ge=0, le=100)], ...] = Field(min_length=1)

    @property
    def settings(self) -> dict[str, float | None]:
        return {f"{ratio:g}": ratio for ratio in self.ratios}

    @property
    def parts(self) -> set[str]:
        return {"train", self.scored_part} if self.is_planted else {"all"}

    @property
    def is_planted(self) -> bool:
        return self.context not in ("natural", "labelled")

    @property
    def labels(self) -> str | None:
        return None if self.context == "natural" else "contexts"
