"""One small detector is trained, and serves every test here."""

import csv
import json

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image
from torchvision import ops
from typer.testing import CliRunner

import figureground
from figureground import Classifier, FiguregroundError
from figureground.cli import app
from figureground.model.detector import prevails

#: Where each drawing is pasted: a small one, and one that fills most of the frame.
PLACES = {"blue": (12, 30, 36, 54), "warning": (70, 10, 170, 110)}
EDGES = ("x1", "y1", "x2", "y2")
LEAST = 0.25  # so short a training leaves it unsure


@pytest.fixture(scope="module")
def model(make_method, tmp_path_factory):
    mild = {"fade": 0.2, "damage": 0, "light": 0.2, "blur": 0.3, "dusk": 0.2, "overexposed": 0}
    options = {"updates": 100, "size": 40, "batch_size": 12, "scenery": 9, "conditions": mild}
    method = make_method("sign-detector", mined=4, found=4, **options)
    for step in range(method.steps):
        method.step(step)
    method.classifier.save(folder := tmp_path_factory.mktemp("detector"))
    return folder


@pytest.fixture
def photos(tmp_path, signs):
    (folder := tmp_path / "photos").mkdir()
    photo = Image.new("RGB", (190, 125), (110, 120, 110))
    photo.save(folder / "empty.png")
    for name, (left, top, right, bottom) in PLACES.items():
        drawing = Image.fromarray(signs.images[signs.classes.index(name)].transpose(1, 2, 0))
        drawing = drawing.resize((right - left, bottom - top))
        photo.paste(drawing, (left, top), drawing)
    photo.save(folder / "two.png")
    return folder


def test_it_finds_small_and_large_objects_and_none_in_an_empty_photo(model, photos, tmp_path):
    words = ["detect", model, photos, "--threshold", LEAST, "--draw", tmp_path / "drawn"]
    done = CliRunner().invoke(app, [*map(str, words), "--coco", str(tmp_path / "found.json")])
    assert done.stdout.startswith("path,label,confidence,x1,y1,x2,y2")
    rows = sorted(csv.DictReader(done.stdout.splitlines()), key=lambda row: row["label"])
    assert [(row["path"][-7:], row["label"]) for row in rows] == [("two.png", n) for n in PLACES]
    boxes = torch.tensor([[float(row[edge]) for edge in EDGES] for row in rows])
    assert ops.box_iou(boxes, torch.tensor([*PLACES.values()])).diag().min() > 0.5
    assert Image.open(tmp_path / "drawn" / "two-boxes.jpg").size == (190, 125)
    written = json.loads((tmp_path / "found.json").read_bytes())
    assert (len(written["images"]), len(written["annotations"])) == (2, 2)


def test_evaluate_reads_boxes(model, photos):
    (photos / "classes.txt").write_text("warning\ndot")
    (photos / "two.txt").write_text(f"0 {120 / 190} 0.48 {100 / 190} 0.8\n1 0.1 0.9 0.1 0.1")
    scores = figureground.evaluate(model, photos)
    assert scores["classes"] == pytest.approx({"warning": 1, "dot": 0})
    assert "mAP" in CliRunner().invoke(app, ["evaluate", str(model), str(photos)]).stdout


def test_the_onnx_file_gives_the_same_boxes(model, photos, tmp_path):
    figureground.export(model, tmp_path / "m.onnx", LEAST)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    for name, count in (("two.png", 2), ("empty.png", 0)):
        photo = np.asarray(Image.open(photos / name))
        rows = figureground.detect(model, photo, LEAST)
        labels, boxes = session.run(["label", "boxes"], {"images": photo[None]})
        assert len(rows) == count
        assert labels.tolist() == [row["label"] for row in rows]
        assert boxes.ravel() == pytest.approx([row[e] for row in rows for e in EDGES], abs=0.5)


def test_int8_compares_the_labels_of_each_photo(model, photos, tmp_path):
    result = figureground.export(model, tmp_path / "m.onnx", LEAST, int8=True, images=photos)
    assert (result["images"], result["changed"]) == (2, [])
    assert result["bytes"] < 0.6 * result["float_bytes"]


def test_annotations_are_never_overwritten(model, photos):
    (photos / "truth.json").write_text("{}")
    with pytest.raises(FiguregroundError, match="not an earlier output"):
        figureground.detect(model, photos, coco=photos / "truth.json")


def test_drawing_replaces_only_its_own_pictures_and_searches_all_others(model, photos):
    (theirs := photos / "two-boxes.jpg").write_bytes(content := (photos / "two.png").read_bytes())
    for _ in range(2):
        rows = figureground.detect(model, photos, LEAST, draw=photos)
        assert {row["path"] for row in rows} == {str(theirs), str(photos / "two.png")}
    assert theirs.read_bytes() == content
    drawn = ["empty-boxes.jpg", "two-2-boxes.jpg", "two-boxes-boxes.jpg", "two-boxes.jpg"]
    assert sorted(path.name for path in photos.glob("*.jpg")) == drawn


def test_a_model_of_crops_says_which_command_to_run(photos):
    with pytest.raises(FiguregroundError, match="learn TEMPLATES -o DIR --scenes"):
        figureground.detect(Classifier("pixel-net", (3, 8, 8), "ab"), photos)


def test_of_nested_boxes_the_whole_stays_unless_it_is_far_less_sure():
    boxes = torch.tensor([[0.0, 0, 50, 50], [10, 10, 30, 30], [45, 0, 70, 20], [80, 0, 80, 9]])
    for whole, stays in ((0.85, True), (0.3, False)):
        kept = prevails(boxes, torch.tensor([whole, 0.9, 0.5, 0.9]))
        assert kept.tolist() == [stays, not stays, True, False]
