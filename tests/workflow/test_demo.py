import os
import subprocess

import pandas as pd
import pytest

from figureground.report.writing import terminal_text
from figureground.support import layout
from tools.reference import records

ASKED = os.environ.get("FIGUREGROUND_TEST_DEMO", "").split(",")


def on_request(study):
    reason = f"takes minutes: set FIGUREGROUND_TEST_DEMO={study}"
    return pytest.mark.skipif(study not in ASKED, reason=reason)


def accuracies(results):
    runs = pd.read_csv(results / "tables" / "runs.csv")
    return runs.pivot_table("accuracy", "setting", "experiment")


@on_request("digits")
def test_the_demo_learns_digits_from_glyphs(tmp_path):
    arguments = f"ARGS=--cores 1 --config studies=digits experiments=full results={tmp_path}"
    subprocess.run(["make", "run", arguments], cwd=layout.ROOT, check=True)
    assert accuracies(tmp_path)["full"].item() >= 80


def test_the_kept_record_of_those_digits_is_current_and_as_good():
    (run,) = (row for row in records.kept("demo")["runs"] if row["experiment"] == "full")
    assert run["accuracy"] >= 80 and not run["stale"]


@on_request("colored-mnist")
def test_the_demo_learns_past_the_colour(run_here):
    methods = "erm,irmcon-ipw,context-swap"
    plan = run_here("figures", studies="colored-mnist", experiments=methods, settings=98)
    accuracy = accuracies(plan.root).loc[98]
    assert accuracy["context-swap"] > accuracy["irmcon-ipw"] >= accuracy["erm"] + 10
    assert (plan.root / "figures" / "colored-mnist-swaps.png").is_file()


def test_the_demo_ends_with_the_shortcut_that_it_found_and_removed():
    summary = records.kept("demo") | {"outdated": []}
    ending = " ".join(terminal_text(summary).split("\n\n")[-1].split())
    assert "A shortcut was found and removed" in ending
    assert "In the setting 99, the colour alone gives the class" in ending
    summary["runs"] = [run for run in summary["runs"] if run["experiment"] != "erm"]
    assert "found and removed" not in terminal_text(summary)


def test_the_kept_records_of_its_other_ratios_are_current_and_as_good():
    runs = pd.DataFrame(records.kept("demo")["runs"]).query("experiment in ('erm', 'irmcon-ipw')")
    accuracy = runs.pivot_table("accuracy", "setting", "experiment")
    lead = accuracy["irmcon-ipw"] - accuracy["erm"]
    assert min(lead["95"], lead["98"], lead["99"]) >= 10 and not runs["stale"].any()
