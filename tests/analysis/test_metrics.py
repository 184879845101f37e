import numpy as np

from figureground.analysis.metrics import breakdown, oracle
from figureground.data.store import Store


def test_breakdown():
    labels, contexts = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 0])
    test = Store(np.zeros((4, 1, 1, 1), np.uint8), labels, ("a", "b", "absent"), contexts)
    assert breakdown(np.array([True, True, False, True]), test) == {
        "accuracy": 75,
        "class_accuracy": {"a": 100, "b": 50, "absent": None},
        "aligned_accuracy": 100,
        "conflicting_accuracy": 66.667,
    }


def test_the_oracle_takes_the_best_snapshot():
    assert oracle(np.array([[1, 0, 0, 0], [1, 1, 1, 0], [0, 0, 1, 1]], bool), 0) == (1, 75)


def test_a_holdout_oracle_is_not_scored_on_the_images_that_picked_it():
    each_knows_one_image = np.eye(10, dtype=bool)
    assert oracle(each_knows_one_image, 0)[1] == 10
    assert oracle(each_knows_one_image, 0.2)[1] == 0
