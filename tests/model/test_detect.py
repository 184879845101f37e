"""One small detector is trained, and serves every test here."""

import csv
import json
import shutil
from types import SimpleNamespace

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
from figureground.model.networks import proposer
from figureground.model.searches import prevails
from figureground.model.searches.artwork import AREA_POWER, CROP_FILL
from figureground.report import learn
from figureground.report.page import Page
from figureground.studies.planner import Plan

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


def test_it_says_in_which_frame_of_a_video_it_finds_what(model, photos, write_video, tmp_path):
    empty, two = (np.asarray(Image.open(photos / name))[:124] for name in ("empty.png", "two.png"))
    video = write_video(tmp_path / "drive.mp4", [empty, empty, two, two])
    outputs = {"coco": tmp_path / "found.json", "draw": tmp_path / "drawn"}
    rows = figureground.detect(model, [video, photos / "empty.png"], LEAST, every=2, **outputs)
    assert sorted((r["frame"], r["time"], r["label"]) for r in rows) == [
        (2, 0.2, name) for name in PLACES
    ]
    images = json.loads(outputs["coco"].read_bytes())["images"]
    assert [image.get("frame") for image in images] == [0, 2, None]
    assert (outputs["draw"] / "drive-000002-boxes.jpg").is_file()


@pytest.fixture
def choosy(model, photos, monkeypatch):
    """The model with a threshold that only one of the two crops passes, and that crop's class."""
    monkeypatch.setattr("figureground.model.detector.THRESHOLD", LEAST)
    loaded, photo = Classifier.load(model), Image.open(photos / "two.png")
    confidence = {}
    for row in figureground.detect(loaded, photo):
        around = proposer.widened(torch.tensor([[row[edge] for edge in EDGES]]), CROP_FILL)
        confidence[row["label"]] = loaded.predict(photo.crop(around[0].tolist())).max()
    loaded.threshold = float(np.mean([*confidence.values()]))
    return loaded, max(confidence, key=confidence.get)


def test_the_models_threshold_drops_boxes_unless_another_is_given(choosy, photos):
    model, surer = choosy
    assert [row["label"] for row in figureground.detect(model, photos)] == [surer]
    assert len(figureground.detect(model, photos, LEAST)) == 2


def test_learn_scores_its_detector_on_photos_with_boxes(model, photos, tmp_path):
    (photos / "classes.txt").write_text("warning\nother")
    (drawings := tmp_path / "drawings").mkdir()
    for name, place in PLACES.items():
        Image.open(photos / "two.png").crop(place).save(drawings / f"{name}.png")
    values = {"command": "learn", "templates": drawings, "scenes": True, "photos": photos}

    def plan(boxes):
        (photos / "two.txt").write_text(boxes)
        return Plan({"results": str(tmp_path / "results"), "own": {"finder": values}})

    with pytest.raises(FiguregroundError, match="has only the class 'other'"):
        plan("1 0.5 0.5 0.1 0.1")
    before = plan("0 0.5 0.5 0.1 0.1").by_folder
    after = plan(f"0 {120 / 190} 0.48 {100 / 190} 0.8\n1 0.1 0.9 0.1 0.1").by_folder
    (job,) = (job for folder, job in after.items() if folder not in before)
    assert job.stage == "page"

    shutil.copytree(model, tmp_path / "model")
    page, report, evaluated = Page("", ""), {}, SimpleNamespace(folder=tmp_path)
    learn._add_detection(job, evaluated, page, report, torch.device("cpu"))
    assert report["detection"] == figureground.evaluate(model, photos)
    assert "Its mAP is 100" in report["finding"]
    assert "'other'" in report["warnings"][0]


def test_evaluate_reads_boxes(model, photos):
    (photos / "classes.txt").write_text("warning\ndot")
    (photos / "two.txt").write_text(f"0 {120 / 190} 0.48 {100 / 190} 0.8\n1 0.1 0.9 0.1 0.1")
    scores = figureground.evaluate(model, photos)
    assert scores["classes"] == pytest.approx({"warning": 1, "dot": 0})
    assert "mAP" in CliRunner().invoke(app, ["evaluate", str(model), str(photos)]).stdout


def test_the_onnx_file_gives_the_same_boxes(choosy, photos, tmp_path):
    model, _ = choosy
    figureground.export(model, tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    empty, two = (np.asarray(Image.open(photos / name)) for name in ("empty.png", "two.png"))
    twice = np.hstack([two, np.pad(two, ((0, 0), (66, 0), (0, 0)), "edge")])
    for photo, count in ((twice, 2), (empty, 0)):
        rows = figureground.detect(model, photo)
        labels, boxes = session.run(["label", "boxes"], {"images": photo[None]})
        assert len(rows) == count
        assert labels.tolist() == [row["label"] for row in rows]
        expected = sorted([row[edge] for edge in EDGES] for row in rows)  # the two are equally sure
        assert np.ravel(sorted(boxes.tolist())) == pytest.approx(np.ravel(expected), abs=0.5)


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
        kept = prevails(
            boxes, torch.tensor([whole, 0.9, 0.5, 0.9]) * ops.box_area(boxes) ** AREA_POWER
        )
        assert kept.tolist() == [stays, not stays, True, False]
