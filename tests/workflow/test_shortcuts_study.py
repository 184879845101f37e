"""The study `shortcuts`, on an archive of made-up portraits in the layout of the real one."""

import io
import zipfile
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from figureground.data.benchmarks import shortcuts
from figureground.engine.job import needed


@pytest.fixture
def portraits(tmp_path):
    """403 of each age and sex. Sex is a plain colour, and age a faint tint."""
    rng = np.random.default_rng(0)
    with zipfile.ZipFile(tmp_path / "portraits.zip", "w") as archive:
        for row in range(4 * 403):
            is_older, is_woman = divmod(row % 4, 2)
            colour = 60 + 120 * is_woman, 100 + 14 * is_older, 180 - 120 * is_woman
            pixels = rng.integers(0, 24, (4, 4, 3)) + colour
            Image.fromarray(pixels.astype("u1")).save(saved := io.BytesIO(), "PNG")
            name = f"top/data/{50 if is_older else 25}_{is_woman}_0_{row}.png"
            archive.writestr(name, saved.getvalue())
    return tmp_path / "portraits.zip"


def test_the_sets_have_the_bias_that_they_state(portraits):
    def counts(photos):
        return sorted(Counter((photo.label, photo.context) for photo in photos).values())

    with zipfile.ZipFile(portraits) as packed:
        names = "faces", "two-cues", "even-faces", "wrong-labels"
        dealt = {name: shortcuts.SETS[name](shortcuts.Archive(packed)) for name in names}
    for training, test in dealt.values():
        assert not {photo.name for photo in training} & {photo.name for photo in test}
        assert len(set(counts(test))) == 1
    assert counts(dealt["faces"][0]) == [17, 17, 323, 323]
    assert counts(dealt["even-faces"][0]) == [170] * 4
    stamped = Counter(photo.label for photo in dealt["two-cues"][0] if photo.mark)
    assert stamped == {"older": 323, "young": 17}
    for photos, wrong in zip(dealt["wrong-labels"], (34, 0), strict=True):
        assert sum((p.label == "woman") != ("_1_0_" in p.name) for p in photos) == wrong


def test_it_scores_the_removal_of_a_cue_that_was_found_without_test_images(
    portraits, tiny_backbone, run_here, monkeypatch
):
    monkeypatch.setattr("figureground.shortcuts.forests.TREES", 10)
    monkeypatch.setitem(shortcuts.SETS, "faces", partial(shortcuts.SETS["faces"], many=70, few=6))
    part = {"options": {"name": "faces"}, "files": [{"path": str(portraits)}]}
    source = {"reader": "shortcuts", "options": {"size": 28}, "parts": {"faces": part}}
    study = {"data": "portraits", "sets": ["faces"], "backbone": str(tiny_backbone)}
    study["training"] = {"fewest_steps": 60}
    study["experiments"] = {"debias-ignore": {"settings": ["faces"]}}
    plan = run_here(
        "report",
        preset="laptop",
        studies="shortcuts",
        experiments="erm,debias-ignore",
        seeds=0,
        sources={"portraits": source},
        overrides={"shortcuts": study},
    )
    ordinary, ours = plan.rows
    assert float(ours["worst_group_accuracy"]) > float(ordinary["worst_group_accuracy"]) + 20
    behind = needed([plan.evaluations[1].inputs["train"]]).values()
    assert [job.names["part"] for job in behind if job.stage == "decode"] == ["train"]
    assert "context labels" not in ours["given"]

    answers = pd.read_csv(plan.root / ordinary["folder"] / "predictions.csv")
    older = answers["confidence"].where(answers["prediction"] == "older", 1 - answers["confidence"])
    table = pd.read_csv(plan.root / "tables" / "shortcuts-auc.csv", index_col=0)
    expected = 100 * roc_auc_score(answers["label"] == "older", older)
    assert table["faces"]["erm"] == pytest.approx(expected, abs=0.3)
    assert (plan.root / "figures" / "shortcuts-accuracy.png").is_file()
