"""The GPU campaign's order, time limit and records, and what its bundle carries."""

import json
import sys
from importlib import metadata

import psutil

from tools.offline import bundle, campaign
from tools.offline.campaign import Step


def test_a_campaign_keeps_each_record_stops_on_time_and_goes_on_later(tmp_path, monkeypatch):
    monkeypatch.setattr(campaign, "GRACE", 0)
    marks, child = tmp_path / "marks", tmp_path / "child"
    steps = [
        Step("broken", ["sh", "-c", "echo why; exit 1"]),
        Step("quick", ["sh", "-c", f"echo ran >> {marks}"], lambda: {"accuracy": 1}),
        Step("slow", ["sh", "-c", f"sleep 600 & echo $! > {child}; wait"]),
        Step("last", [sys.executable, "-c", ""]),
    ]
    places = tmp_path / "work", tmp_path / "kept"
    assert campaign.run(steps, *places, seconds=3) == {
        "broken": "failed",
        "quick": "passed",
        "slow": "out of time",
        "last": "not started",
    }
    kept = {path.stem: json.loads(path.read_bytes()) for path in places[1].iterdir()}
    assert (kept["broken"]["output"], kept["quick"]["results"]) == (["why"], {"accuracy": 1})
    living = [p for p in psutil.process_iter() if p.pid == int(child.read_text())]
    assert all(p.status() == psutil.STATUS_ZOMBIE for p in psutil.wait_procs(living, 1)[1])

    later = campaign.run([steps[1], steps[3]], *places, seconds=600)
    assert later == {"quick": "passed earlier", "last": "passed"}
    assert marks.read_text() == "ran\n"


def test_the_steps_come_in_order_of_worth(tmp_path):
    names = [step.name for step in campaign.steps(tmp_path, "cuda", tmp_path)]
    assert names == [*campaign.STEPS]
    assert "debias" not in [step.name for step in campaign.steps(tmp_path, "cuda", None)]


def test_a_bundle_leaves_out_what_the_other_machine_has_if_that_suits():
    roots = ["pandas>=2.2", "tabulate>=0.9"]
    everything = bundle.packages(roots, "3.12", {})
    assert everything["numpy"] == f"numpy=={metadata.version('numpy')}"
    assert bundle.packages(roots, "3.12", {"pandas": "2.3.0"}).keys() == {"tabulate"}
    carried = bundle.packages(roots, "3.12", {"pandas": "1.5", "numpy": "1.0", "six": "1.17.0"})
    assert carried.keys() == everything.keys() - {"six"}
