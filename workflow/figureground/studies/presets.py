"""Presets: the studies and their scale, with the user's overrides merged in."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from figureground.data.benchmarks.sources import catalogue
from figureground.errors import FiguregroundError
from figureground.specs.config import Config, as_names, merge, read_yaml
from figureground.specs.settings import Section
from figureground.specs.studies import (
    BiasStudy,
    DomainStudy,
    ImagesStudy,
    Name,
    RealStudy,
    Seeds,
    SetsStudy,
    Study,
    TemplateStudy,
)
from figureground.specs.validation import require, validate
from figureground.studies.overrides import apply, describe
from figureground.support import layout

CAPTIONS = ("note", "published")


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
    #: The studies on data that the user chose, which the preset's `about` does not describe.
    theirs: set[str]
    #: For each study that the config overrides, a sentence on what that changes.
    changes: dict[str, str]


def load_preset(config: Config, own: Mapping[str, dict[str, Any]] | None = None) -> Preset:
    """Read the config's preset, and apply its overrides.

    The studies in `own` join it, in place of any of the same name.
    """
    file, own = validate(PresetFile, _read(config.preset), "preset"), own or {}
    overrides, defined = merge({}, config.overrides or {}), file.studies | dict(own)
    for name, values in overrides.items():
        if "kind" not in values:  # an entry with a `kind` defines a new study
            require(name, _without_nulls(defined), "overrides", "study")
    stand_ins = {
        name: other for name, other in (config.sources or {}).items() if isinstance(other, str)
    }
    for source in (*stand_ins, *stand_ins.values()):
        require(source, catalogue(), "sources", "source")
    studies, keys, theirs = {}, {}, set(own)
    for name, values in _without_nulls(_applied(defined, overrides, "overrides")).items():
        named = list(values["experiments"]) if isinstance(values.get("experiments"), dict) else []
        if named:
            values["experiments"] = _without_nulls(values["experiments"])
        if values.get("data") != (defined.get(name) or {}).get("data"):
            theirs.add(name)  # what the preset says of its own data would be untrue
            values = {k: v for k, v in values.items() if k not in CAPTIONS or k in overrides[name]}
        if isinstance(values.get("data"), str):
            values["data"] = stand_ins.get(values["data"], values["data"])
        keys[name] = f"overrides.{name}" if name in overrides else f"preset.studies.{name}"
        keys[name] = f"own.{name}" if name in own and name not in overrides else keys[name]
        studies[name] = _study(values, keys[name])
        _check_settings(overrides.get(name), studies[name], keys[name])
        grids = getattr(studies[name], "tables", {})
        listed = {f"tables.{key}": grid.experiments for key, grid in grids.items()}
        for key, experiments in (listed | {"only": studies[name].only or ()}).items():
            for experiment in experiments:
                require(experiment, named, f"{keys[name]}.{key}", "experiment")
    changes = {name: describe(defined.get(name), values) for name, values in overrides.items()}
    return Preset(Path(config.preset).stem, file.about, file.seeds, studies, keys, theirs, changes)


def _applied(studies: Mapping[str, Any], changes: Mapping[str, Any], where: str) -> dict[str, Any]:
    changed = {
        name: apply(studies.get(name), values, f"{where}.{name}")
        for name, values in changes.items()
    }
    return {**merge({}, studies), **changed}


def _without_nulls(named: dict[str, Any]) -> dict[str, Any]:
    """Drop the studies or experiments that are set to null, as merging cannot delete a key."""
    off = {name for name, values in named.items() if values is None}
    for _ in named:  # those based on one go too
        off |= {n for n, v in named.items() if isinstance(v, dict) and str(v.get("base")) in off}
    return {name: values for name, values in named.items() if name not in off}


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
    earlier, values = _read(str(base), (*within, path)) if base else {}, merge({}, values)
    merged = merge(earlier, values)
    if all(isinstance(each.get("studies"), dict) for each in (earlier, values)):
        merged["studies"] = _applied(earlier["studies"], values["studies"], "preset.studies")
    return merged


def _study(values: dict[str, Any], where: str) -> Study:
    kinds: dict[str, type[Study]] = {
        "template": TemplateStudy,
        "bias": BiasStudy,
        "domain": DomainStudy,
        "sets": SetsStudy,
        "images": ImagesStudy,
    }
    require(values.get("kind"), kinds, f"{where}.kind", "kind")
    for key in values:
        if isinstance(known := values.get("experiments"), dict) and key in known:
            raise FiguregroundError(
                f"{where}.{key}: unknown key. Did you mean 'experiments.{key}'?"
            )
    study = validate(kinds[values["kind"]], values, where)
    sources = catalogue()
    images = [name for name, source in sources.items() if study.parts <= set(source.parts)]
    if study.data in sources and study.data not in images:
        lacking = " and ".join(sorted(study.parts - set(sources[study.data].parts)))
        raise FiguregroundError(
            f"{where}.data: this study needs the part {lacking}, and {study.data} has only "
            f"{' and '.join(sources[study.data].parts)}. Choose from {', '.join(images)}."
        )
    if isinstance(study, ImagesStudy) and not study.data.startswith("own/"):
        raise FiguregroundError(f"{where}: name your images under `own`; see docs/own-study.md.")
    require(study.data, images, f"{where}.data", "data set")
    if isinstance(study, TemplateStudy):
        require_templates(study.templates, f"{where}.templates")
    if isinstance(study, RealStudy) and not isinstance(study, ImagesStudy):
        _check_real(study, where)
    return study


def _check_real(study: RealStudy, where: str) -> None:
    source = catalogue()[study.data]
    for domain in getattr(study, "domains", ()):
        require(domain, source.domains, f"{where}.domains", "domain")
    if study.size and "size" not in source.options:
        raise FiguregroundError(f"{where}.size: {study.data} has a fixed size. Remove the key.")
    holds_out = study.scored_on != "test" or study.selection not in (None, "last") or study.search
    if isinstance(study, SetsStudy) and holds_out:
        raise FiguregroundError(
            f"{where}: its sets are too small to hold images out. Remove `scored_on`, "
            "`selection` and `search`."
        )
    if isinstance(study, BiasStudy) and study.context == "natural":
        if set(source.domains) != {"train", "test"}:
            raise FiguregroundError(f"{where}.data: {study.data} has no natural bias. Choose bar.")
        if study.balanced_validation:
            raise FiguregroundError(
                f"{where}.balanced_validation: only a planted context can be balanced. Remove it."
            )
    is_labelled = isinstance(study, BiasStudy) and study.context == "labelled"
    if is_labelled and set(source.domains) != {"train", "validation", "test"}:
        raise FiguregroundError(f"{where}.data: {study.data} has no contexts. Choose waterbirds.")


def require_templates(name: str, where: str) -> None:
    drawings = [name for name, source in catalogue().items() if "templates" in source.parts]
    require(name, drawings, where, "set of templates")


def _check_settings(values: Any, study: Study, where: str) -> None:
    """Raise if the overrides name a setting that the study lacks, which would go unnoticed.

    Only overrides are checked, as a preset may name settings that they have taken away.
    """
    for key, value in values.items() if isinstance(values, dict) else ():
        if key in ("per_setting", "settings", "analysed") and value not in (None, [], ""):
            for setting in as_names(list(value) if isinstance(value, dict) else value) or ():
                require(setting, study.all_settings, f"{where}.{key}", "setting")
        _check_settings(value, study, f"{where}.{key}")
