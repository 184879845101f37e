"""Which way `debias` goes, and the jobs that follow from it."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import Image

from figureground.engine.declarations import settings_class
from figureground.studies.planner import Plan
from figureground.support import layout, registry


@pytest.fixture(scope="module")
def folders(tmp_path_factory, biased):
    """Crops of two photographs and coloured digits, each at several sizes."""
    root, rng = tmp_path_factory.mktemp("routes"), np.random.default_rng(0)
    photos = [skimage.data.astronaut(), skimage.data.coffee()]
    crops = [
        (n % 2, photos[n % 2][y : y + 200, x : x + 200])
        for n, (y, x) in enumerate(rng.integers(0, 200, (40, 2)))
    ]
    digits = [(k, i.transpose(1, 2, 0)) for k, i in zip(biased.labels, biased.images, strict=True)]
    noise = [(n % 2, rng.integers(0, 256, (8, 8, 3), "u1")) for n in range(60)]
    sets = {"photos": (crops, 160), "digits": (digits[::20], 28), "thumbnails": (noise, 40)}
    sets |= {"smooth": (digits[::4], 112), "blocks": (digits[::4], 112)}
    for name, (images, side) in sets.items():
        for number, (label, pixels) in enumerate(images):
            (root / name / str(label)).mkdir(parents=True, exist_ok=True)
            image = Image.fromarray(pixels).resize((side, side), 0 if name == "blocks" else 2)
            image.save(root / name / str(label) / f"{number}.png")
    return root


@pytest.fixture
def plan(folders, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def jobs(images="photos", **values):
        study = {"command": "debias", "images": folders / images, **values}
        return Plan({"own": {"mine": study}}).jobs

    return jobs


def trained(jobs):
    found = (job.settings for job in jobs if job.stage == "train")
    return {(each["method"], each["options"]["network"]) for each in found}


@pytest.mark.parametrize(
    ("images", "values", "method", "network"),
    [
        ("photos", {}, "figure-ground", "token-head"),
        ("thumbnails", {}, "figure-ground", "token-head"),
        ("digits", {}, "context-swap", "small-cnn"),
        ("smooth", {}, "context-swap", "small-cnn"),
        ("blocks", {}, "context-swap", "small-cnn"),
        ("photos", {"method": "lff"}, "lff", "token-head"),
        ("digits", {"method": "figure-ground"}, "figure-ground", "token-head"),
        ("photos", {"method": "context-swap"}, "context-swap", "small-cnn"),
        ("photos", {"backbone": "none"}, "context-swap", "small-cnn"),
        ("photos", {"backbone": "resnet18.a1_in1k"}, "context-swap", "timm/resnet18.a1_in1k"),
        ("photos", {"settings": {"operators": ["colour"]}}, "context-swap", "small-cnn"),
    ],
)
def test_the_way_follows_the_images_unless_an_option_names_it(
    plan, images, values, method, network
):
    assert trained(plan(images, **values)) == {(method, network), ("erm", network)}


def test_every_method_for_real_images_can_be_asked_for(plan, folders):
    rows = [f"{p.parent.name}/{p.name},{n % 3}" for n, p in enumerate(folders.glob("photos/*/*"))]
    Path("contexts.csv").write_text("\n".join(["path,context", *rows]))
    own = shutil.copy(layout.ROOT / "examples" / "confidence_penalty.py", "My Method.py")
    for method in [
        own,
        *(m for m in registry.names("methods") if settings_class(m).study == "bias"),
    ]:
        jobs = [job for job in plan(method=method, metadata="contexts.csv") if job.stage == "train"]
        (labelled,) = {"labels" in job.settings for job in jobs if job.settings["method"] == method}
        assert labelled == bool(settings_class(method).labels)


def test_a_second_method_reuses_the_pass_and_the_probes(plan):
    before = {job.folder for job in plan()}
    assert {job.stage for job in plan(method="lff") if job.folder not in before} == {
        "train",
        "evaluate",
        "page",
    }


def test_only_images_that_we_dealt_out_are_trained_on_in_the_end(plan, folders):
    def refitted(**values):
        refits = [job for job in plan(**values) if job.names.get("experiment") == "refit"]
        read = [each for job in refits[:1] for key, each in job.inputs.items() if "data" in key]
        return [job.inputs["data"].names["part"] for job in read]

    assert refitted() == ["train", "validation", "test"]
    assert len(refitted(flip=True)) == 6
    rows = [f"{p.parent.name}/{p.name},test" for p in sorted(folders.glob("photos/*/*"))[::5]]
    Path("splits.csv").write_text("\n".join(["path,split", *rows]))
    assert refitted(metadata="splits.csv") == []
