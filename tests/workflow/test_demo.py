import os
from pathlib import Path

import pandas as pd
import pytest

RESULTS = os.environ.get("FIGUREGROUND_DEMO_RESULTS")


@pytest.mark.skipif(
    not RESULTS, reason="set FIGUREGROUND_DEMO_RESULTS to the results of `make run`"
)
def test_the_demo_shows_both_methods_working():
    runs = pd.read_csv(Path(RESULTS, "tables", "runs.csv"))
    accuracy = runs.set_index(["experiment", "setting"])["accuracy"].sort_index()
    assert accuracy["full", "default"] >= 80
    assert (accuracy["irmcon-ipw"] - accuracy["erm"]).min() >= 10
