"""Resolves an experiment, for one setting, into the validated settings of each of its stages."""

from dataclasses import dataclass
from typing import Any

from pydantic import PositiveInt

from figureground import registry
from figureground.errors import FiguregroundError
from figureground.plan.config import Names
from figureground.plan.method_settings import settings_class
from figureground.plan.presets import (
    Analyses,
    Mask,
    Seeds,
    Study,
    TemplateStudy,
    merge,
    require_templates,
)
from figureground.plan.validation import require, validate
from figureground.settings import Section


@dataclass(frozen=True)
class Recipe:
    """One method and all its settings."""

    method: str
    options: dict[str, Any]

    @property
    def modules(self) -> tuple[str, ...]:
        network = self.options["network"]
        network = "_timm" if network.startswith("timm/") else network
        return registry.module_name("methods", self.method), registry.module_name(
            "networks", network
        )


class Scope(Section):
    """An experiment's keys that are not its method's. Most take the place of the study's."""

    #: What it does, in plain words, for the report.
    about: str = ""
    seeds: Seeds | None = None
    templates: str | None = None
    mask: Mask | None = None
    analyses: Analyses | None = None
    episodes: PositiveInt | None = None
    #: The settings in which it runs.
    settings: Names = None


@dataclass(frozen=True)
class Experiment:
    about: str
    #: The study, as this experiment's own keys leave it.
    study: Study
    #: Stage -> recipe, in running order with `train` last.
    recipes: dict[str, Recipe]


def resolve(study: Study, setting: str, where: str) -> dict[str, Experiment]:
    """The experiments that run in `setting`."""
    methods = [m for m in registry.names("methods") if settings_class(m).study == study.kind]
    for method, values in study.methods.items():  # first, so a mistake is named where it stands
        require(method, methods, f"{where}.methods", f"{study.kind} method")
        recipes(method, values, setting, f"{where}.methods.{method}")
    resolved = {}
    for name in study.experiments:
        key = f"{where}.experiments.{name}"
        values = _inherit(study, name, where, methods)
        method = values.pop("method")
        require(method, methods, f"{key}.method", f"{study.kind} method")
        own = {field: values.pop(field) for field in Scope.model_fields if field in values}
        scope = validate(Scope, own, key)
        scoped = _scoped(study, scope, key)
        _check_artwork(scoped, method, key)
        # Development images are the real training images, so nothing trained on them is scored.
        is_fair = not (settings_class(method).real and study.scored_on == "development")
        if is_fair and setting in (scope.settings or [setting]):
            values = merge(study.methods.get(method), values)
            resolved[name] = Experiment(scope.about, scoped, recipes(method, values, setting, key))
    return resolved


def _scoped(study: Study, scope: Scope, where: str) -> Study:
    changes = scope.model_dump(exclude_none=True, exclude={"about", "settings"})
    for key in changes.keys() - type(study).model_fields:
        raise FiguregroundError(f"{where}.{key}: a {study.kind} study has none. Remove the key.")
    for setting in scope.settings or ():
        require(setting, study.settings, f"{where}.settings", "setting")
    if scope.templates:
        require_templates(scope.templates, f"{where}.templates")
    return study.model_copy(update=changes)


def _check_artwork(study: Study, method: str, where: str) -> None:
    if not isinstance(study, TemplateStudy):
        return
    if study.artwork not in settings_class(method).artwork:
        raise FiguregroundError(
            f"{where}.method: {method} does not take {study.artwork} artwork. Choose another."
        )
    if study.artwork != "sign" and set(study.analyses) - {"theory"}:
        raise FiguregroundError(f"{where}.analyses: glyphs have no background. Keep only theory.")


def _inherit(
    study: Study, name: str, where: str, methods: list[str], within: tuple[str, ...] = ()
) -> dict[str, Any]:
    """An experiment's keys over those of its `base`, always with a `method`."""
    key = f"{where}.experiments"
    if name in within:
        raise FiguregroundError(f"{key}.{name}.base: it is its own base. Name another experiment.")
    values = dict(study.experiments[name])
    if (base := values.pop("base", None)) is not None:
        require(base, study.experiments, f"{key}.{name}.base", "experiment")
        inherited = _inherit(study, base, where, methods, (*within, name))
        return merge(inherited | {"about": f"A variant of {base}."}, values)
    if "method" not in values:
        others = [other for other in study.experiments if other != name]
        try:
            require(name, dict.fromkeys(others + methods), key, "experiment")
        except FiguregroundError as error:
            raise FiguregroundError(f"{error} A new one needs a `base` or a `method`.") from None
    return {"method": name, **values}


def recipes(method: str, values: dict[str, Any], setting: str, where: str) -> dict[str, Recipe]:
    values = _for_setting(values, setting, where)
    stages = settings_class(method).stages
    earlier = {
        stage: _recipe(helper, values.pop(stage, {}), f"{where}.{stage}")
        for stage, helper in stages.items()
    }
    return earlier | {"train": _recipe(method, values, where, list(stages))}


def _recipe(method: str, values: Any, where: str, stages: list[str] | None = None) -> Recipe:
    model = settings_class(method)
    # Over the method's own defaults, so that changing one key of a group keeps the others.
    values = merge(model().model_dump(mode="json"), values)
    settings = validate(model, values, where, stages or ())
    if not settings.network.startswith("timm/"):
        require(settings.network, registry.names("networks"), f"{where}.network", "network")
    return Recipe(method, settings.model_dump(mode="json"))


def _for_setting(value: Any, setting: str, where: str) -> Any:
    """Replace each `{per_setting: {...}}` by its entry for `setting`."""
    if not isinstance(value, dict):
        return value
    if "per_setting" not in value:
        return {key: _for_setting(item, setting, f"{where}.{key}") for key, item in value.items()}
    table = value["per_setting"]
    if len(value) > 1 or not isinstance(table, dict):
        raise FiguregroundError(f"{where}: write {{per_setting: {{SETTING: VALUE, ...}}}} alone.")
    if setting not in table:
        raise FiguregroundError(f"{where}.per_setting: add a value for the setting {setting}.")
    return table[setting]
