"""A program or config that follows the user docs of the last release still works."""

import inspect
from functools import reduce
from pathlib import Path

import pytest
import typer
import yaml

import figureground
import figureground.methods
from figureground.cli import app
from figureground.data.benchmarks.sources import catalogue
from figureground.engine.declarations import settings_class
from figureground.engine.rules import rules
from figureground.specs import studies
from figureground.specs.config import Config
from figureground.studies import experiments, options
from figureground.studies.planner import Plan
from figureground.studies.presets import load_preset
from figureground.support import registry

RELEASED = yaml.safe_load(Path(__file__).with_name("interface.yaml").read_bytes())
SECTIONS = {
    "config": Config,
    "experiment": experiments.Scope,
    "template study": studies.TemplateStudy,
    "bias study": studies.BiasStudy,
    "domain study": studies.DomainStudy,
    "own study": options.Compared,
    "learn": options.Learn,
    "audit": options.Audit,
    "debias": options.Debias,
}


def keys(model, prefix=""):
    for name, field in model.model_fields.items():
        yield prefix + name
        if hasattr(field.annotation, "model_fields"):
            yield from keys(field.annotation, f"{prefix}{name}.")


def lost(released, found):
    return set(released.split()) - set(found)


@pytest.mark.parametrize(("name", "released"), RELEASED["functions"].items())
def test_arguments_keep_their_names_order_and_defaults(name, released):
    signature = inspect.signature(reduce(getattr, name.split("."), figureground))
    ordered, _, named = (part.split() for part in released.partition("*"))
    found = [
        each.name if each.default is each.empty else f"{each.name}={each.default!r}"
        for each in signature.parameters.values()
    ]
    assert found[: len(ordered)] == ordered
    signature.bind(*ordered)  # which fails on a new argument without a default
    signature.bind(*ordered, **dict.fromkeys(named))


def test_commands_keep_their_flags():
    commands = typer.main.get_command(app).commands
    for name, released in RELEASED["commands"].items():
        assert not lost(released, (flag for each in commands[name].params for flag in each.opts))


def test_configs_keep_their_keys():
    for name, released in RELEASED["keys"].items():
        assert not lost(released, keys(SECTIONS[name])), name
    for name, released in RELEASED["methods"].items():
        if released.split()[0] == "erm":
            released = RELEASED["methods"]["erm"] + released.removeprefix("erm")
        assert not lost(released, keys(settings_class(name))), name


def test_networks_sources_and_experiments_keep_their_names():
    assert not lost(RELEASED["networks"], registry.names("networks"))
    assert not lost(RELEASED["sources"], catalogue())
    for preset, listed in RELEASED["experiments"].items():
        found = load_preset(Config(preset=preset)).studies
        for study, names in listed.items():
            assert not lost(names, found[study].experiments), (preset, study)


def test_documented_rules_keep_their_names(tmp_path):
    found = rules(Plan({"results": str(tmp_path)}))
    assert not lost(RELEASED["rules"], (rule.name for rule in found))
