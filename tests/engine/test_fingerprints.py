"""What a fingerprint must tell apart."""

import re
import sys
import tomllib

import pytest

from figureground.engine import fingerprints
from figureground.specs.config import Config
from figureground.studies.runs import Runs
from figureground.support import layout, provenance, registry


def job(study, experiment, **config):
    runs = Runs(Config(preset="laptop", studies=study, experiments=experiment, **config))
    return runs.job(runs.requested()[0])


def test_two_editions_of_a_data_set():
    first, second = (
        job("signs", "real2sim", sources=s) for s in (None, {"gtsrb": "gtsrb-repacked"})
    )
    for name in ("train", "test"):
        assert first.inputs[name].fingerprint != second.inputs[name].fingerprint


def test_precision_for_a_training_but_not_for_its_data():
    mixed, full = (job("bar", "erm", precision=p).inputs["train"] for p in ("mixed", "full"))
    assert mixed.fingerprint != full.fingerprint
    assert mixed.inputs["data"].fingerprint == full.inputs["data"].fingerprint


def test_other_weights_under_the_same_name(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "fetched", lambda kind: tmp_path)

    def fingerprint(content):
        (tmp_path / "resnet18.a1_in1k.safetensors").write_bytes(content)
        fingerprints.forget()
        return job("bar-pretrained", "erm").inputs["train"].fingerprint

    try:
        assert fingerprint(b"one") == fingerprint(b"one") != fingerprint(b"another")
    finally:
        fingerprints.forget()


#: The dependencies that touch no pixel and no number of a result.
BOOKKEEPING = """pooch filelock huggingface-hub jinja2 joblib onnx onnxscript psutil pydantic pyyaml
requests rich safetensors tabulate tqdm typer typing-extensions"""


@pytest.mark.skipif(not layout.IS_CHECKOUT, reason="needs pyproject.toml")
def test_every_library_that_can_move_a_number_is_recorded():
    project = tomllib.loads((layout.ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    names = {re.match(r"[\w-]+", line)[0].lower() for line in project["dependencies"]}
    assert names - set(BOOKKEEPING.split()) - set(provenance.LIBRARIES) == set()


def test_hashes_of_code_are_recalled_only_while_no_file_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "PACKAGE", tmp_path)
    monkeypatch.setattr(fingerprints, "KNOWN", known := {})
    (tmp_path / "a.py").write_text("A = 1")
    cache = fingerprints.CodeCache(tmp_path)
    known["a"] = {"a": "hash"}
    cache.keep()
    for text, recalled in (("A = 2", {}), ("A = 1", {"a": {"a": "hash"}})):
        known.clear()
        (tmp_path / "a.py").write_text(text)
        fingerprints.CodeCache(tmp_path)
        assert known == recalled


def test_the_files_that_a_users_method_imports_count(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    text = (layout.ROOT / "examples" / "confidence_penalty.py").read_text("utf-8")
    sources = {
        "lab/mine.py": f"from lab_weights import WEIGHT\n{text.replace('= 0.1', '= WEIGHT')}",
        "lab/lab_weights.py": "from lab_package.inner import HALF\nWEIGHT = HALF / 5",
        "lab_package/__init__.py": "",
        "lab_package/inner.py": "from .deep import ONE\nHALF = ONE / 2",
        "lab_package/deep.py": "ONE = 1",
        "lab/unused.py": "",
    }

    def code(edited="", added=""):
        for name, content in sources.items():
            (path := tmp_path / name).parent.mkdir(exist_ok=True)
            path.write_text(f"{content}\n{added if name == edited else ''}", "utf-8")
        fingerprints.forget()
        return fingerprints.code_hash(("lab/mine.py",))

    first = code()
    assert registry.load("methods", "lab/mine.py").Settings().weight == 0.1
    assert code("lab/unused.py", "OTHER = 1") == code("lab/lab_weights.py", "# a note") == first
    assert code("lab/lab_weights.py", "WEIGHT = 1") != first
    assert code("lab_package/deep.py", "ONE = 2") != first
    fingerprints.forget()


def test_the_number_of_photos_that_calibration_takes_counts():
    reached = fingerprints.module_hashes(("figureground.stages.evaluate::run",))
    assert "figureground.specs.artwork" in reached
