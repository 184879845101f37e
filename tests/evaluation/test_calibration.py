from dataclasses import replace

import numpy as np
import pytest
import torch

from figureground.data.store import Store
from figureground.evaluation.calibration import Answers, logits_and_evidence
from figureground.evaluation.scores import calibration_error, score, tabulate
from figureground.model.classifier import Classifier
from figureground.model.familiarity import Familiarity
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
    Answers.of(model, known).fit(reject=True).give_to(model)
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
    assert temperatures[0] == pytest.approx(answers[~is_held].fit(False).temperature, rel=1e-3)
    assert temperatures[0] != pytest.approx(answers.fit(False).temperature, rel=1e-3)


def test_unknown_images_set_a_threshold_that_holds_for_new_ones():
    rng = torch.Generator().manual_seed(0)
    logits = torch.randn(3000, 1, generator=rng) + torch.tensor([3.0, 1, 1]).repeat(1000)[:, None]
    answers = Answers(logits, torch.tensor([0, -1, -1]).repeat(1000), abstains=True)
    fresh, row = answers[torch.arange(2, 3000, 3)], torch.arange(3000) % 3

    def accepted(seen):
        found = seen.fit(reject=True)
        return (fresh.probabilities(found) >= found.threshold).mean()

    assert accepted(answers[row < 2]) == pytest.approx(0.05, abs=0.02)
    assert accepted(answers[row < 1]) > 0.25
    assert answers.cross_fitted(True)[1][row > 0].mean() == pytest.approx(0.05, abs=0.01)


def test_only_unknown_images_raise_a_threshold_above_the_highest():
    logits = torch.tensor([9.0] * 50 + [6.0] * 20)[:, None]
    answers = Answers(logits, torch.tensor([0] * 50 + [-1] * 20), abstains=True)
    known = answers[torch.arange(50)]
    assert known.fit(True, highest=0.5).threshold == 0.5 < known.fit(True).threshold
    found = answers.fit(True, highest=0.5)
    assert (answers.probabilities(found)[50:] < found.threshold).all()


@pytest.fixture
def familiar():
    """A model of bright left and right halves, fitted to be unsure of other patterns."""
    rng = np.random.default_rng(0)

    def images(*pattern):
        return (
            200 * np.reshape(pattern, (1, 2, 2)) + rng.integers(30, size=(100, 1, 2, 2))
        ).astype("u1")

    model = Classifier("mlp", (1, 2, 2), ["left", "right"])
    model.network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(4, 2, bias=False))
    model.network[1].weight.data = 4 * torch.tensor([[1.0, 0, 0, 0], [0, 1, 0, 0]])
    pixels = np.concatenate([images(1, 0, 1, 0), images(0, 1, 0, 1)])
    known, odd = Store(pixels, np.arange(200) // 100, model.classes), images(1, 0, 0, 1)
    Answers.of(model, known).fit(False).give_to(model)
    assert model.predict(odd).max(1).min() > 0.9
    model.familiarity = Familiarity(torch.tensor([[1.0, 0, 1, 0], [0, 1, 0, 1]]), torch.zeros(4))
    others = logits_and_evidence(model, images(1, 0, 0, 1))[1]
    answers = replace(Answers.of(model, known), outliers=others)
    answers.fit(False).give_to(model)
    return model, answers, known, odd


def test_a_familiarity_lowers_the_confidence_in_other_things_and_changes_no_class(familiar):
    model, answers, known, odd = familiar
    assert model.predict(odd).max() < 0.5 and not model.predict(odd).argmax(1).any()
    found = model.predict(known.images)
    assert found.max(1).min() > 0.9 and (found.argmax(1) == known.labels).all()
    assert found == pytest.approx(answers.probabilities(answers.fit(False)), abs=1e-5)


def test_a_familiarity_is_saved_with_its_model(tmp_path):
    model, images = Classifier("stroke-net", (1, 8, 8), ["a", "b"]), np.zeros((1, 1, 8, 8), "u1")
    model.familiarity = Familiarity(torch.ones(2, 96), torch.tensor([0, 0, 0, -1.0]))
    model.temperature = 0.3
    model.save(tmp_path)
    assert Classifier.load(tmp_path).predict(images).sum() == pytest.approx(1 / (1 + np.e))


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
