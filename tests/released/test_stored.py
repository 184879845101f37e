"""What users stored with an earlier release opens whole, and its models answer as they did.

Each folder was written by the commit of its name, and only its paths were made relative.
The models of 59cfd61 were trained for a few steps. So that they zip small and their answers depend
on the photo, their large tensors were rounded and some statistics refitted. That commit then saved
them again, exported them and wrote answers.json. Its configs are the examples of its docs.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import yaml
from PIL import Image

import figureground
from figureground import Classifier
from figureground.data.onnx_models import OnnxModel
from figureground.engine import delivery
from figureground.report.summary import gather
from figureground.specs.config import Config
from figureground.studies.planner import Plan
from figureground.studies.runs import Runs
from figureground.support import files

HERE = Path(__file__).parent
FIRST, RELEASE = HERE / "c046983", HERE / "59cfd61"
ANSWERS = json.loads((RELEASE / "answers.json").read_bytes())
PHOTOS = sorted(RELEASE.glob("photos/*.png"))
BLOCKS = np.random.default_rng(1).integers(0, 256, (4, 3, 5, 6), "u1").repeat(7, 2).repeat(7, 3)


def each(*patterns):
    paths = sorted(path for pattern in patterns for path in HERE.glob(pattern))
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(HERE)))


@pytest.fixture
def unzipped(tmp_path):
    def unzip(name):
        shutil.unpack_archive(RELEASE / f"{name}.zip", tmp_path / name)
        return tmp_path / name

    return unzip


@pytest.mark.parametrize("name", ANSWERS)
def test_a_model_answers_as_it_did_and_again_once_saved(name, unzipped, tmp_path):
    folder, photos = unzipped(f"models/{name}"), [Image.open(path) for path in PHOTOS]
    # timm's features are rounded to 256 levels, and another CPU may round a few the other way.
    tolerance = 0.02 if name == "linked-timm" else 5e-4
    expected = pytest.approx(np.array(ANSWERS[name]["probabilities"]), abs=tolerance)
    model = Classifier.load(folder)
    assert model.predict(photos) == expected
    assert [row["label"] for row in figureground.predict(folder, PHOTOS)] == ANSWERS[name]["labels"]

    model.save(tmp_path / "again")
    stored, again = json.loads((folder / "model.json").read_bytes()), tmp_path / "again"
    shutil.rmtree(folder)
    model = Classifier.load(again)
    assert model.predict(photos) == expected
    assert [list(model.classes), model.threshold] == [stored["classes"], stored["threshold"]]


@pytest.mark.parametrize("name", ["debias", "glyphs"])
def test_a_model_of_the_first_format_answers_as_it_did(name):
    expected = json.loads((FIRST / "probabilities.json").read_bytes())[name]
    model = Classifier.load(FIRST / name)
    found = model.predict(np.stack([model.prepare(photo) for photo in BLOCKS]))
    assert found == pytest.approx(np.array(expected), abs=1e-3)


def test_a_detector_finds_the_same_boxes_and_replaces_its_earlier_file(unzipped, tmp_path):
    coco = shutil.copy(RELEASE / "detections.json", tmp_path / "found.json")
    stored = json.loads(coco.read_bytes())
    figureground.detect(unzipped("models/detector"), PHOTOS, threshold=0, coco=coco)
    found = json.loads(coco.read_bytes())
    assert [image["file_name"] for image in found["images"]] == list(map(str, PHOTOS))
    assert found["categories"] == stored["categories"]
    for new, old in zip(found["annotations"], stored["annotations"], strict=True):
        assert (new["image_id"], new["category_id"]) == (old["image_id"], old["category_id"])
        assert new["bbox"] == pytest.approx(old["bbox"], abs=0.15)
        assert new["score"] == pytest.approx(old["score"], abs=1.5e-4)


def test_an_exported_detector_agrees_with_its_model(unzipped):
    session = onnxruntime.InferenceSession(unzipped("detector-onnx") / "model.onnx")
    photo = np.asarray(Image.open(PHOTOS[0]))
    labels, boxes = session.run(["label", "boxes"], {"images": photo[None]})
    rows = figureground.detect(unzipped("models/detector"), photo, threshold=0)
    assert [row["label"] for row in rows] == labels.tolist() != []
    corners = [[row[key] for key in ("x1", "y1", "x2", "y2")] for row in rows]
    assert boxes == pytest.approx(np.array(corners), abs=0.15)


def test_an_exported_classifier_can_be_audited(unzipped):
    pairs = {
        FIRST / "model.onnx": FIRST / "debias",
        unzipped("pixels-onnx") / "model.onnx": unzipped("models/pixels"),
    }
    for path, folder in pairs.items():
        model = Classifier.load(folder)
        exported = OnnxModel(path, model.classes)
        answers = [row["label"] for row in figureground.predict(model, list(BLOCKS))]
        assert [exported.answer(photo) for photo in BLOCKS] == answers


@each("**/report.json", "**/audit.json", "*/record.json")
def test_a_report_or_record_opens_with_all_that_it_held(path):
    stored, opened = json.loads(path.read_bytes()), files.read_document(path, path.stem)
    del stored["version"]  # which a migration may raise
    assert {key: opened[key] for key in stored} == stored


@each("*/record.json")
def test_a_run_of_an_old_results_folder_is_named_as_out_of_date(path, tmp_path):
    job = json.loads(path.read_bytes())["job"]
    (folder := tmp_path / job["folder"]).mkdir(parents=True)
    shutil.copy(path, folder)
    study = {"kind": "bias", "title": "Colours", "data": "mnist-5k", "context": "colour"}
    study |= {"ratios": [float(job["names"]["setting"])], "experiments": {"irmcon-ipw": {}}}
    preset = tmp_path / "preset.yaml"
    preset.write_text(json.dumps({"seeds": [0], "studies": {job["names"]["study"]: study}}))
    (outdated,) = gather(Runs(Config(preset=str(preset))), tmp_path)["outdated"]
    assert outdated["experiment"] == "irmcon-ipw"


@each("*/*/.figureground")
def test_an_output_folder_still_belongs_to_its_command(path, tmp_path):
    output = shutil.copytree(path.parent, tmp_path / "output")
    command = path.parent.name
    with pytest.raises(figureground.FiguregroundError, match=f"results of {command}"):
        delivery.claim(output, "audit" if command == "learn" else "learn")
    delivery.claim(output, command)


@each("*/configs/*.yaml", "*/*/.figureground/config.yaml")
def test_a_config_still_plans(path, tmp_path, monkeypatch, write_images):
    names = [f"{label}/{number}.png" for label in "abc" for number in range(12)]
    for folder in ("icons", "signs", "sign-photos", "walls"):
        write_images(tmp_path / "inputs" / folder, *names)
    monkeypatch.chdir(tmp_path)
    config = yaml.safe_load(path.read_bytes())
    stages = {job.stage for job in Plan(config).jobs}
    assert ("cues" if "audit" in (config.get("own") or ()) else "train") in stages
