import csv
import json
import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from packaging.requirements import Requirement
from PIL import Image

import figureground
from figureground.support import layout

TRICKY = "<b>é & 'x'"


def needed(distribution, extras, found):
    """Add to `found` what pip installs for a distribution with those extras, by name."""
    for each in map(Requirement, distribution.requires or ()):
        applies = not each.marker or any(each.marker.evaluate({"extra": e}) for e in ("", *extras))
        if applies and (key := (each.name.lower(), *each.extras)) not in found:
            found[key] = metadata.distribution(each.name)
            needed(found[key], each.extras, found)
    return found


class Installation:
    """An environment with our wheel, and links to just the packages that it asks for."""

    def __init__(self, wheel, folder, extras=()):
        venv.create(folder, symlinks=True)
        paths = sysconfig.get_paths("venv", {"base": folder, "platbase": folder})
        self.python, self.site = Path(paths["scripts"], "python"), Path(paths["purelib"])
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(self.site)
        ours = metadata.Distribution.at(next(self.site.glob("*.dist-info")))
        for each in needed(ours, extras, {}).values():
            lines = each.read_text("RECORD").splitlines()
            for name in {line.partition(",")[0].partition("/")[0] for line in lines} - {".."}:
                if not os.path.lexists(self.site / name):
                    (self.site / name).symlink_to(each.locate_file(name))

    def __call__(self, folder, *words, fails=False):
        """Run the command line in `folder`."""
        done = subprocess.run(
            [self.python, "-c", "from figureground.cli import app; app()", *words],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": "", "PYTHONUTF8": "1"},
            capture_output=True,
            encoding="utf-8",
        )
        assert bool(done.returncode) == fails, done.stderr
        assert "Traceback" not in done.stderr
        return done


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=layout.ROOT, check=True, capture_output=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """As after a plain `pip install .`, without any extra."""
    return Installation(wheel, tmp_path_factory.mktemp("plain"))


@pytest.fixture
def coloured(tmp_path, biased):
    """Digits in class folders, with the context in each file's name, and two broken files."""
    names = [TRICKY, *"123456789"]
    for row, (image, label) in enumerate(zip(biased.images, biased.labels, strict=True)):
        path = tmp_path / "digits" / names[label] / f"{row}-{biased.contexts[row] == label}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.transpose(1, 2, 0)).save(path)
    for name in ("1/cut.png", "2/empty.jpg"):
        (tmp_path / "digits" / name).write_bytes(b"\x89PNG"[: len(name) % 2 * 4] + name.encode())
    return tmp_path / "digits"


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def trained_on(output, images):
    """A manifest of the training images of a debias."""
    names = [row for row in rows(output / "splits.csv") if row["split"] == "train"]
    lines = [f"{images.name}/{row['path']},{row['label']}" for row in names]
    (path := images.parent / "trained.csv").write_text("\n".join(["path,label", *lines]), "utf-8")
    return path


def test_the_wheel_holds_the_workflow_with_its_profiles(wheel, installed, tmp_path):
    preset = layout.ROOT / "tests" / "workflow" / "tiny.yaml"
    words = "run", "-np", "--profile", "profiles/slurm", "--config", f"preset={preset}"
    assert 'pip install ".[cluster]"' in installed(tmp_path, *words, fails=True).stderr

    on_a_cluster = Installation(wheel, tmp_path / "venv", ["cluster"])
    done = on_a_cluster(tmp_path, *words, "experiments=full")
    said, workflow = done.stdout + done.stderr, on_a_cluster.site / "figureground" / "_workflow"
    assert str(workflow / "profiles" / "slurm") in said
    assert "runtime=240" in said
    assert "-m figureground.stages" in said
    examples = layout.ROOT / "examples" / "pictograms"
    for path in (layout.PUBLISHED, layout.COSTS, layout.SOURCES, *examples.iterdir()):
        assert (workflow / path.relative_to(layout.ROOT)).read_bytes() == path.read_bytes()


def test_from_drawings_to_an_onnx_file(installed, tmp_path, drawings):
    (tmp_path / "art {1}").mkdir()
    for name, picture in drawings.items():
        picture.save(tmp_path / "art {1}" / f"{name.replace('bar', TRICKY)}.png")
    out = "art {1}/it's mine"
    learn = (
        "learn",
        "art {1}",
        "-o",
        out,
        "--reject",
        "--set",
        "updates=90",
        "--set",
        "batch_size=24",
    )
    done = installed(tmp_path, *learn)
    assert done.stderr.index("preview.html") < done.stderr.index("[train")
    assert "Real photos are harder: to measure it on those" in done.stdout
    report = json.loads((tmp_path / out / "report.json").read_text(encoding="utf-8"))
    assert report["false_accepts"] is None
    assert "cannot be known" in done.stdout
    assert "may refuse many real photos" in done.stdout
    assert "low for unrelated things" in done.stdout
    card = (tmp_path / out / "model-card.md").read_text(encoding="utf-8")
    assert "- blue\n" in card
    assert "has not been scored on real photos" in card
    assert "<b>é" not in (tmp_path / out / "preview.html").read_text(encoding="utf-8")

    (tmp_path / out / "model.json").unlink()
    assert "[train" not in installed(tmp_path, *learn).stderr
    photo = Image.new("RGB", (150, 170), (90, 120, 80))
    photo.paste(drawings["blue"].crop((5, 5, 91, 91)), (35, 40))
    photo.save(tmp_path / "photo.jpg")
    (predicted,) = figureground.predict(tmp_path / out, tmp_path / "photo.jpg")
    installed(tmp_path, "export", out, "-o", "m.onnx")
    raw = {"images": np.asarray(Image.open(tmp_path / "photo.jpg"))[None]}
    label, confidence = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(
        ["label", "confidence"], raw
    )
    assert label[0] == predicted["label"] == "blue"
    assert confidence[0] == pytest.approx(predicted["confidence"], abs=0.01)
    figureground.explain(tmp_path / out, tmp_path / "photo.jpg", tmp_path / "why.png")
    assert Image.open(tmp_path / "why.png").size == (512, 344)


