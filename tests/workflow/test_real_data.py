import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import figureground
from figureground import Classifier
from figureground.data.store import Store
from figureground.support.jobs import read_record


def reads_its_files(plan, row, archive=None, pattern="", model="model"):
    """The saved model gives the recorded answers, from the files or else from planted images."""
    folder = plan.root / row["folder"]
    record, model = read_record(folder), Classifier.load(folder / model)
    test = Store.open(plan.root / record["job"]["inputs"]["test"])
    recorded = pd.read_csv(folder / "predictions.csv").drop_duplicates("image").set_index("image")
    if "episode" in recorded:
        recorded = recorded[recorded["episode"] == 0]
    if archive is None:
        photos = {n: Image.fromarray(test.images[n].transpose(1, 2, 0)) for n in range(0, 200, 5)}
    else:  # each file is found among the test images by the pixels that the model makes of it
        images = test.images
        frozen = record["job"]["inputs"].get("features")  # which keeps only thumbnails
        if frozen and read_record(plan.root / frozen)["results"]["pooling"] == "pooled":
            decoded = read_record(plan.root / frozen)["job"]["inputs"]["data"]
            images = Store.open(plan.root / decoded).images[test.rows]
        places = {images[n].tobytes(): n for n in recorded.index}
        with zipfile.ZipFile(archive) as packed:
            names = [name for name in packed.namelist() if re.search(pattern, name)]
            opened = [Image.open(packed.open(name)).convert("RGB") for name in names[::7][:60]]
        photos = {places.get(model.prepare(photo).tobytes()): photo for photo in opened}
        photos.pop(None, None)
    assert len(photos) >= 10
    found, expected = model.predict(list(photos.values())), recorded.loc[list(photos)]
    assert found.max(1) == pytest.approx(expected["confidence"], abs=0.002)
    assert np.take(model.classes, found.argmax(1)).tolist() == [*expected["prediction"].map(str)]


def test_the_laptop_preset_gets_its_data_from_a_mirror(mirror, unstarted):
    project = unstarted
    narrowing = {"preset": "laptop", "settings": 99.9, "seeds": 0, "mirror": str(mirror)}
    output = project.snakemake("--until", "render", "split", **narrowing)
    assert f"from {mirror / 'mnist' / 'templates' / '7.png'}" in output

    def store(pattern):
        (folder,) = project.results.glob(f"cache/{pattern}-" + "?" * 10)
        return Store.open(folder)

    test = store("decode/mnist/test")
    assert np.bincount(test.labels)[[0, 9]].tolist() == [980, 1009]
    assert test.images.mean() == pytest.approx(33.79, abs=0.01)
    train = store("split/colored-mnist/99.9/seed0")
    assert train.images.shape == (60_000, 3, 28, 28)
    assert (train.contexts != train.labels).sum() == pytest.approx(60, abs=3)
    glyphs = store("render/digit-glyphs")
    assert glyphs.classes == tuple("0123456789")
    assert glyphs.images[:, 0, 0, 0].max() == 0


def test_omniglot_end_to_end(mirror, fonts, run_here):
    brief = {"episodes": 2, "updates": 60}
    study = {
        "scored_on": "development",
        "experiments": {"tuned": brief, "full": brief | {"updates": 2}},
    }
    choice = {"studies": "omniglot", "settings": "5-way", "experiments": "full,tuned"}
    plan = run_here(preset="laptop", mirror=str(mirror), overrides={"omniglot": study}, **choice)
    assert "by a model (not the paper's glyph set)" in plan.said

    (templates,) = plan.root.glob("cache/render/omnifont-*")
    assert len(Store.open(templates)) == 410
    full, tuned = (pd.read_csv(plan.root / row["folder"] / "predictions.csv") for row in plan.rows)
    assert full["label"].tolist() == tuned["label"].tolist()
    assert tuned.groupby("episode")["label"].value_counts().tolist() == [20] * 10
    assert set(tuned["label"].str.partition("/")[0]) == {"Ge_ez", "Sylheti"}
    assert (tuned["label"] == tuned["prediction"]).mean() > 0.6
    archive, asked = mirror / "omniglot" / "images_evaluation.zip", tuned["label"][:100].unique()
    pattern = "|".join(map(re.escape, asked))
    reads_its_files(plan, plan.rows[1], archive, pattern, "episode0/model")


