import numpy as np
import pytest

from figureground.training.folds import Folds

LABELS = np.arange(400) % 4
CONTEXTS = np.where(np.arange(400) < 40, (LABELS + 1) % 4, LABELS)
ODDS = np.eye(4, dtype="f4")[CONTEXTS]


def test_each_rare_image_is_held_out_once_and_trained_on_once():
    folds = Folds.draw(ODDS, LABELS, range(400), seed=0)
    assert folds.rows[folds.rare].tolist() == list(range(40))
    assert [(folds.kept(fold, 400) < 40).sum() for fold in (0, 1)] == [20, 20]
    assert not set(folds.held(0)) & {*folds.held(1), *folds.kept(0, 400)}


def test_images_of_one_item_stay_together():
    folds = Folds.draw(ODDS, LABELS, np.arange(400) // 5 * 5, seed=0)
    assert all(set(np.bincount(folds.held(fold) // 5)) == {0, 5} for fold in (0, 1))
    assert len(folds.rows) == 40 + 400 // 5


def test_reading_only_the_context_scores_chance(tmp_path):
    Folds.draw(ODDS, LABELS, range(400), seed=0).save(tmp_path)
    folds = Folds.open(tmp_path)
    assert folds.score(~folds.rare) == pytest.approx(25)
    assert folds.score(folds.rows >= 0) == pytest.approx(100)


@pytest.mark.parametrize("odds", [None, np.eye(4, dtype="f4")[np.r_[CONTEXTS[:5], LABELS[5:]]]])
def test_without_enough_rare_images_it_is_plain_validation(odds):
    folds = Folds.draw(odds, LABELS, range(400), seed=0)
    assert not folds.rare.any()
    assert folds.score(np.arange(80) < 20) == pytest.approx(25)


def test_only_a_real_lead_stops_a_training_early():
    folds = Folds.draw(ODDS, LABELS, range(400), seed=0)
    best = ~folds.rare | (folds.rows < 20)
    about_equal = ~folds.rare | (folds.rows > 20)
    assert folds.score(best) > folds.score(about_equal)
    assert folds.latest_best([best, about_equal, ~folds.rare]) == 1
