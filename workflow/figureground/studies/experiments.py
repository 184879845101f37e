"""Resolves an experiment, for one setting, into the validated settings of each of its stages."""

from dataclasses import dataclass, replace
from typing import Any

from pydantic import PositiveInt

from figureground.engine.declarations import settings_class
from figureground.errors import FiguregroundError
from figureground.specs import backbones
from figureground.specs.config import Names, merge
from figureground.specs.search import Space, trial
from figureground.specs.settings import CONTROL, MethodSettings, Section
from figureground.specs.studies import Mask, Seeds, Study, TemplateStudy
from figureground.specs.validation import require, validate
from figureground.studies.checks import (
    check_artwork,
    check_cached,
    check_labels,
    check_method,
    check_removal,
    check_sweeps,
    methods_of,
)
from figureground.studies.needs import needs_of, networks_in
from figureground.studies.presets import require_templates
from figureground.studies.recipes import SNAPSHOTS, Recipe, head_settings, recipes


class Scope(Section):
    """The keys of an experiment that are not settings of its method. Most override the study's."""

    #: What it does, in plain words, for the report.
    about: str = ""
    seeds: Seeds | None = None
    templates: str | None = None
    mask: Mask | None = None
    analyses: tuple[str, ...] | None = None
    episodes: PositiveInt | None = None
    known: float | None = None
    calibrate: bool | None = None
    reject: bool | None = None
    #: If the study has no backbone, giving one here drops its `training`, `methods` and `size`.
    backbone: str | None = None
    ratios: tuple[float, ...] | None = None
    classes: tuple[str, ...] | None = None
    standalone: bool | None = None
    refit: bool | None = None
    remove_cues: bool | None = None
    ignore: tuple[str, ...] | None = None
    #: The experiment whose model it takes over, if its method chooses to correct nothing.
    control: str | None = None
    #: The settings in which it runs.
    settings: Names = None
    #: Whether it runs only where `experiments` or `overrides` name it.
    optional: bool = False
    #: What its trials vary, besides the space of the study's search.
    search: Space = {}


@dataclass(frozen=True)
class Experiment:
    about: str
    #: The study, with this experiment's overrides.
    study: Study
    #: Stage -> recipe, in running order with `train` last.
    recipes: dict[str, Recipe]
    #: The further trials of a search: what each changes, and the recipes that this gives.
    trials: tuple[tuple[dict[str, Any], dict[str, Recipe]], ...] = ()
    #: The name of the experiment that stands in if this one corrects nothing, and that experiment.
    control: "tuple[str, Experiment] | None" = None
    #: Whether it runs only if the config names it.
    optional: bool = False

    @property
    def method(self) -> type[MethodSettings]:
        return settings_class(self.recipes["train"].method)

    @property
    def needs_timm(self) -> bool:
        names = [name for r in self.recipes.values() for name in networks_in(r.options).values()]
        return bool(getattr(self.study, "cached", None)) or any("timm/" in n for n in names)

    @property
    def backbone(self) -> str | None:
        return getattr(self.study, "backbone", None)


def resolve(study: Study, setting: str, where: str, named: str = "") -> dict[str, Experiment]:
    """The experiments that run in `setting`.

    Messages place a mistake under the study's key `where`, or an experiment's under `named`.
    """
    # The study's shared settings are checked first, so that a mistake is named under its own key.
    if study.family == "bias" and setting in study.settings:
        recipes(CONTROL, getattr(study, "training", {}), setting, f"{where}.training")
    for method in study.methods if setting in study.settings else ():
        require(
            method, methods_of(study.family, method), f"{where}.methods", f"{study.family} method"
        )
        recipes(method, _of_method(study, method), setting, f"{where}.methods.{method}")
    resolved, controls = {}, {}
    for name in study.experiments:
        key = named or f"{where}.experiments.{name}"
        values = _inherit(study, name, where)
        method = values.pop("method")
        check_method(method, study.family, f"{key}.method")
        check_labels(study, method, f"{key}.method")
        own = {field: values.pop(field) for field in Scope.model_fields if field in values}
        scope = validate(Scope, own, key)
        if "tokens" in needs_of(method) and not getattr(study, "backbone", None):
            scope = scope.model_copy(update={"backbone": scope.backbone or backbones.DEFAULT})
        scoped = _scoped(study, scope, key)
        check_artwork(scoped, method, key)
        check_removal(scoped, method, key)
        # Development images are the real training images, so nothing trained on them is scored.
        is_fair = not (settings_class(method).real and study.scored_on == "development")
        is_fair &= not (values.get("photos") and study.scored_on == "development")
        if is_fair and setting in scoped.settings and setting in (scope.settings or [setting]):
            values = merge(_of_method(scoped, method), values)
            first = recipes(method, values, setting, key)
            trials = tuple(
                (change, recipes(method, merge(values, change), setting, f"{key}.search"))
                for change in _changes(study, scope, key)
            )
            for each in (first, *(tried for _, tried in trials)):
                for stage, recipe in each.items():
                    check_cached(scoped, recipe, key if stage == "train" else f"{key}.{stage}")
            check_sweeps(study, name, first["train"], where)
            resolved[name] = Experiment(scope.about, scoped, first, trials, optional=scope.optional)
            if scope.control:
                controls[name] = scope.control
    for name, control in controls.items():
        others = resolved.keys() - controls.keys()
        require(control, sorted(others), f"{where}.experiments.{name}.control", "experiment")
        resolved[name] = replace(resolved[name], control=(control, resolved[control]))
    return resolved


