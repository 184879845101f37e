"""Recipes: a method with all its settings, validated, for each of its stages.

Methods that train on an encoder's cached features start from one set of defaults for all data. The
baselines' `on_features` were chosen on Waterbirds' validation split, with its group labels.
"""

from dataclasses import dataclass
from typing import Any

from figureground.engine.declarations import settings_class
from figureground.engine.job import Job
from figureground.errors import FiguregroundError
from figureground.specs.config import merge
from figureground.specs.validation import require, validate
from figureground.studies.needs import CHOOSING, needs_of, network_sources, networks_in, own_needs
from figureground.support import registry

#: The prefixes of the names of pretrained networks.
TIMM = ("timm/", "frozen/timm/")


@dataclass(frozen=True)
class Recipe:
    """One method and all its settings."""

    method: str
    options: dict[str, Any]

    @property
    def modules(self) -> tuple[str, ...]:
        return registry.source("methods", self.method), *network_sources(self.options)

    def needs(self, stores: dict[str, Job], probe: Job) -> dict[str, Job]:
        """The inputs that the training needs: the probe, and jobs that choose settings by it."""
        needs = needs_of(self.method)
        settings = {"method": self.method, "options": self.options, "seed": probe.settings["seed"]}
        chosen = {
            stage: Job(stage, probe.names, settings, stores | {"probe": probe}, self.modules)
            for stage in CHOOSING
            if stage in needs and self.options.get(stage, True)
        }
        return ({"probe": probe} if "probe" in needs else {}) | chosen


def recipes(method: str, values: dict[str, Any], setting: str, where: str) -> dict[str, Recipe]:
    values = _for_setting(values, setting, where)
    stages = settings_class(method).earlier()
    own_needs(method)  # so that a mistake in one shows before any job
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
    options = settings.model_dump(mode="json")
    for key, network in networks_in(options).items():
        if not network.startswith(TIMM):
            require(network, registry.names("networks"), f"{where}.{key}", "network")
    return Recipe(method, options)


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


SNAPSHOTS = 4
SHARED: dict[str, Any] = {
    "network": "token-head",
    "epochs": 10,
    "fewest_steps": 400,
    "batch_size": 256,
    "optimiser": {"lr": 0.1, "weight_decay": 1e-4, "cosine": True, "decay_at": []},
}


def head_settings(method: str) -> dict[str, Any]:
    """A method's defaults on cached features: its `on_features`, merged over `SHARED`.

    The methods of its earlier stages get theirs in the same way.
    """
    kind = settings_class(method)
    shared = SHARED if "epochs" in kind.model_fields else {"network": SHARED["network"]}
    earlier = {stage: head_settings(helper) for stage, helper in kind.earlier().items()}
    return merge(shared | earlier, kind.on_features)
