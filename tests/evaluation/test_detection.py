import numpy as np
import pytest

from figureground.evaluation.detection import score

LEFT, RIGHT, ELSEWHERE = (0, 0, 10, 10), (20, 0, 30, 10), (50, 50, 60, 60)


def test_a_misnamed_box_counts_for_ap_and_not_for_map():
    truth = np.array([(*LEFT, 0, 0), (*RIGHT, 1, 0)], float)
    found = np.array([(*LEFT, 0, 0.9), (*RIGHT, 2, 0.8), (*ELSEWHERE, 0, 0.1)])
    scores = score([found, np.empty((0, 6))], [truth, np.empty((0, 6))], "abc", threshold=0.5)
    assert scores["ap"] == pytest.approx(1)
    assert scores["classes"] == pytest.approx({"a": 1, "b": 0})
    keys = "map", "precision", "recall", "false_per_image"
    assert [scores[key] for key in keys] == pytest.approx([0.5] * 4)


def test_empty_photos_have_no_average_precision():
    scores = score([np.array([(*LEFT, 0, 0.9)])], [np.empty((0, 6))], "a", threshold=0.5)
    assert (scores["ap"], scores["recall"], scores["false_per_image"]) == (None, None, 1)
