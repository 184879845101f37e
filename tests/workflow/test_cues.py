"""Photographs with a planted mark, through a small backbone with random weights."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import figureground
from figureground.cli import app
from figureground.data.layouts.names import WORK
from figureground.data.layouts.spreadsheets import table_text
from figureground.engine import runner
from figureground.errors import FiguregroundError
from figureground.report.removal import ByGroup
from figureground.shortcuts.findings import Findings
from figureground.studies import cues
from figureground.studies.folders import PhotoFolder, Workspace
from figureground.studies.options import Audit
from figureground.support.jobs import RECORD


@pytest.fixture
def marked(tmp_path, monkeypatch):
    """Noise. All but six of the class `ill` have a violet square, and so have six of `well`."""
    monkeypatch.setattr("figureground.shortcuts.forests.TREES", 10)
    monkeypatch.setattr("figureground.support.hub.is_available", lambda *_: False)
    rng, said = np.random.default_rng(0), []
    for row in range(160):
        label, is_marked = ("ill", "well")[row % 2], (row % 2 == 0) != (row < 12)
        pixels = rng.integers(100, 156, (56, 56, 3), "u1")
        if is_marked:
            pixels[14:42, 14:42] = 200, 0, 250
        (path := tmp_path / "photos" / label / f"{row}.png").parent.mkdir(
            parents=True, exist_ok=True
        )
        Image.fromarray(pixels).save(path)
        said.append((f"{label}/{row}.png", "ill" if is_marked else "well"))
    (tmp_path / "said.csv").write_text(table_text(("path", "prediction"), said), encoding="utf-8")
    return tmp_path / "photos"


def make(job, root):
    if not (root / job.folder / RECORD).exists():
        for earlier in job.inputs.values():
            make(earlier, root)
        (root / job.folder).mkdir(parents=True, exist_ok=True)
        arguments = runner.parser().parse_args([job.folder, "--results", str(root)])
        runner._execute(json.loads(json.dumps(job.spec())), arguments)


def test_the_audit_asks_what_it_cannot_tell_and_a_split_moves_no_id(
    marked, tiny_backbone, commands_run_here, tmp_path
):
    words = ["audit", "photos", "-o", "out", "--backbone", str(tiny_backbone), "--size", "56"]
    words += ["--predictions", "said.csv", "--fail-on"]
    done = CliRunner().invoke(app, [*words, "inconclusive"])
    assert (done.exit_code, CliRunner().invoke(app, [*words, "yes"]).exit_code) == (3, 0)
    audit = json.loads((tmp_path / "out" / "audit.json").read_bytes())
    first = audit["cues"][0]
    assert (audit["shortcut"], first["id"], first["verdict"]) == (None, "cue-1", "inconclusive")
    assert sorted(int(name.split("/")[1][:-4]) for name in first["counter_examples"]) == [
        *range(12)
    ]
    assert first["names"] == [] and "could not be had" in audit["warnings"][-1]
    assert audit["model"]["rare"]["share"] == 0 and audit["model"]["leans"] is not False
    finding, question, _, removing, _, plain = done.stdout.splitlines()[-6:]
    assert finding.startswith("Inconclusive. 92% of")
    assert question == "Are the labels of the 12 exceptions to cue-1 right?"
    assert removing == f"{plain} --ignore cue-1"
    assert str(tmp_path) not in json.dumps(audit)

    options = Audit(command="audit", images=marked, backbone=str(tiny_backbone), size=56)
    root = tmp_path / "out" / WORK / "results"
    folder = PhotoFolder(Workspace("split", options, root, ""), options, shards=2)
    folder.split()  # as debias does
    make(job := cues.search(folder, str(tiny_backbone)), root)
    found = Findings.open(root / job.folder)
    assert [cue.figures() for cue in found.cues.values()] == [c["evidence"] for c in audit["cues"]]


def test_debias_removes_the_cue_that_the_user_confirms(
    marked, tiny_backbone, commands_run_here, tmp_path, monkeypatch
):
    for path in marked.glob("ill/*.png"):  # the class itself is a faint tint
        Image.fromarray(np.asarray(Image.open(path)) + np.array([0, 8, 0], "u1")).save(path)
    rows = [
        (f"{p.parent.name}/{p.name}", "xy"[int(p.stem) % 2 == (int(p.stem) < 12)])
        for p in marked.glob("*/*")
    ]
    (tmp_path / "sites.csv").write_text(table_text(("path", "site"), rows), encoding="utf-8")
    options = {"backbone": str(tiny_backbone), "size": 56, "metadata": "sites.csv"}
    options["settings"] = {"epochs": 20}
    report = figureground.debias("photos", "out", ignore="site", **options)
    assert (report["method"], report["removed"][0], report["refitted"]) == (
        "cue-removal",
        "site",
        True,
    )
    assert report["groups"]["worst"][0] > 0.6 > report["groups"]["erm"]["worst"][0]
    assert report["finding"].startswith("The model gets")
    exceptions = [path for path in marked.glob("*/*") if int(path.stem) < 12]
    named = [row["label"] for row in figureground.predict("out", exceptions)]
    assert np.mean(np.array(named) == [path.parent.name for path in exceptions]) > 0.8

    monkeypatch.setattr(ByGroup, "is_loss", property(lambda self: self.gain[0] != 0))
    shutil.rmtree(tmp_path / "out" / WORK / "results" / "cache" / "page")
    withdrawn = figureground.debias("photos", "out", ignore="site", **options)
    assert (withdrawn["method"], withdrawn["removed"], withdrawn["corrected"]) == ("erm", [], False)
    assert withdrawn["cues"] == report["cues"] and "may still lean" in " ".join(
        withdrawn["warnings"]
    )
    assert [row["label"] for row in figureground.predict("out", exceptions)] != named

    with pytest.raises(FiguregroundError, match="'cue-9' is no cue that was found"):
        figureground.debias("photos", "out", ignore=["cue-9"], **options)
    with pytest.raises(FiguregroundError, match="lff cannot be told what to ignore"):
        figureground.debias("photos", "out", ignore="site", method="lff", **options)
