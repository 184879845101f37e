import csv
import io
import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from PIL import Image, PngImagePlugin
from typer.testing import CliRunner

import figureground
from figureground import Classifier
from figureground.cli import app
from figureground.support import files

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
        ("export model -o m.onnx --images photos", "Add --int8"),
        ("export model -o m.onnx --int8 --images gone", "gone does not exist"),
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


@pytest.mark.parametrize(
    ("splits", "scored", "said"),
    [
        ("train val", "validation", "Scoring the validation split: 3 of the 6 images"),
        ("train val test", "test", "Scoring the test split: 3 of the 9 images"),
        ("train", "train", "training images are scored"),
    ],
)
def test_evaluate_says_which_split_it_scored(folder, splits, scored, said):
    for split in splits.split():
        shutil.copytree(folder / "photos", folder / "split" / split)
    arguments = "evaluate", folder / "model", folder / "split"
    done = command(*arguments, "--json")
    assert [json.loads(done.stdout)[key] for key in ("split", "images")] == [scored, 3]
    assert said in done.stderr
    assert f"On 3 images of the {scored} split" in command(*arguments).stdout


def test_evaluate_leaves_out_the_images_that_the_model_was_trained_on(folder):
    def trained_on(*names):
        checksums = [files.sha256(folder / "photos" / name / "a.png")[:16] for name in names]
        files.write_document(
            folder / "model/trained-on.json", "trained-on", {"checksums": checksums}
        )

    trained_on("=red", "grün")
    shutil.copy(folder / "photos" / "=red" / "a.png", folder / "photos" / "=red" / "renamed.png")
    Image.new("RGB", (9, 9), "red").save(folder / "photos" / "007" / "wrong.png")
    for model in (folder / "model", Classifier.load(folder / "model")):
        scores = figureground.evaluate(model, folder / "photos")
        assert [scores[key] for key in ("images", "trained_on", "accuracy")] == [2, 3, 0.5]
    done = command("evaluate", folder / "model", folder / "photos")
    assert "On 2 images, leaving out 3 that the model was trained on" in done.stdout

    trained_on(*NAMES)
    (folder / "photos" / "007" / "wrong.png").unlink()
    done = command("evaluate", folder / "model", folder / "photos")
    assert (done.exit_code, done.stdout) == (1, "")
    assert "trained on all 4 images" in done.stderr


def test_explain_replaces_its_own_pictures_and_none_of_the_users(folder):
    model, photos = Classifier("small-cnn", (3, 32, 32), NAMES).eval(), folder / "photos"
    (theirs := folder / "why" / "grün" / "a.png.png").parent.mkdir(parents=True)
    shutil.copy(folder / "grey.png", theirs)
    for output in (folder / "grey.png", folder / "why"):
        before = {path: path.read_bytes() for path in folder.rglob("*.png")}
        with pytest.raises(figureground.FiguregroundError, match="not an earlier output"):
            figureground.explain(model, photos, output)
        assert {path: path.read_bytes() for path in folder.rglob("*.png")} == before

    sheet = folder / "why.png"
    figureground.explain(model, (folder / "grey.png").read_bytes(), sheet)
    figureground.explain(model, photos, sheet)
    edited = Image.open(sheet)
    assert edited.height == 3 * 300 + 44

    (kept := PngImagePlugin.PngInfo()).add_text("comment", edited.info["comment"])
    edited.putpixel((0, 0), (1, 2, 3))
    edited.save(sheet, pnginfo=kept)
    with pytest.raises(figureground.FiguregroundError, match="not an earlier output"):
        figureground.explain(model, photos, sheet)


@pytest.mark.parametrize(
    "content", [b"notes", onnx.ModelProto(doc_string="mine").SerializeToString()]
)
def test_export_keeps_a_file_of_the_users(folder, content):
    (folder / "mine.onnx").write_bytes(content)
    done = command("export", folder / "model", "-o", folder / "mine.onnx")
    assert (done.exit_code, (folder / "mine.onnx").read_bytes()) == (1, content)
    assert "not an earlier output" in done.stderr


def encoded(pixels):
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def channels_first(pixels):
    return torch.tensor(pixels).permute(2, 0, 1)


