"""The functions, the keys of a study and the command line offer the same, under the same names."""

import inspect

import pytest
import typer

import figureground
from figureground.cli import app
from figureground.studies import commands, options
from tools.reference import api_page

STUDIES = {"learn": options.Learn, "audit": options.Audit, "debias": options.Debias}
#: What concerns only the terminal, and what is only of use on a cluster.
ONLY_FLAGS, NO_FLAGS = {"as_json", "fail_on"}, {"shards"}


def defaults(function):
    return {name: each.default for name, each in inspect.signature(function).parameters.items()}


@pytest.mark.parametrize("name", STUDIES)
def test_a_function_takes_every_key_of_its_study_with_the_same_default(name):
    found, fields = defaults(getattr(figureground, name)), STUDIES[name].model_fields
    assert found.keys() == fields.keys() - {"command"} | {"cores", "device"}
    for key in found.keys() & fields.keys() - {"output"}:
        if fields[key].is_required():
            assert found[key] is inspect.Parameter.empty, key
        elif found[key] is None:
            assert fields[key].default in (None, (), {}), key
        else:
            assert found[key] == fields[key].default, key


@pytest.mark.parametrize("name", api_page.FUNCTIONS)
def test_a_command_has_a_flag_for_every_argument_with_the_same_default(name):
    command = typer.main.get_command(app).commands[name]
    flags = {k: v for k, v in defaults(command.callback).items() if k not in ONLY_FLAGS}
    arguments = defaults(getattr(figureground, name))
    assert flags == {key: value for key, value in arguments.items() if key not in NO_FLAGS}


@pytest.mark.parametrize("name", STUDIES)
def test_every_argument_reaches_the_study(name, monkeypatch, tmp_path):
    function, calls = getattr(figureground, name), []
    given = {key: f"the {key}" for key in defaults(function)} | {"output": tmp_path}
    monkeypatch.setattr(commands, "run_study", lambda *arguments: calls.append(arguments))
    monkeypatch.setattr("figureground.support.files.read_document", lambda *_: {})
    function(**given)
    assert calls == [(name, given.pop("output"), given)]


def test_the_reference_page_is_what_the_docstrings_give():
    functions = {name for name in figureground.__all__ if name.islower() and name.isalpha()}
    assert set(api_page.FUNCTIONS) == functions
    assert api_page.PAGE.read_text("utf-8") == api_page.text(), "run: make reference"
