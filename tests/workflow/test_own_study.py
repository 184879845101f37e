"""A user's images, data sets and methods in the pipeline of the benchmarks."""

import gzip
import re
import shutil
import struct

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import figureground
from figureground.engine import fingerprints
from figureground.engine.changes import explanation
from figureground.studies.planner import Plan
from figureground.support import layout

BRIEF = {"epochs": 8, "network": "mlp"}


@pytest.fixture
def manifest(tmp_path, biased):
    """Three classes of coloured digits, with their splits and contexts."""
    lines = ["path,label,context,split"]
    (tmp_path / "digits").mkdir()
    for row in np.flatnonzero(biased.labels < 3):
        Image.fromarray(biased.images[row].transpose(1, 2, 0)).save(tmp_path / f"digits/{row}.png")
        context = "usual" if biased.contexts[row] == biased.labels[row] else "odd"
        split = "test" if row % 3 == 0 else "train"
        lines.append(f"digits/{row}.png,class {biased.labels[row]},{context},{split}")
    (tmp_path / "digits.csv").write_text("\n".join(lines))
    return pd.read_csv(tmp_path / "digits.csv")


def study(overrides=(), **keys):
    own = {"images": "digits.csv", "methods": ["erm", "groupdro"], "seeds": [0, 1]} | keys
    return {"own": {"mine": own}, "overrides": {"mine": {"training": BRIEF, **dict(overrides)}}}


def test_a_manifest_gives_tables_a_report_and_models_that_read_its_files(run_here, manifest):
    plan = run_here("report", **study(title="Ink & colour"), tensorboard=True)
    runs, tested = pd.read_csv("results/tables/runs.csv"), manifest[manifest["split"] == "test"]
    assert runs[["experiment", "seed"]].to_numpy().tolist() == [
        [name, seed] for name in ("erm", "groupdro") for seed in (0, 1)
    ]
    assert set(runs["test_images"]) == {len(tested)}
    assert (runs["conflicting_accuracy"] < runs["aligned_accuracy"])[:2].all()
    assert runs["given"].tolist()[1:3] == ["nothing", "context labels"]

    page = (plan.root / "report.html").read_text("utf-8")
    assert re.search(
        rf"the images of digits.csv \(\d+ train, \d+ validation, {len(tested)} test", page
    )
    assert not re.search("demonstration|None|published figure", re.sub('src="[^"]*"', "", page))
    latex = (plan.root / "tables" / "mine.tex").read_text("utf-8")
    assert r"\caption{Ink \& colour}" in latex

    folder = plan.root / runs["folder"][0]
    found = figureground.predict(folder / "model", list(tested["path"]))
    recorded = pd.read_csv(folder / "predictions.csv")["confidence"]
    assert sorted(row["confidence"] for row in found) == pytest.approx(sorted(recorded), abs=1e-3)

    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = plan.root / "tensorboard" / folder.parent.relative_to(plan.root)
    losses = EventAccumulator(str(events)).Reload().Tensors("loss")
    assert len(losses) > 5


def test_a_rerun_says_which_jobs_will_run_and_why(run_here, manifest):
    def ablated(rate):
        slow = {"base": "erm", "optimiser": {"lr": rate}}
        return study({"experiments": {"slow": slow}}, methods=["erm"], seeds=[0])

    assert explanation(Plan(ablated(1e-4))) == []
    run_here(**ablated(1e-4))
    assert explanation(Plan(ablated(1e-4))) == []
    count, first, *rest = explanation(Plan(ablated(3e-4)))
    assert first == "  train mine default slow seed 0: optimiser.lr is 0.0003, and was 0.0001"
    assert all("a new input from" in line and " erm " not in line for line in rest)
    assert count == f"{len(run_here(**ablated(3e-4)).ran) - 1} job(s) will run:"


def test_a_method_with_a_cached_need_is_one_file_and_one_line(run_here, tmp_path):
    method = shutil.copy(layout.ROOT / "examples" / "odd_colours.py", tmp_path / "odd.py")

    def config(**changes):
        experiments = {"odd": {"method": "odd.py", "epochs": 10, **changes}, "erm": {"epochs": 10}}
        overrides = {"colored-mnist": {"experiments": experiments, "snapshots": 1}}
        return {"experiments": "erm,odd", "settings": 95, "overrides": overrides}

    def pending(**changes):
        fingerprints.forget()
        return sorted(job.stage for job in Plan(config(**changes)).pending)

    assert "need colored-mnist 95 seed 0" in run_here(studies="colored-mnist", **config()).ran
    accuracy = pd.read_csv("results/tables/runs.csv").set_index("experiment")["accuracy"]
    assert accuracy["odd"] > accuracy["erm"] + 5
    assert pending() == []
    assert pending(floor=0.5) == ["evaluate", "train"]
    text = method.read_text()
    method.write_text(text.replace("** 2", "** 3"))
    assert pending() == ["evaluate", "train"]
    method.write_text(text.replace("median(0)", "max(0)"))
    assert pending() == ["evaluate", "need", "train"]


def test_a_declared_source_counts_by_content_and_has_its_own_caption(run_here, digits, tmp_path):
    def write(part, rows):
        for name, array in (("images", digits.images[rows, 0]), ("labels", digits.labels[rows])):
            head = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape)
            content = gzip.compress(head + array.astype("u1").tobytes(), mtime=0)
            (tmp_path / f"{part}-{name}.gz").write_bytes(content)
        return {"files": [{"path": f"{part}-{name}.gz"} for name in ("images", "labels")]}

    parts = {"train": write("train", slice(0, None, 9)), "test": write("test", slice(1, None, 45))}
    config = {"sources": {"few": {"title": "A few digits", "reader": "idx", "parts": parts}}}
    config |= {"studies": "colored-mnist", "experiments": "erm", "settings": 95}
    config |= {"overrides": {"colored-mnist": {"data": "few", "methods": {"erm": {"epochs": 1}}}}}
    plan = run_here(**config)
    text = (plan.root / "tables" / "colored-mnist.md").read_text("utf-8")
    assert "Data: A few digits." in text
    assert not re.search("4,000|Qi et al|None", text)
    assert pd.read_csv("results/tables/runs.csv")["published"].isna().all()
    write("train", slice(2, None, 9))
    assert "train" in {job.stage for job in Plan(config).pending}
