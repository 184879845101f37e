import copy
import json
from dataclasses import replace

import pandas as pd
import pytest

from figureground.engine.job import needed
from figureground.errors import FiguregroundError
from figureground.report.summary import summarise
from figureground.specs.config import Config
from figureground.studies.runs import Runs
from figureground.support import files, layout
from tools.reference import costs, headlines, pages, records


def test_the_pages_of_results_and_the_readme_are_what_the_kept_records_give():
    for path, text in pages.pages().items():
        assert "|---" in pages.GENERATED.findall(text)[-1]
        assert text == path.read_text(encoding="utf-8"), "run: make reference"


@pytest.mark.parametrize(
    ("ours", "gain"),
    [
        ([60, 71, 82], "+11.0 (+8.5 to +13.5)"),
        ([70, 55, 70], "+5.0 (-27.9 to +37.9)"),
        ([60], "+10.0 (too few seeds)"),
    ],
)
def test_a_headline_says_how_far_its_gain_exceeds_the_noise(ours, gain, monkeypatch):
    runs = [
        {"study": "s", "setting": "99", "experiment": name, "seed": seed, "accuracy": accuracy}
        | {"stale": False, "diverged": False}
        for name, scores in {"plain": [50, 60, 70], "new": ours}.items()
        for seed, accuracy in enumerate(scores)
    ]
    monkeypatch.setattr(headlines, "OURS", [("Some data", "s", "99", "plain", "new")])
    table = headlines.our_table({"studies": {"s": {"grids": []}}, "runs": runs})
    assert table.splitlines()[-1].split("|")[-2].strip() == gain
    runs[0]["stale"] = True
    table = headlines.our_table({"studies": {"s": {"grids": []}}, "runs": runs})
    assert "60.0 ± 10.0 †" in table and "† marks a [stale]" in table


@pytest.mark.parametrize("table", [headlines.our_table, headlines.papers_table])
def test_a_headline_without_records_has_dashes(table):
    last = table({"studies": {}, "runs": []}).splitlines()[-1]
    assert {cell.strip() for cell in last.split("|")[3:-1]} == {"-"}


@pytest.mark.parametrize("preset", records.PRESETS)
def test_every_kept_record_is_of_a_run_that_the_preset_has(preset):
    runs = Runs(Config(preset=preset))
    expected = {records.record_path(run, preset) for run in runs.requested()}
    assert set((layout.PUBLISHED.parent / preset).rglob("*.json")) - expected == set()


@pytest.mark.parametrize("stage", ["decode", "split", "train"])
@pytest.mark.parametrize("key", ["revisions", "settings"])
def test_a_record_is_stale_once_any_job_behind_it_has_changed(stage, key):
    runs = Runs(Config(experiments="erm"))
    job = runs.job(runs.requested()[0])
    upstream = {folder: each.spec() for folder, each in needed(job.inputs.values()).items()}
    record = json.loads(json.dumps({"job": job.spec(), "modules": {}, "upstream": upstream}))
    assert not records.is_stale(record, job)
    changed = copy.deepcopy(record)
    for each in (changed["job"], *changed["upstream"].values()):
        each.update(code="moved", sources=["renamed"], fingerprint="other")
    assert not records.is_stale(changed, job)
    behind = next(each for each in changed["upstream"].values() if each["stage"] == stage)
    behind[key] = dict.fromkeys(behind[key], 99)
    assert records.is_stale(changed, job)


def test_a_mark_names_the_settings_that_are_current():
    states = {"old": [1, 1, 1, 1], "new": [0, 0, 0, 0], "mixed": [0, 1, 0, 0]}
    runs = [
        {"study": "s", "experiment": name, "setting": setting, "stale": bool(stale)}
        | {"diverged": False}
        for name, each in states.items()
        for setting, stale in zip(["99", "99", "95", "95"], each, strict=True)
    ]
    assert records.marks({"runs": runs}, "s") == {
        (None, "old"): "old †",
        ("99", "old"): "old †",
        ("95", "old"): "old †",
        (None, "mixed"): "mixed † (not at 95)",
        ("99", "mixed"): "mixed †",
    }


def test_a_run_from_uncommitted_code_is_not_kept(tmp_path):
    runs = Runs(Config(preset=records.PRESET))
    path = tmp_path / runs.job(runs.requested()[0]).folder / "record.json"
    files.write_document(path, "record", {"provenance": {"commit": "abc-dirty"}, "upstream": {}})
    with pytest.raises(FiguregroundError, match="not measured at a commit"):
        records.keep(tmp_path)


def test_the_costs_are_what_the_kept_records_give():
    listed = pd.read_csv(layout.COSTS, keep_default_na=False).set_index(costs.KEYS)
    measured = listed.query("basis == 'measured'")["seconds"]
    assert measured.equals(costs.measured().round().astype(int)), "run: make reference"


def test_captions_and_budgets_follow_what_was_run():
    runs = Runs(Config(experiments="irmcon-ipw", settings=95))
    (run,) = runs.requested()
    record = files.read_document(records.record_path(run, "demo"), "record")
    summary = summarise(runs, {run: record})
    assert summary["about"].endswith("Each figure is of one seed.")
    assert summary["runs"][0]["budget"] == (
        "mlp; 10 epochs; batches of 256; Adam at 0.001; rate times 0.2 at 60%; "
        "a score stage of 5 epochs; a context stage of 200 steps"
    )
    both = {run: record, replace(run, seed=1): record}
    assert summarise(runs, both)["about"].endswith("Each figure is of 2 seeds.")
