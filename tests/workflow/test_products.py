"""`learn` on catalogue pictures, and the study of them, on a tiny transformer."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import figureground
from figureground.errors import FiguregroundError
from figureground.support.jobs import read_record

COLOURS = {"red": (200, 30, 30), "green": (40, 170, 50), "blue": (40, 60, 200)}


def ball(path, colour, seed=None):
    """On white, or with a seed on noise."""
    noise = np.random.default_rng(seed).integers(60, 160, (48, 48, 1), "u1").repeat(3, 2)
    image = Image.new("RGB", (48, 48), "white") if seed is None else Image.fromarray(noise)
    ImageDraw.Draw(image).ellipse((8, 8, 40, 40), colour)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


@pytest.fixture
def learn(run_here, tmp_path, tiny_backbone):
    for number, (name, colour) in enumerate(COLOURS.items()):
        ball(tmp_path / "pictures" / f"{name}.png", colour)
        for n in range(10):
            ball(tmp_path / "photos" / name / f"{n}.png", colour, 10 * number + n)
    study = {"command": "learn", "templates": "pictures", "kind": "product", "output": "out"}
    study |= {"backbone": str(tiny_backbone), "size": 56, "effort": "quick"}

    def run(**more):
        plan = run_here(precision="full", own={"shop": study | more})
        return plan, json.loads((tmp_path / "out" / "report.json").read_bytes())

    return run


def test_from_catalogue_pictures_to_an_onnx_file(learn, tmp_path):
    _, report = learn()
    assert report["scores"] is None and "not known" in report["finding"]
    assert figureground.evaluate("out", "photos")["accuracy"] == 1
    figureground.export("out", "out.onnx")  # which compares the two
    assert (
        json.loads((tmp_path / "out" / "model.json").read_bytes())["backbone"]["pooling"]
        == "product"
    )

    plan, report = learn(photos="photos")
    assert not any(label.startswith("train") for label in plan.ran)
    assert report["scores"]["accuracy"] == 1

    ball(tmp_path / "pictures" / "yellow.png", (220, 200, 30))
    plan, _ = learn()
    (features,) = (job for job in plan.jobs if job.stage == "features")
    results = read_record(plan.root / features.folder)["results"]
    assert (results["images"], results["passed"]) == (28, 7)


def test_logos_with_their_names_and_a_threshold_without_photos(learn, tmp_path, tiny_siglip):
    for n in range(6):
        ball(tmp_path / "others" / f"{n}.png", (128, 128, 128), n)
    plan, report = learn(kind="logo", backbone=str(tiny_siglip), size=32, unknown="others")
    assert any(label.startswith("captions") for label in plan.ran)
    assert report["false_accepts"]["images"] == 6
    assert {row["label"] for row in figureground.predict("out", "others")} == {"none of these"}
    model = figureground.Classifier.load("out")
    assert model.familiarity and not any("text" in name for name in model.frozen.weights)


def test_photos_that_are_trained_on_are_scored_by_cross_validation(learn, tmp_path):
    for n in range(4):
        ball(tmp_path / "others" / f"{n}.png", (128, 128, 128), n)
    ball(tmp_path / "pictures" / "odd.png", (220, 200, 30))
    ball(tmp_path / "photos" / "odd" / "only.png", (200, 30, 120), 99)
    _, report = learn(photos="photos", train_on_photos=True, unknown="others")
    assert "cross-validation" in report["finding"]
    assert report["false_accepts"]["images"] == 4
    named = figureground.predict("out", "photos", threshold=0)
    assert [row["label"] for row in named] == [Path(row["path"]).parent.name for row in named]
    with pytest.raises(FiguregroundError, match="trained on all 31 images"):
        figureground.evaluate("out", "photos")
    assert report["scores"]["accuracy"] == pytest.approx(30 / 31, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reject": True}, "reject: .* Give 30 or more"),
        ({"train_on_photos": True}, "train_on_photos: name them"),
        ({"scenes": True}, "scenes: with this backbone"),
        ({"blur": 2}, "blur: it is for signs"),
        ({"kind": "sign"}, "backbone: it is for products"),
        ({"backbone": "nowhere"}, "backbone: 'nowhere' is no folder"),
    ],
)
def test_an_option_that_cannot_work_is_named(learn, options, message):
    with pytest.raises(FiguregroundError, match=message):
        learn(**options)


def test_the_study_of_groceries(run_here, tmp_path, tiny_backbone):
    rows, lines = ["name,id,coarse,id,picture,text"], {"train": [], "test": []}
    for label, (name, colour) in enumerate(COLOURS.items()):
        ball(tmp_path / "set" / f"{name}.png", colour)
        rows.append(f"{name},{label},ball,0,/{name}.png,/none.txt")
        for n in range(6):
            ball(tmp_path / "set" / f"{name}{n}.png", colour, 10 * label + n)
            lines["train" if n < 2 else "test"].append(f"{name}{n}.png, {label}, 0")
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for name, text in [("classes.csv", rows), *((f"{k}.txt", v) for k, v in lines.items())]:
            archive.writestr(f"top/dataset/{name}", "\n".join(text))
        for path in (tmp_path / "set").iterdir():
            archive.write(path, f"top/dataset/{path.name}")
    listings = {"templates": "classes.csv", "train": "train.txt", "test": "test.txt"}
    files = [{"path": "set.zip"}]
    parts = {part: {"files": files, "options": {"listing": n}} for part, n in listings.items()}
    study = {"data": "balls", "templates": "balls", "backbone": str(tiny_backbone), "shards": 1}
    method = {"size": 56, "composites": 3}
    plan = run_here(
        "figures",
        preset="paper",
        precision="full",
        studies="grocery",
        seeds=0,
        experiments="product,1-photo-alone,half-known",
        sources={"balls": {"reader": "grocery", "options": {"size": 48}, "parts": parts}},
        overrides={"grocery": study | {"methods": {"product": method}}},
    )
    product, alone, half = plan.rows
    assert (float(product["accuracy"]), product["test_images"]) == (100, "12")
    assert alone["given"] == "1 real photo a class; pretrained weights"
    assert read_record(plan.root / half["folder"])["results"]["rejection"]["unknown"] == 4
    recorded = np.loadtxt(
        plan.root / product["folder"] / "predictions.csv", usecols=3, delimiter=",", skiprows=1
    )
    photos = [tmp_path / "set" / line.partition(",")[0] for line in lines["test"]]
    found = figureground.predict(plan.root / product["folder"] / "model", photos)
    assert [each["confidence"] for each in found] == pytest.approx(recorded, abs=0.005)
