"""Presets: the studies and their scale, with the user's overrides merged in."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PositiveInt

from figureground import layout
from figureground.data.sources import catalogue
from figureground.errors import FiguregroundError
from figureground.plan.config import Config, Seed, read_yaml
from figureground.plan.validation import require, validate
from figureground.settings import Section

#: The one setting of a study that has no conditions to vary.
DEFAULT_SETTING = "default"


def folder_name(name: str) -> str:
    if not name[:1].isalnum() or set(name) - set("abcdefghijklmnopqrstuvwxyz0123456789._-"):
        raise ValueError("a name becomes a folder, so use only a-z, 0-9, '.', '_' and '-'")
    return name


Name = Annotated[str, AfterValidator(folder_name)]
Mask = Literal["enclosed", "bright-flood"]
Analyses = tuple[Literal["theory", "attack", "saliency"], ...]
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


class Study(Section):
    kind: Literal["template", "bias"]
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
    #: In place of the preset's.
    seeds: Seeds | None = None
    snapshots: PositiveInt = 10
    #: The share of the test images that picks the oracle's snapshot; with 0, all do.
    oracle_holdout: float = Field(0, ge=0, lt=1)
    #: Method -> the settings that all its experiments in this study start from.
    methods: dict[str, dict[str, Any]] = {}
    experiments: dict[Name, dict[str, Any]] = Field(min_length=1)

    @property
    def settings(self) -> dict[str, float | None]:
        """Each setting's name, and its number if it has one: a ratio, or the ways of an episode."""
        return {DEFAULT_SETTING: None}

    @property
    def scored_part(self) -> str:
        return "train" if self.scored_on == "development" else "test"


class TemplateStudy(Study):
    #: An entry of sources.yaml.
    templates: str
    #: `stroke` for line glyphs, `sign` for coloured artwork.
    artwork: Literal["stroke", "sign"] = "stroke"
    #: How signs are told from their paper: by all that they enclose, or as in Jin and Rinard.
    mask: Mask = "enclosed"
    #: What else is measured of each model. `attack` and `saliency` are for signs.
    analyses: Analyses = ("theory",)
    #: The width in pixels at which templates are redrawn from their skeletons, if they are.
    stroke_width: PositiveInt | None = None
    #: The numbers of classes in an episode. Without any, one model learns all classes.
    ways: tuple[Annotated[int, Field(ge=2)], ...] = ()
    episodes: PositiveInt = 20
    #: The groups of classes (alphabets) that episodes draw from for development, and never else.
    development: tuple[str, ...] = ()

    @property
    def settings(self) -> dict[str, float | None]:
        return {f"{count}-way": count for count in self.ways} or super().settings

    @property
    def scored_part(self) -> str:
        """Development episodes differ in their classes, not in the part that they come from."""
        return "test" if self.ways else super().scored_part


class BiasStudy(Study):
    context: Literal["colour"]
    severity: int = Field(4, ge=1, le=5)
    #: Per cent of training images that have their class's usual context.
    ratios: tuple[Annotated[float, Field(ge=0, le=100)], ...] = Field(min_length=1)

    @property
    def settings(self) -> dict[str, float | None]:
        return {f"{ratio:g}": ratio for ratio in self.ratios}


class PresetFile(Section):
    about: str = ""
    seeds: Seeds
    studies: dict[Name, dict[str, Any] | None]


@dataclass(frozen=True)
class Preset:
    name: str
    about: str
    seeds: tuple[int, ...]
    studies: dict[str, Study]
    #: For each study, the key under which messages should place its mistakes.
    keys: dict[str, str]


def merge(base: Any, changes: Any) -> Any:
    """Mappings merge key by key; anything else is replaced. Keys become text, so 95 is "95"."""
    if not isinstance(changes, Mapping):
        return changes
    merged = dict(base) if isinstance(base, Mapping) else {}
    for key, value in changes.items():
        name = f"{key:g}" if isinstance(key, float) else str(key)
        merged[name] = merge(merged.get(name), value)
    return merged


def load_preset(config: Config) -> Preset:
    file = validate(PresetFile, _read(config.preset), "preset")
    overrides = merge({}, config.overrides or {})
    for name in overrides:
        require(name, _without_nulls(file.studies), "overrides", "study")
    studies, keys = {}, {}
    for name, values in _without_nulls(merge(file.studies, overrides)).items():
        if isinstance(values.get("experiments"), dict):
            values["experiments"] = _without_nulls(values["experiments"])
        keys[name] = f"overrides.{name}" if name in overrides else f"preset.studies.{name}"
        studies[name] = _study(values, keys[name])
        _check_settings(overrides.get(name), studies[name], keys[name])
    return Preset(Path(config.preset).stem, file.about, file.seeds, studies, keys)


def _without_nulls(named: dict[str, Any]) -> dict[str, Any]:
    """Merging cannot delete a key, so null turns a study or an experiment off."""
    return {name: values for name, values in named.items() if values is not None}


def _read(name: str, within: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A preset by name or path, merged over its `base`."""
    if name.lower().endswith((".yaml", ".yml")):
        path = ((within[-1].parent if within else Path()) / Path(name).expanduser()).resolve()
    else:
        require(name, sorted(p.stem for p in layout.PRESETS.glob("*.yaml")), "preset", "preset")
        path = layout.PRESETS / f"{name}.yaml"
    if path in within:
        raise FiguregroundError(f"{path} is its own base. Remove one `base:` line.")
    values = read_yaml(path)
    base = values.pop("base", None)
    return merge(_read(str(base), (*within, path)) if base else {}, values)


def _study(values: dict[str, Any], where: str) -> Study:
    kinds: dict[str, type[Study]] = {"template": TemplateStudy, "bias": BiasStudy}
    require(values.get("kind"), kinds, f"{where}.kind", "kind")
    for key in values:
        if isinstance(known := values.get("experiments"), dict) and key in known:
            raise FiguregroundError(
                f"{where}.{key}: unknown key. Did you mean 'experiments.{key}'?"
            )
    study = validate(kinds[values["kind"]], values, where)
    sources = catalogue()
    needed = {study.scored_part}
    needed |= {"train"} if isinstance(study, BiasStudy) else set()
    images = [name for name, source in sources.items() if needed <= set(source.parts)]
    require(study.data, images, f"{where}.data", "data set")
    if isinstance(study, TemplateStudy):
        require_templates(study.templates, f"{where}.templates")
    return study


def require_templates(name: str, where: str) -> None:
    drawings = [name for name, source in catalogue().items() if "templates" in source.parts]
    require(name, drawings, where, "set of templates")


def _check_settings(values: Any, study: Study, where: str) -> None:
    """A mistyped `per_setting` key would otherwise merge in and be ignored."""
    for key, value in values.items() if isinstance(values, dict) else ():
        for setting in value if key == "per_setting" and isinstance(value, dict) else ():
            require(setting, study.settings, f"{where}.{key}", "setting")
        _check_settings(value, study, f"{where}.{key}")
