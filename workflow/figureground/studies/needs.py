"""What a method can ask for in `Settings.needs`, as docs/extending.md lists it."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from figureground.engine.declarations import settings_class
from figureground.engine.job import Job
from figureground.engine.syntax import parse
from figureground.specs import backbones
from figureground.specs.settings import PREPARING
from figureground.specs.validation import require
from figureground.support import registry

NEEDS = (
    "tokens",
    "masks",
    "pixels",
    "composites",
    *PREPARING,
    "probe",
    "operator-search",
    "fallback",
)
#: Needs that bring another with them. `audition` is the rule that searches for operators.
IMPLIED = {
    "masks": "tokens",
    "operator-search": "audition",
    "fallback": "probe",
    "audition": "probe",
}
#: Stages that choose among a method's settings. A setting of the same name turns each off.
CHOOSING = ("audition", "fallback")


@cache
def needs_of(method: str) -> frozenset[str]:
    kind = settings_class(method)
    found = {*kind.needs, "probe"} if kind.probed else set(kind.needs)
    for need, implied in IMPLIED.items():
        if need in found:
            found.add(implied)
    return frozenset(found)


@dataclass(frozen=True)
class OwnNeed:
    """A function in a method's file, from the training data to a row for each image."""

    method: str
    function: str
    #: The function's arguments after the data: settings of the method, or `streams`.
    arguments: tuple[str, ...]

    def job(
        self,
        names: dict[str, Any],
        options: dict[str, Any],
        data: dict[str, Job],
        after: tuple[Job, ...],
    ) -> Job:
        taken = {key: options[key] for key in self.arguments if key != "streams"}
        settings: dict[str, Any] = {
            "method": self.method,
            "function": self.function,
            "options": taken,
        }
        if "streams" in self.arguments:
            settings["seed"] = names["seed"]
        else:  # seeds that share their data share this too
            names = names | {"seed": data["data"].names.get("seed", 0)}
        source = f"{registry.source('methods', self.method)}::{self.function}"
        return Job("need", names, settings, data, (source, *network_sources(taken)), after=after)


@cache
def own_needs(method: str) -> tuple[OwnNeed, ...]:
    kind, body = settings_class(method), parse(registry.source("methods", method)).body
    functions = {node.name: node.args for node in body if isinstance(node, ast.FunctionDef)}
    found = []
    for name in (need for need in kind.needs if need not in (*NEEDS, *CHOOSING)):
        require(name, [*NEEDS, *functions], method, "need")
        arguments = tuple(a.arg for a in (*functions[name].args[1:], *functions[name].kwonlyargs))
        for key in arguments:
            require(key, [*kind.model_fields, "streams"], f"{method}, {name}", "setting")
        found.append(OwnNeed(method, name, arguments))
    return tuple(found)


def networks_in(options: Mapping[str, Any]) -> dict[str, str]:
    return {key: value for key, value in options.items() if key.endswith("network")}


def network_sources(options: Mapping[str, Any]) -> tuple[str, ...]:
    """The modules and pretrained weights of the networks that settings name."""
    found: list[str] = []
    for name in (each.removeprefix("frozen/") for each in networks_in(options).values()):
        if backbones.is_timm(name):
            found += ["figureground.model.networks.timm", name]
        else:
            found.append(registry.source("networks", name))
    return tuple(found)


def backbone_job(name: str, key: str = "backbone") -> Job:
    """The job that fetches a frozen encoder.

    Its `modules` are those that a job of `tokens` or `features` must list to run the encoder.
    """
    found = backbones.locate(name, key)
    places = {"folder": str(found.folder)} if found.folder else {}
    return Job("backbone", {}, found.identity, modules=found.modules, places=places)
