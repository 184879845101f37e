"""What commit c046983 offered still works, and what it stored still opens.

That commit wrote interface.yaml and all of v1/; only the paths in listing.json were made relative.
"""

import inspect
import json
import shutil
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
import torch
import typer
import yaml

import figureground
import figureground.methods
from figureground import Classifier
from figureground.cli import app
from figureground.data.benchmarks.sources import catalogue
from figureground.data.layouts import entries
from figureground.data.onnx_models import OnnxModel
from figureground.data.store import Store
from figureground.engine import delivery, host
from figureground.engine.declarations import settings_class
from figureground.methods._base import TrainingData, build
from figureground.report.study_page import render
from figureground.report.summary import gather
from figureground.specs import config, studies
from figureground.studies import experiments
from figureground.studies import options as own
from figureground.studies.planner import Plan
from figureground.studies.presets import load_preset
from figureground.studies.runs import Runs
from figureground.support import files, registry
from figureground.support.seeding import Streams
from figureground.training.folds import Folds
from figureground.training.loop import Checkpoint

V1 = Path(__file__).with_name("v1")
RELEASED = yaml.safe_load(V1.with_name("interface.yaml").read_bytes())


def keys(model, prefix=""):
    for name, field in model.model_fields.items():
        yield prefix + name
        if hasattr(field.annotation, "model_fields"):
            yield from keys(field.annotation, f"{prefix}{name}.")


def lost(released, found):
    return set(released.split()) - set(found)


@pytest.mark.parametrize(("name", "released"), RELEASED["functions"].items())
def test_arguments_keep_their_names_order_and_defaults(name, released):
    found = inspect.signature(reduce(getattr, name.split("."), figureground)).parameters.values()
    words = [
        "**" * (p.kind == p.VAR_KEYWORD) + p.name + f"={p.default!r}" * (p.default is not p.empty)
        for p in found
    ]
    before = released.split()
    assert words[: len(before)] == before
    assert all("=" in word for word in words[len(before) :])


def test_commands_keep_their_flags():
    commands = typer.main.get_command(app).commands
    for name, released in RELEASED["commands"].items():
        assert not lost(released, (flag for each in commands[name].params for flag in each.opts))


def test_configs_keep_their_keys_and_names():
    models = vars(config) | vars(studies) | vars(own) | vars(experiments)
    for name, released in RELEASED["keys"].items():
        assert not lost(released, keys(models[name])), name
    for name, released in RELEASED["methods"].items():
        assert not lost(released, keys(settings_class(name))), name
    assert not lost(RELEASED["networks"], registry.names("networks"))
    assert not lost(RELEASED["sources"], catalogue())
    for preset, listed in RELEASED["experiments"].items():
        found = load_preset(config.Config(preset=preset)).studies
        assert not any(lost(names, found[study].experiments) for study, names in listed.items())


def test_rules_keep_their_names(tmp_path):
    rules = host.rules(Plan({"results": str(tmp_path)}))
    assert lost(RELEASED["rules"], (rule.name for rule in rules)) == {"all"}


@pytest.mark.parametrize("name", ["debias", "glyphs"])
def test_an_old_model_predicts_as_before_and_is_saved_as_it_was(name, tmp_path):
    photos = np.random.default_rng(1).integers(0, 256, (4, 3, 5, 6), "u1").repeat(7, 2).repeat(7, 3)
    model, expected = (
        Classifier.load(V1 / name),
        json.loads((V1 / "probabilities.json").read_bytes()),
    )
    found = model.predict(np.stack([model.prepare(photo) for photo in photos]))
    assert found == pytest.approx(np.array(expected[name]), abs=1e-3)
    model.save(tmp_path)
    before, after = (files.read_document(f / "model.json", "model") for f in (V1 / name, tmp_path))
    assert before.items() <= after.items()


@pytest.mark.parametrize("path", sorted(set(V1.rglob("*.json")) - {V1 / "probabilities.json"}))
def test_every_old_document_opens_whole(path):
    stored = json.loads(path.read_bytes())
    assert stored["version"] == 1
    assert files.read_document(path, stored["format"].removeprefix("figureground.")) == stored


def test_old_files_serve_their_readers(tmp_path):
    store = Store.open(V1 / "store")
    assert (
        store.save(tmp_path)["sha256"]
        == files.read_document(V1 / "store/store.json", "store")["sha256"]
    )
    assert [entry.label for entry in entries.read_listing(V1 / "listing.json", "test")] == [
        *"aabbcc"
    ]
    assert Folds.open(V1).weights.sum() == pytest.approx(1)
    assert "irmcon-ipw" in render(files.read_document(V1 / "summary.json", "summary"), [], tmp_path)

    exported, model = OnnxModel(V1 / "model.onnx", store.classes), Classifier.load(V1 / "debias")
    answers = [store.classes[model.predict(image).argmax()] for image in store.images]
    assert [exported.answer(np.array(image)) for image in store.images] == answers

    data = TrainingData(torch.tensor(store.images), torch.tensor(store.labels), store.classes)
    method = build("erm", {"network": "pixel-net"}, data, Streams(0, torch.device("cpu")))
    assert Checkpoint(V1 / "checkpoint.safetensors", "abc").restore(method) == {
        "history": {"step": 1}
    }
    assert method.optimisers[0].state


def test_an_old_output_folder_is_accepted(tmp_path):
    output = shutil.copytree(V1 / "debias", tmp_path / "model")
    delivery.claim(output, "debias")
    assert Classifier.load(output).classes == ("a", "b", "c")


def test_a_run_of_an_old_results_folder_is_named_as_out_of_date_and_kept(tmp_path):
    folder = tmp_path / files.read_document(V1 / "record.json", "record")["job"]["folder"]
    folder.mkdir(parents=True)
    shutil.copy(V1 / "record.json", folder)
    (outdated,) = gather(Runs(config.Config()), tmp_path)["outdated"]
    assert outdated["experiment"] == "irmcon-ipw"
    assert (folder / "record.json").read_bytes() == (V1 / "record.json").read_bytes()
