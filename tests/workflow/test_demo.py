import os
import subprocess

import pandas as pd
import pytest

from figureground import layout

ASKED = os.environ.get("FIGUREGROUND_TEST_DEMO", "").split(",")


def demo(study, choice, results):
    if study not in ASKED:
        pytest.skip(f"takes minutes: set FIGUREGROUND_TEST_DEMO={study}")
    arguments = f"ARGS=--cores 1 --config studies={study} {choice} results={results}"
    subprocess.run(["make", "run", arguments], cwd=layout.ROOT, check=True)
    return pd.read_csv(results / "tables" / "runs.csv").set_index("experiment")["accuracy"]


def test_the_demo_learns_digits_from_glyphs(tmp_path):
    assert demo("digits", "experiments=full", tmp_path)["full"] >= 80


def test_the_demo_learns_past_the_colour(tmp_path):
    choice = "experiments=erm,irmcon-ipw,context-swap settings=98"
    accuracy = demo("colored-mnist", choice, tmp_path)
    assert accuracy["context-swap"] > accuracy["irmcon-ipw"] >= accuracy["erm"] + 10
    assert (tmp_path / "figures" / "colored-mnist-swaps.png").is_file()
