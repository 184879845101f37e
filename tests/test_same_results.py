"""The check that holds revisions honest, on output folders that are written here."""

import json
import subprocess

import numpy as np
import pytest
import safetensors.numpy

from figureground.engine.declarations import settings_class
from figureground.specs.settings import REMOVAL
from figureground.support import registry
from tools import same_results

PHOTOS = np.random.default_rng(0).integers(0, 256, (6, 3, 4, 4), "u1")
FEATURES = np.random.default_rng(1).normal(size=(6, 5, 1, 1)).astype("f2")
STORES = {"ingest": {"images": PHOTOS}, "pool": {"images": PHOTOS // 2, "features": FEATURES}}


def write_job(folder, stage, revisions, settings=()):
    folder.mkdir(parents=True)
    job = {"stage": stage, "settings": dict(settings), "revisions": revisions}
    (folder / "record.json").write_text(json.dumps({"job": job, "upstream": {}, "results": {}}))


@pytest.fixture
def compare(tmp_path):
    """Compares the outputs of a command with those that the arguments change."""

    def write(name, weight=1.0, label="cat", report=(), lr=0.1, revisions=(), stores=STORES):
        output, revisions = tmp_path / name / "model", dict(revisions)
        training = {"method": "erm", "options": {"optimiser": {"lr": lr}}, "internal": name}
        trained = {key: value for key, value in revisions.items() if key == "method erm"}
        write_job(output / ".figureground" / "run", "train", trained, training)
        for stage, arrays in stores.items():
            own = {f"stage {stage}": revisions.get(f"stage {stage}", 1)}
            write_job(store := output / ".figureground" / stage, stage, own)
            (store / "store.json").write_text("{}")
            for key, array in arrays.items():
                np.save(store / f"{key}.npy", array)
        weights = {"weight": np.full(3, weight, "f4")}
        safetensors.numpy.save_file(weights, output / "model.safetensors", {"written by": name})
        (output / "splits.csv").write_text(f"path,label\na.png,{label}\n")
        said = {"finding": name, "verdict": "yes", "scores": {"accuracy": 0.5}} | dict(report)
        (output / "report.json").write_text(json.dumps(said))
        (output.parent / "seconds.txt").write_text("1")
        return output.parent

    def run(is_strict=False, **changes):
        return same_results.report("case", write("before"), write("after", **changes), is_strict)

    return run


def test_prose_new_keys_and_the_layout_of_stores_may_change(compare):
    stores = {"decode": {"images": PHOTOS[::-1, ..., ::-1]}, "features": {"features": FEATURES}}
    assert compare(is_strict=True, report={"cues": [1]}, stores=stores)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"weight": np.nextafter(np.float32(1), np.float32(2))}, "model.safetensors: 1 changed"),
        ({"label": "dog"}, "splits.csv: 1 changed; column label"),
        ({"report": {"scores": {"accuracy": 0.51}}}, "scores.accuracy was 0.5, is 0.51"),
        ({"report": {"scores": {}}}, "scores.accuracy was 0.5, is nothing"),
        ({"report": {"verdict": "no"}}, "verdict was yes, is no"),
        ({"stores": STORES | {"ingest": {"images": PHOTOS[1:]}}}, "1 rows of images"),
        ({"stores": STORES | {"pool": {"features": 2 * FEATURES}}}, "6 rows of features"),
        ({"weight": 2, "revisions": {"method erm": 1}}, "no revision or setting"),
    ],
)
def test_a_moved_result_fails_and_is_named(compare, capsys, change, said):
    assert not compare(**change)
    assert said in capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"revisions": {"method erm": 2}}, "the revision of method erm went from 1 to 2"),
        ({"lr": 0.2}, "the setting erm optimiser.lr went from 0.1 to 0.2"),
    ],
)
@pytest.mark.parametrize("is_strict", [False, True])
def test_a_revision_or_a_setting_excuses_it(compare, capsys, change, said, is_strict):
    assert compare(is_strict, weight=2, **change) != is_strict
    assert said in capsys.readouterr().out


@pytest.mark.parametrize(
    ("raised", "passes"), [("stage ingest", True), ("stage pool", False), ("method erm", False)]
)
def test_only_a_revision_behind_a_store_excuses_it(compare, raised, passes):
    stores = STORES | {"ingest": {"images": 255 - PHOTOS}}
    assert compare(stores=stores, revisions={raised: 2}) == passes


def test_the_cases_cover_every_method():
    cases = [case for name, case in same_results.load_cases().items() if name != "quick"]
    presets = [same_results.preset_for(c, same_results.ROOT) for c in cases if "studies" in c]
    trained = {
        experiment.get("method", name)
        for preset in presets
        for study in preset["studies"].values()
        for name, experiment in study["experiments"].items()
    }
    helpers = {helper for name in trained for helper in settings_class(name).earlier().values()}
    # The cases of `debias` reach the removal of cues, which no study can name.
    assert trained | helpers | {REMOVAL} == set(registry.names("methods"))


def test_commits_with_the_same_code_need_no_run(tmp_path, monkeypatch, capsys):
    (tmp_path / "Snakefile").write_text("one")
    author = "-c", "user.name=A", "-c", "user.email=a@example.org"
    for words in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "One"]):
        subprocess.run(["git", *words], cwd=tmp_path, check=True, capture_output=True)
    monkeypatch.setattr(same_results, "ROOT", tmp_path)
    (tmp_path / "README.md").write_text("Docs are not code.")
    assert same_results.main(["HEAD"]) == 0
    assert "Nothing to compare" in capsys.readouterr().out
    (tmp_path / "Snakefile").write_text("two")
    assert [same_results.code_of(commit) for commit in ("HEAD", None)] == [
        {"Snakefile": b"one"},
        {"Snakefile": b"two"},
    ]