FORMS = {
    "bytes": encoded,
    "PIL": Image.fromarray,
    "PIL with alpha": lambda pixels: Image.fromarray(pixels).convert("RGBA"),
    "(H, W, 3)": lambda pixels: pixels,
    "(H, W, 3) floats": lambda pixels: pixels / 255,
    "a reversed view": lambda pixels: pixels[..., ::-1].copy()[..., ::-1],
    "(3, H, W)": lambda pixels: pixels.transpose(2, 0, 1),
    "a tensor": channels_first,
    "a tensor with alpha": lambda pixels: channels_first(np.insert(pixels, 3, 255, 2)),
    "a float tensor": lambda pixels: (channels_first(pixels) / 255).requires_grad_(),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("network", [("mlp", (3, 16, 16)), ("mlp", (1, 16, 16), "centre-ink")])
def test_a_photograph_in_memory_is_read_as_its_file(tmp_path, form, network):
    model = Classifier(*network[:2], "abc", *network[2:])
    model.crop = model.crop if model.framing else ("centre", 0.8)
    pixels = np.random.default_rng(0).integers(0, 256, (2, 40, 30, 3), "u1")
    for number, each in enumerate(pixels):
        Image.fromarray(each).save(tmp_path / f"{number}.png")
    rows = [pytest.approx(row | {"path": None}) for row in figureground.predict(model, tmp_path)]
    prepared = np.stack([model.prepare(each.transpose(2, 0, 1)) for each in pixels])
    photos = list(map(form, pixels))

    assert np.array_equal(model.prepare(photos[0]), prepared[0])
    assert np.array_equal(model.prepare(photos), prepared)
    assert np.array_equal(model.predict(photos[0]), model.predict(prepared[:1]))
    for several in (photos, pixels, list(prepared)):
        assert np.array_equal(model.predict(several), model.predict(prepared))
    assert figureground.predict(model, photos[0]) == rows[:1]
    for several in (photos, iter(photos), pixels):
        assert figureground.predict(model, several) == rows


def test_bytes_are_decoded_as_their_file_is(folder):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (400, 500, 3), "u1"))
    (turned := noise.getexif())[0x0112] = 6
    noise.save(path := folder / "turned.jpg", exif=turned)
    model = Classifier("mlp", (3, 16, 16), NAMES)
    of_file, of_bytes = figureground.predict(model, [path, path.read_bytes()])
    assert of_bytes == of_file | {"path": None}
    with pytest.raises(figureground.FiguregroundError, match="The image cannot be read"):
        figureground.predict(model, path.read_bytes()[:2000])


def test_paths_and_photographs_keep_their_order(folder):
    red, blue = (Image.new("RGB", (9, 9), colour) for colour in ("red", "blue"))
    rows = figureground.predict(folder / "model", [red, folder / "grey.png", blue], threshold=0.5)
    assert [row["label"] for row in rows] == ["=red", "none of these", "007"]
    assert [row["path"] for row in rows] == [None, str(folder / "grey.png"), None]


@pytest.mark.parametrize(
    "photo",
    [
        torch.linspace(-2, 2, 192).view(3, 8, 8),
        torch.full((3, 8, 8), 200.0),
        torch.full((3, 8, 8), torch.nan),
        np.ones((8, 8, 3), int),
        np.ones((8, 8, 5), "u1"),
        None,
    ],
    ids=["normalised", "floats to 255", "NaN", "int64", "five channels", "a failed imread"],
)
def test_an_array_that_would_be_misread_is_refused(folder, photo):
    model = Classifier.load(folder / "model")
    for function in (model.prepare, partial(figureground.predict, model)):
        with pytest.raises(figureground.FiguregroundError, match="A photograph is a PIL image"):
            function(photo)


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
    assert str(Path(figureground.__file__).parent).encode() not in (folder / "m.onnx").read_bytes()


def test_int8_counts_the_answers_that_change_and_may_replace_our_own_export(folder):
    """The first weights of green exceed those of red by less than 8 bits can hold."""
    model = Classifier.load(folder / "model")
    model.network[1].weight.data[:2, -1] = 1  # which sets the scale of both
    model.network[1].weight.data[1, 256:512] *= 1.001
    Image.new("RGB", (9, 9), (200, 200, 0)).save(folder / "photos" / "yellow.png")
    model.save(folder / "model")
    words = "export", folder / "model", "-o", folder / "m.onnx", "--int8"

    assert "To count them, give --images" in command(*words).stderr
    result = figureground.export(model, folder / "m.onnx", int8=True, images=folder / "photos")
    yellow = str(folder / "photos" / "yellow.png")
    assert result["changed"] == [{"path": yellow, "before": "grün", "after": "=red"}]
    assert result["images"] == 4
    assert result["bytes"] == (folder / "m.onnx").stat().st_size < 0.4 * result["float_bytes"]
    session = onnxruntime.InferenceSession(folder / "m.onnx")
    assert session.run(["label"], {"images": np.asarray(Image.open(yellow))[None]})[0] == ["=red"]
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == list(NAMES)


def test_a_glyph_model_exports_with_its_centring(tmp_path, printed):
    model = Classifier("stroke-net", (1, 32, 32), "abc", "centre-ink")
    model.temperature = 0.05  # so that an untrained network's answers differ
    figureground.export(model, tmp_path / "m.onnx")
    photos = 255 - np.pad(printed.images, ((0, 0), (0, 0), (0, 90), (7, 0))).repeat(3, 1)
    photos[:3] = np.array([0, 131, 255])[:, None, None, None]  # blank
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    (found,) = session.run(["probabilities"], {"images": photos.transpose(0, 2, 3, 1)})
    expected = model.predict(np.stack(list(map(model.prepare, photos))))
    assert np.abs(found - expected).max() < 0.005 < expected.std(0).max()
