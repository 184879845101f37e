import numpy as np
import pytest

from figureground.support.jobs import JobContext
from figureground.training import choices
from figureground.training.folds import Folds


def test_a_restarted_operator_search_repeats_no_trial_unless_its_notes_are_damaged(
    make_method, biased, tmp_path, monkeypatch
):
    method = make_method("context-swap")
    folds = Folds.draw(method.data.odds.numpy(), biased.labels, range(len(biased)), seed=0)
    settings = {"method": "context-swap", "options": method.settings.model_dump(), "seed": 0}

    def attempt():
        stage = JobContext(settings, "a", tmp_path, tmp_path, {}, "cpu", 1, 60, None)
        return choices.Trials(stage, method.data, folds).run({"operators": ["colour"]})

    first = attempt()
    with monkeypatch.context() as patch:
        patch.setattr(choices, "build", lambda *_: pytest.fail("it was trained again"))
        assert np.array_equal(attempt(), first)
    (tmp_path / "trials.json").write_text("{")
    assert np.array_equal(attempt(), first)
