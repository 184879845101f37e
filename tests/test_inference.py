import csv
import io
import json

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

import figureground
from figureground import Classifier
from figureground.cli import app

NAMES = ("=red", "grün", "007")


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def folder(tmp_path):
    """A model that names the strongest colour channel, and one photo of each class."""
    model = Classifier("mlp", (3, 16, 16), NAMES)
    for layer in model.network[1::2]:
        torch.nn.init.eye_(layer.weight), torch.nn.init.zeros_(layer.bias)
    model.network[1].weight.data[:3] = torch.eye(3).repeat_interleave(256, 1) / 32
    model.save(tmp_path / "model")
    for name, colour in zip(NAMES, ("red", "lime", "blue"), strict=True):
        (tmp_path / "photos" / name).mkdir(parents=True)
        Image.new("RGB", (30, 50), colour).save(tmp_path / "photos" / name / "a.png")
    Image.new("RGB", (9, 9), "grey").save(tmp_path / "grey.png")
    return tmp_path


def test_predict_prints_every_readable_image_and_names_the_others(folder):
    for name in ("x.png", "y.jpg"):
        (folder / "photos" / name).write_text("no image")
    done = command(
        "predict", folder / "model", folder / "photos", folder / "grey.png", "--threshold", 0.5
    )
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [row["label"] for row in rows] == ["007", "'=red", "grün", "none of these"]
    assert (rows[3]["path"], rows[3]["confidence"]) == (str(folder / "grey.png"), "0.3333")
    assert done.exit_code == 1
    assert "x.png: not an image" in done.stderr
    assert "y.jpg" in done.stderr


def test_evaluate_allows_missing_classes_but_not_unknown_ones(folder):
    (folder / "photos" / "007" / "a.png").rename(folder / "photos" / "grün" / "blue.png")
    arguments = "evaluate", folder / "model", folder / "photos"
    done = command(*arguments, "--json", "--threshold", 0.5, "--unknown", folder / "grey.png")
    scores = json.loads(done.stdout)
    assert (scores["accuracy"], scores["balanced_accuracy"]) == (2 / 3, 0.75)
    assert (scores["worst_classes"], scores["false_accepts"]["rate"]) == (["grün"], 0)
    assert "66.7%" in command(*arguments).stdout
    (folder / "photos" / "grün").rename(folder / "photos" / "green")
    assert "Unknown to the model: the class 'green'" in command(*arguments).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("predict photos grey.png", "photos holds no figureground model"),
        ("predict model gone.png", "gone.png does not exist"),
        ("predict model grey.png --threshold 50", "threshold: should be from 0 to 1"),
        ("export model -o grey.png", "ends in .onnx"),
        ("explain model grey.png -o grey.png", "other than the image"),
        ("learn gone -o out", "gone does not exist"),
        ("learn photos -o out --effort fast", "effort: unknown value 'fast'"),
        ("learn photos -o out --set updates", "write KEY=VALUE"),
        ("audit photos -o model", "figureground did not put there"),
    ],
)
def test_bad_input_gets_a_message_and_changes_nothing(folder, monkeypatch, words, message):
    monkeypatch.chdir(folder)
    before = sorted(folder.rglob("*"))
    done = command(*words.split())
    assert (done.exit_code, done.stdout) == (1, "")
    assert message in done.stderr
    assert sorted(folder.rglob("*")) == before


def test_the_onnx_file_needs_only_onnxruntime(folder):
    assert (
        command("export", folder / "model", "-o", folder / "m.onnx", "--threshold", 0.5).exit_code
        == 0
    )
    session = onnxruntime.InferenceSession(folder / "m.onnx")
    colours = np.array([[0, 250, 0], [240, 9, 9], [99, 99, 99]], "u1")[:, None, None]
    for count, height, width in ((3, 120, 75), (1, 5, 7)):
        photos = np.tile(colours[:count], (1, height, width, 1))
        (labels,) = session.run(["label"], {"images": photos})
        assert labels.tolist() == ["grün", "=red", "none of these"][:count]
    described = session.get_modelmeta().custom_metadata_map
    assert (json.loads(described["classes"]), described["threshold"]) == (list(NAMES), "0.5")
    assert b"exporting.py" not in (folder / "m.onnx").read_bytes()


def test_a_glyph_model_exports_with_its_centring(tmp_path, printed):
    model = Classifier("stroke-net", (1, 32, 32), "abc", "centre-ink")
    model.temperature = 0.05  # so that an untrained network's answers differ
    figureground.export(model, tmp_path / "m.onnx")
    photos = 255 - np.pad(printed.images, ((0, 0), (0, 0), (0, 90), (7, 0))).repeat(3, 1)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    (found,) = session.run(["probabilities"], {"images": photos.transpose(0, 2, 3, 1)})
    expected = model.predict(np.stack(list(map(model.prepare, photos))))
    assert np.abs(found - expected).max() < 0.005 < expected.std(0).max()