def _of_method(study: Study, method: str) -> dict[str, Any]:
    """The settings that a study gives a method: its entry in `methods`, merged over `training`.

    In that entry, the value `shared` drops a key that a base preset has set there.
    """
    kind, shared = settings_class(method), getattr(study, "training", {})
    values = {key: value for key, value in shared.items() if key in kind.model_fields}
    for stage in kind.alike:
        lengths = ("epochs", "fewest_steps")
        values[stage] = {key: value for key, value in values.items() if key not in lengths}
    own = study.methods.get(method, {})
    if backbone := getattr(study, "backbone", None):
        values = merge(head_settings(method), values)
        if kind.without_text and not backbones.locate(backbone).reads_text:
            values = merge(kind.without_text, values)
    if isinstance(study, TemplateStudy) and study.artwork == "logo":
        values = merge(kind.for_logos | (kind.for_logos_in_scenes if study.scenes else {}), values)
    return merge(values, {key: value for key, value in own.items() if value != "shared"})


def _changes(study: Study, scope: Scope, where: str) -> list[dict[str, Any]]:
    search = getattr(study, "search", None)
    if search is None:
        if scope.search:
            raise FiguregroundError(
                f"{where}.search: the study has no budget. Give it `search: {{trials: 8}}`."
            )
        return []
    space = search.space | scope.search
    return [trial(space, number) for number in range(1, search.trials)]


def _scoped(study: Study, scope: Scope, where: str) -> Study:
    changes = scope.model_dump(
        exclude_none=True, exclude={"about", "settings", "search", "control", "optional"}
    )
    for key in changes.keys() - type(study).model_fields:
        raise FiguregroundError(f"{where}.{key}: a {study.kind} study has none. Remove the key.")
    if scope.templates:
        require_templates(scope.templates, f"{where}.templates")
    if scope.backbone and not getattr(study, "backbone", None):
        changes |= {"training": {}, "methods": {}, "size": None, "snapshots": SNAPSHOTS}
        changes |= {"cached": None} if hasattr(study, "cached") else {}
        changes.setdefault("analyses", ())
    if name := scope.backbone or getattr(study, "backbone", None):
        backbones.locate(name, f"{where}.backbone")
        if getattr(study, "is_planted", False):
            raise FiguregroundError(
                f"{where}: a backbone needs photographs, and {study.title} plants its contexts. "
                "Choose waterbirds, bar or pacs."
            )
    return validate(type(study), dict(study) | changes, where) if changes else study


def _inherit(study: Study, name: str, where: str, within: tuple[str, ...] = ()) -> dict[str, Any]:
    """An experiment's keys over those of its `base`, always with a `method`."""
    key = f"{where}.experiments"
    if name in within:
        raise FiguregroundError(f"{key}.{name}.base: it is its own base. Name another experiment.")
    values = dict(study.experiments[name])
    if (base := values.pop("base", None)) is not None:
        require(base, study.experiments, f"{key}.{name}.base", "experiment")
        inherited = _inherit(study, base, where, (*within, name))
        return merge(inherited | {"about": f"A variant of {base}.", "optional": False}, values)
    if "method" not in values:
        others = [other for other in study.experiments if other != name]
        try:
            require(name, dict.fromkeys(others + methods_of(study.family, name)), key, "experiment")
        except FiguregroundError as error:
            raise FiguregroundError(f"{error} A new one needs a `base` or a `method`.") from None
    return {"method": name, **values}
