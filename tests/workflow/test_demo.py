import os
import subprocess

import pandas as pd
import pytest

from figureground import layout


@pytest.mark.skipif("FIGUREGROUND_TEST_DEMO" not in os.environ, reason="set FIGUREGROUND_TEST_DEMO")
def test_the_demo_shows_its_methods_working(tmp_path):
    choice = f"experiments=full,erm,irmcon-ipw,context-swap settings=98 results={tmp_path}"
    subprocess.run(
        ["make", "run", f"ARGS=--cores 1 --config {choice}"], cwd=layout.ROOT, check=True
    )
    accuracy = pd.read_csv(tmp_path / "tables" / "runs.csv").set_index("experiment")["accuracy"]
    assert accuracy["full"] >= 80
    assert accuracy["context-swap"] > accuracy["irmcon-ipw"] >= accuracy["erm"] + 10
    assert (tmp_path / "figures" / "colored-mnist-swaps.png").is_file()
