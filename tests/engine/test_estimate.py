import csv
import re
from pathlib import Path

import pytest

from figureground.engine.estimate import FITTED, estimate, expected_seconds, kind
from figureground.engine.job import needed
from figureground.specs.config import Config
from figureground.studies.planner import Plan
from figureground.studies.runs import Runs
from figureground.support import files, layout


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def total(plan):
    return [float(figure) for figure in re.search(r"^all(.*)", estimate(plan), re.M)[1].split()]


def test_one_finished_training_times_the_others():
    choice = {"preset": "paper", "studies": "bar", "experiments": "erm", "seeds": "0,1"}
    plan = Plan(choice | {"overrides": {"bar": {"size": 96}}})
    jobs, hours, untimed = total(plan)
    assert (hours, untimed) == (0, 4)
    assert list(expected_seconds(plan).values()).count("training") == 4
    record = plan.root / plan.evaluations[0].inputs["train"].folder / "record.json"
    files.write_document(record, "record", {"provenance": {"seconds": 1800}})
    assert total(plan) == [jobs - 2, 1.5, 0]  # its split is no longer needed either


def test_our_own_times_stand_in_unless_the_study_is_changed():
    choice = {"preset": "laptop", "studies": "bar", "experiments": "erm"}
    assert total(Plan(choice))[1] > 0
    assert total(Plan(choice | {"overrides": {"bar": {"size": 224}}}))[1:] == [0, 2]


def test_every_training_of_the_paper_preset_has_a_time():
    with layout.COSTS.open() as file:
        timed = {
            kind(row["stage"], row) for row in csv.DictReader(file) if row["preset"] == "paper"
        }
    runs = Runs(Config(preset="paper", seeds=0))
    one_setting = {(run.study, run.experiment): run for run in runs.requested()}
    jobs = needed([runs.job(run) for run in one_setting.values()]).values()
    kinds = {kind(job.stage, job.names) for job in jobs if job.stage in FITTED}
    assert len(kinds) > 150 and kinds - timed == set(), "run: make reference"


def test_a_pass_through_a_backbone_is_not_taken_for_a_short_job():
    plan = Plan({"preset": "laptop", "studies": "waterbirds", "experiments": "erm", "seeds": "0"})
    expected = expected_seconds(plan)
    untimed = {record for record, seconds in expected.items() if seconds == "pass"}
    assert untimed == {record for record in expected if "tokens" in Path(record).parts} != set()


def test_fetch_gathers_data_and_weights():
    fetch = Plan({"preset": "laptop", "studies": "bar-pretrained,pacs"}).singles["fetch"]
    named = {
        job.names.get("source") or job.settings.get("timm") or job.settings["repository"]
        for job in fetch.inputs.values()
    }
    assert named == {"bar", "pacs", "facebook/dinov2-small", "timm/resnet18.a1_in1k"}
    assert fetch.settings["weights"] == ["timm/resnet18.a1_in1k"]
