import numpy as np
import pytest
import torch

from figureground.data.store import Store
from figureground.evaluation.calibration import Answers
from figureground.evaluation.scores import calibration_error, score, tabulate
from figureground.model.classifier import Classifier
from figureground.support.intervals import difference


class Overconfident(Classifier):
    """The true log-odds are in the image's one pixel; it says three times those."""

    def __init__(self):
        super().__init__("mlp", (1, 1, 1), ["no", "yes"])

    def forward(self, images):
        odds = 8 * (images.flatten(1) - 0.5)
        return 3 * torch.cat([0 * odds, odds], 1)


def test_the_temperature_undoes_overconfidence_and_the_threshold_keeps_most():
    rng, model = np.random.default_rng(0), Overconfident()
    pixels = rng.integers(0, 256, 5000, "u1")
    labels = (rng.logistic(size=5000) < 8 * (pixels / 255 - 0.5)).astype(np.int64)
    known = Store(pixels[:, None, None, None], labels, model.classes)
    before = score(tabulate(model.classes, model.predict(known.images), labels), model.threshold)
    model.temperature, model.threshold = Answers.of(model, known).fit(reject=True)
    after = score(tabulate(model.classes, model.predict(known.images), labels), model.threshold)
    assert model.temperature == pytest.approx(3, rel=0.1)
    assert after["calibration_error"] < 0.02 < 0.08 < before["calibration_error"]
    right_and_accepted = after["accepted"] * after["accepted_accuracy"]
    assert right_and_accepted / after["accuracy"] == pytest.approx(0.95, abs=0.01)


def test_no_image_helps_to_calibrate_its_own_confidence():
    logits = torch.randn(40, 3, generator=torch.Generator().manual_seed(0))
    labels = logits.argmax(1)
    labels[::4] = 0
    answers = Answers(logits, labels, abstains=False)
    found, _ = answers.cross_fitted(reject=False)
    temperatures = (logits[:, 0] - logits[:, 1]).numpy() / np.log(found[:, 0] / found[:, 1])
    is_held = torch.tensor(np.isclose(temperatures, temperatures[0], rtol=1e-3))
    assert is_held.sum() == 8
    assert temperatures[0] == pytest.approx(answers[~is_held].fit(False)[0], rel=1e-3)
    assert temperatures[0] != pytest.approx(answers.fit(False)[0], rel=1e-3)


def test_unknown_images_set_a_threshold_that_holds_for_new_ones():
    rng = torch.Generator().manual_seed(0)
    logits = torch.randn(3000, 1, generator=rng) + torch.tensor([3.0, 1, 1]).repeat(1000)[:, None]
    answers = Answers(logits, torch.tensor([0, -1, -1]).repeat(1000), abstains=True)
    fresh, row = answers[torch.arange(2, 3000, 3)], torch.arange(3000) % 3

    def accepted(seen):
        temperature, threshold = seen.fit(reject=True)
        return (fresh.probabilities(temperature) >= threshold).mean()

    assert accepted(answers[row < 2]) == pytest.approx(0.05, abs=0.02)
    assert accepted(answers[row < 1]) > 0.25
    assert answers.cross_fitted(True)[1][row > 0].mean() == pytest.approx(0.05, abs=0.01)


def test_calibration_error_by_hand():
    confidence, correct = np.array([0.95, 0.95, 0.55, 0.55]), np.array([1, 0, 1, 1], bool)
    assert calibration_error(confidence, correct) == pytest.approx(0.45)


def test_scores_by_hand():
    answers = np.eye(2, dtype="f4")[[0, 0, 0, 0, 1]]
    found = score(
        tabulate(
            Overconfident().classes, answers, np.array([0, 0, 0, 1, 1]), ["x", "x", "", "x", "y"]
        )
    )
    assert (found["accuracy"], found["balanced_accuracy"]) == (0.8, 0.75)
    assert found["confusions"] == [{"label": "yes", "prediction": "no", "images": 1}]
    worst = found["groups"][0]
    assert (len(found["groups"]), worst["label"], worst["context"]) == (3, "yes", "x")
    assert worst["high"] == pytest.approx(0.793, abs=1e-3)


def test_a_gain_needs_enough_images_and_seeds_that_agree():
    assert (
        difference(np.ones((1, 2)), np.zeros(2))[1]
        < 0
        < difference(np.ones((1, 20)), np.zeros(20))[1]
    )
    assert difference(np.array([[1.0], [1], [-1]]).repeat(500, 1), np.zeros(500))[1] < 0