def test_signs_end_to_end(mirror, run_here):
    methods = {"context-agnostic": {"updates": 4}, "real2sim": {"epochs": 4}}
    plan = run_here(
        "figures",
        preset="laptop",
        studies="signs",
        experiments="baseline,real2sim",
        mirror=str(mirror),
        overrides={"signs": {"methods": methods, "snapshots": 1}},
    )
    baseline, real = plan.rows
    labels = pd.read_csv(plan.root / baseline["folder"] / "predictions.csv")["label"]
    assert (len(labels), labels[0], labels.value_counts()[42]) == (12_630, 16, 90)
    assert float(real["accuracy"]) > 30
    for row in (baseline, real):
        reads_its_files(plan, row, mirror / "gtsrb" / "GTSRB_Final_Test_Images.zip", "webp$")
    assert real["given"] == "the real training images, and no drawing"
    drawn = {path.stem.removeprefix("signs-") for path in plan.root.glob("figures/*.png")}
    assert drawn >= {"attack", "images", "misleading", "saliency-attacked", "saliency-real"}
    attack = pd.read_csv(plan.root / "tables" / "signs-attack.csv")
    assert len(attack) == 4
    assert attack["255"].iloc[-1] < attack["0"].iloc[-1]


def test_the_photograph_studies_end_to_end(mirror, run_here):
    brief = {"training": {"epochs": 1}, "snapshots": 2}
    stages = {"irmcon-ipw": {"score": {"epochs": 1}, "context": {"steps": 2}}}
    overrides = {
        "corrupted-cifar": brief | {"only": ["end"], "training": {"epochs": 4}},
        "bar": brief | {"only": ["irmcon-ipw"], "methods": stages},
        "pacs": brief | {"only": ["fish"], "size": 32},
    }
    choice = {"studies": list(overrides), "settings": "99,photo", "experiments": None}
    plan = run_here("figures", preset="laptop", mirror=str(mirror), overrides=overrides, **choice)
    cifar, bar, pacs = plan.rows
    assert cifar["data"] in plan.said
    assert cifar["test_images"] == ("2000" if "subset" in cifar["data"] else "10000")
    assert float(cifar["aligned_accuracy"]) > 2 * float(cifar["conflicting_accuracy"])
    assert (bar["test_images"], pacs["test_images"]) == ("637", "1336")
    assert (pacs["selection"], pacs["given"]) == ("validation", "domain labels; pretrained weights")
    assert float(pacs["accuracy"]) > 30
    reads_its_files(plan, cifar)
    reads_its_files(plan, bar, mirror / "bar" / "BAR-master.zip", "/test/")
    reads_its_files(plan, pacs, mirror / "pacs" / "PACS.zip", "/photo/")
    drawn = {path.stem for path in plan.root.glob("figures/*.png")}
    assert drawn >= {"bar-attention", "bar-stressed", "bar-embedding-irmcon-ipw", "pacs-images"}


def test_a_run_on_cached_features_saves_a_model_that_reads_photos(
    mirror, run_here, tmp_path, tiny_backbone
):
    own = {"backbone": str(tiny_backbone), "size": 28, "shards": 1, "snapshots": 1, "analyses": []}
    study = {"kind": "bias", "title": "BAR", "data": "bar", "context": "natural", "ratios": [100]}
    study |= own | {"experiments": {"erm": {}}}
    (tmp_path / "own.yaml").write_text(json.dumps({"seeds": [0], "studies": {"bar": study}}))
    plan = run_here(preset="own.yaml", precision="full", mirror=str(mirror), experiments=None)
    (row,) = plan.rows
    assert (row["test_images"], row["given"]) == ("654", "pretrained weights")

    with zipfile.ZipFile(mirror / "bar" / "BAR-master.zip") as archive:
        archive.extractall(tmp_path, [n for n in archive.namelist() if "/test/" in n])
    recorded = pd.read_csv(plan.root / row["folder"] / "predictions.csv")
    found = figureground.predict(plan.root / row["folder"] / "model", tmp_path / "BAR-master")
    assert recorded["confidence"].std() > 0.05
    confidences = sorted(each["confidence"] for each in found)
    assert confidences == pytest.approx(sorted(recorded["confidence"]), abs=0.005)
