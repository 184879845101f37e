import numpy as np
import pandas as pd

from figureground import Classifier
from figureground.evaluation.scores import breakdown, oracle, predict


def test_breakdown():
    table = pd.DataFrame(
        {"label": [*"aabb"], "prediction": [*"aaab"], "aligned": [True] + [False] * 3}
    ).assign(confidence=1.0)
    assert breakdown(table) == {
        "accuracy": 75,
        "class_accuracy": {"a": 100, "b": 50},
        "worst_group_accuracy": 50,
        "ranking": {"auc": 75},
        "aligned_accuracy": 100,
        "conflicting_accuracy": 66.667,
    }
    assert breakdown(table.assign(context=[0, 1, 0, 1]))["worst_group_accuracy"] == 0


def test_each_episode_is_scored_on_all_images_of_its_own_classes(digits):
    models = [Classifier("mlp", (1, 28, 28), classes) for classes in (["7", "2"], ["2", "0", "9"])]
    for model in models:
        model.network[-1].bias.data[0] = 1000  # always its first class
    table = predict(models, digits)
    assert table["label"].tolist() == [str(label) for label in digits.labels[table["image"]]]
    assert breakdown(table) == {"accuracy": 40, "episode_accuracy": [50, 33.333]}


def test_the_oracle_takes_the_best_snapshot():
    assert oracle(np.array([[1, 0, 0, 0], [1, 1, 1, 0], [0, 0, 1, 1]], bool), 0) == (1, 75)


def test_a_holdout_oracle_is_not_scored_on_the_images_that_picked_it():
    each_knows_one_image = np.eye(10, dtype=bool)
    assert oracle(each_knows_one_image, 0)[1] == 10
    assert oracle(each_knows_one_image, 0.2)[1] == 0
