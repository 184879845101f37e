"""audit and debias on a few real photographs, with the real backbone."""

import csv
import json
import random
import shlex
import zipfile
from pathlib import Path

import pandas as pd
from PIL import Image

import figureground
from figureground.data.benchmarks._marks import pen_dots
from figureground.data.layouts.spreadsheets import table_text
from figureground.engine.launch import snakemake

EACH = {"train": 40, "test": 15}


def test_from_an_audit_to_a_model_that_works_in_other_places(
    mirror, pretrained, commands_run_here, monkeypatch, tmp_path
):
    with zipfile.ZipFile(mirror / "bar" / "BAR-master.zip") as archive:
        for name in (name for name in archive.namelist() if name.endswith(".jpg")):
            _, part, file = name.split("/")
            folder = tmp_path / part / file.partition("_")[0]
            if folder.name in ("climbing", "racing", "throwing"):
                folder.mkdir(parents=True, exist_ok=True)
                if len(list(folder.iterdir())) < EACH[part]:
                    (folder / file).write_bytes(archive.read(name))
    photos, checked, model = (tmp_path / name for name in ("train", "it's checked", "model"))
    rows = [(path, path.parent.name) for path in sorted(photos.glob("*/*"))]
    (tmp_path / "said.csv").write_text(table_text(("path", "prediction"), rows), encoding="utf-8")

    audit = figureground.audit(
        photos, checked, effort="quick", namer="none", predictions=tmp_path / "said.csv"
    )
    assert (audit["shortcut"], audit["backbone"]) == (True, "facebook/dinov2-small")
    assert (audit["model"]["usual"]["share"], audit["model"]["leans"]) == (1, None)
    *_, effort, flag, reused = shlex.split(audit["next"])
    assert (effort, flag, Path(reused).expanduser().resolve()) == ("quick", "--reuse", checked)
    commonest = [kinds[0]["context"] for kinds in audit["contexts"].values()]
    assert len(set(commonest)) == 3

    monkeypatch.setattr("figureground.engine.launch.snakemake", snakemake)  # the real one again
    report = figureground.debias(photos, model, effort="quick", reuse=checked)
    passes = [json.loads(path.read_bytes()) for path in model.glob("**/cache/*/**/record.json")]
    passes = [record for record in passes if "passed" in record["results"]]
    assert [sum(each["results"][key] for each in passes) for key in ("images", "passed")] == [
        120,
        0,
    ]
    assert (report["method"], report["corrected"], report["refitted"]) == (
        "figure-ground",
        True,
        True,
    )
    assert report["finding"].startswith(("The evidence is thin", "The evidence is too thin"))
    assert report["rare_contexts"] is None
    with (model / "splits.csv").open(encoding="utf-8") as file:
        first = next(csv.DictReader(file))["path"]
    assert f"<figcaption>{first}</figcaption>" in (model / "report.html").read_text("utf-8")
    assert figureground.evaluate(model, tmp_path / "test")["accuracy"] > 0.75


def test_pen_dots_on_real_birds_are_found_and_become_the_groups(
    mirror, pretrained, commands_run_here, tmp_path
):
    """All birds are on water. Dots mark 90% of the water birds, and 10% of the land birds."""
    exceptions = set()
    with zipfile.ZipFile(mirror / "waterbirds" / "waterbirds.zip") as archive:
        table = pd.read_csv(archive.open("waterbirds_v1.0/metadata.csv")).query("place == 1")
        for label, birds in table.sample(frac=1, random_state=0).groupby("y")["img_filename"]:
            (folder := tmp_path / "birds" / ("land", "water")[label]).mkdir(parents=True)
            for row, name in enumerate(birds[:90]):
                photo = Image.open(archive.open(f"waterbirds_v1.0/{name}")).resize((224, 224))
                if (row < 81) == (label == 1):
                    photo = pen_dots(photo, random.Random(name))
                photo.save(folder / f"{row}.png")
            exceptions |= {f"{folder.name}/{row}.png" for row in range(81, 90)}

    # So few images cannot rule wrong labels out, so the user has to confirm the cue.
    options = {"size": 112, "namer": "none", "ignore": "cue-1"}
    report = figureground.debias(tmp_path / "birds", tmp_path / "model", **options)
    cue, groups = report["cues"][0], report["groups"]
    assert cue["where"] == "a small part of the image"
    assert len(exceptions.intersection(cue["counter_examples"][:18])) >= 16
    assert groups["erm"]["worst"][0] < groups["erm"]["mean"][0] - 0.1
    assert groups["gain"][2] >= 0