def test_audit_ranks_counter_examples_and_lists_what_is_wrong(installed, coloured, keeps_columns):
    first = min((coloured / "3").glob("*True*"))
    Image.open(first).save(coloured / "3" / "copy-True.bmp")
    columns = [
        f"{p.parent.name}/{p.name};{p.parent.name < '5'};{n % 2}"
        for n, p in enumerate(sorted(coloured.glob("[1-9]/*")))
    ]
    (coloured.parent / "shots.csv").write_text("\n".join(["Path;Camera;Day", *columns]))
    done = installed(coloured.parent, "audit", "digits", "-o", "out", "--metadata", "shots.csv")
    assert "1/cut.png" in done.stderr
    out = coloured.parent / "out"
    audit, ranked = json.loads((out / "audit.json").read_bytes()), rows(out / "images.csv")
    assert audit["shortcut"] is True
    assert audit["next"] == "figureground debias digits -o out-model --metadata shots.csv"
    for name in ("audit.json", "report.html", "images.csv"):
        assert str(coloured.parent) not in (out / name).read_text("utf-8")
    assert {row["path"].partition("-")[2] for row in ranked[:100]} == {"False.png"}
    assert keeps_columns(out / "images.csv")
    assert sum(audit["counter_examples"].values()) == 100
    assert [each["path"] for each in audit["broken"]] == ["1/cut.png", "2/empty.jpg"]
    assert audit["duplicates"] == [[f"3/{first.name}", "3/copy-True.bmp"]]
    accuracy = {probe["probe"]: probe["accuracy"] for probe in audit["evidence"]}
    assert accuracy["column:camera"] > 0.2 > accuracy["column:day"]
    assert "&lt;b&gt;é" in (out / "report.html").read_text(encoding="utf-8")


def test_debias_beside_ordinary_training(
    installed, commands_run_here, coloured, tmp_path, keeps_columns
):
    out = tmp_path / "out"
    options = {"effort": "quick", "settings": {"network": "mlp", "epochs": 25, "crop_area": 1}}
    with pytest.raises(
        figureground.FiguregroundError, match=r"(?s)2 image.*--skip-broken"
    ) as caught:
        figureground.debias(coloured, out, **options)
    assert {"1/cut.png:", "2/empty.jpg:"} <= set(str(caught.value).split())

    settings = (f"--set={key}={value}" for key, value in options["settings"].items())
    installed(
        tmp_path, "debias", "digits", "-o", "out", "--effort=quick", "--skip-broken", *settings
    )
    report = json.loads((out / "report.json").read_bytes())
    rare, ordinary = (report["comparison"][key] for key in ("rare_contexts", "ordinary_images"))
    assert np.mean(rare["context-swap"]) > np.mean(rare["erm"]) + 0.1
    assert 0.7 < np.mean(ordinary["context-swap"]) < np.mean(ordinary["erm"])
    assert report["chosen"] == {"operators": ["colour"], "adjust": True}
    assert "Before and after a swap" in (out / "report.html").read_text(encoding="utf-8")
    tested = [row["path"] for row in rows(out / "splits.csv") if row["split"] == "test"]
    assert rare["images"] == sum("False" in name for name in tested)

    with pytest.raises(figureground.FiguregroundError, match="trained on all"):
        figureground.evaluate(out, trained_on(out, coloured))

    form = rows(out / "to-label.csv")
    assert len(form) == 100
    assert keeps_columns(out / "to-label.csv") and keeps_columns(out / "splits.csv")
    assert sum("False" in row["path"] for row in form) == rare["images"]
    filled = [f"{row['path']},{'usual' if 'True' in row['path'] else 'odd'}" for row in form]
    (out / "to-label.csv").write_text("\n".join(["path,context", *filled]), encoding="utf-8")
    options |= {"metadata": out / "to-label.csv", "method": "erm"}
    trained = {path: path.stat().st_mtime_ns for path in out.glob("**/runs/*/*/*/*/record.json")}
    report = figureground.debias(coloured, out, skip_broken=True, **options)
    assert trained == {path: path.stat().st_mtime_ns for path in trained}
    assert report["scores"]["groups"][0]["context"] == "odd"
    assert report["gain"] is False
    assert report["finding"].startswith("Nothing was corrected")
    assert len(list(out.glob(".figureground/results/runs/*/*/*/seed*"))) == 2
