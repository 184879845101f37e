"""On made-up features: weak directions show the class, and a strong one each cue."""

import numpy as np
import pytest
import torch

from figureground.methods._base import TrainingData, build
from figureground.methods.debiasing.cue_removal import Shifts, _discriminant, fit_head
from figureground.model import networks
from figureground.support.seeding import Streams

WIDTH = 200


def sample(usual, seed, classes=2, count=600):
    """Features, labels and sides. `usual` is each class's share of images with the cue."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % classes
    sides = (rng.random(count) < np.array(usual)[labels])[:, None]
    features = rng.normal(size=(count, WIDTH))
    features[np.arange(count), labels] += 2.5
    features[:, -1] += 12 * sides[:, 0]
    return features, labels, sides.astype(int)


def worst_group(head, centre, classes=2):
    features, labels, sides = sample([0.5] * classes, 9, classes, 3000)
    correct = head(features - centre).argmax(1) == labels
    return min(
        correct[(labels == k) & (sides[:, 0] == s)].mean() for k in range(classes) for s in (0, 1)
    )


def fitted(usual, with_cue=True, **more):
    features, labels, sides = sample(usual, 0, len(usual))
    cues, centre = sides if with_cue else sides[:, :0], features.mean(0)
    return fit_head(features - centre, labels, cues, np.arange(len(labels)), **more).head, centre


@pytest.mark.parametrize("usual", [(0.95, 0.05), (0.9, 0.0), (0.95, 0.05, 0.05)])
def test_every_group_is_read_with_exceptions_on_either_side_or_one(usual):
    assert worst_group(*fitted(usual), len(usual)) > 0.7
    assert worst_group(*fitted(usual, with_cue=False), len(usual)) < 0.6


def test_the_discriminant_turns_away_from_a_cue():
    features, labels, sides = sample((0.5, 0.5), 0)
    features[:, -1] += 2 * labels  # the class shows along the cue too, where it is unreliable
    table = np.hstack([features - features.mean(0), np.eye(2)[labels], sides - 0.5])
    weight = _discriminant(table.T @ table, WIDTH, 2).weight[:, 1]
    assert abs(weight[-1]) < 0.3 * weight[1]


def test_the_logits_do_not_move_with_a_cue_in_new_images():
    head, _ = fitted((0.98, 0.02))
    margin = head.weight[:, 1] - head.weight[:, 0]
    assert abs(12 * margin[-1]) < 0.25 * 2.5 * (margin[1] - margin[0])


def test_measured_shifts_stand_in_for_counter_examples():
    differences = np.random.default_rng(1).normal(0, 0.3, (64, WIDTH)) + 12 * np.eye(WIDTH)[-1]
    shifts = Shifts(differences, np.arange(0, 128, 2), np.zeros(64, int))
    assert worst_group(*fitted((1, 0), measured=shifts)) > 0.7 > 0.1 > worst_group(*fitted((1, 0)))


def test_the_classifier_is_that_head():
    features, labels, sides = sample((0.95, 0.05), 0)
    images = torch.tensor(features)[..., None, None].half()
    given = {"sides": torch.tensor(sides), "items": torch.arange(len(labels))}
    data = TrainingData(images, torch.tensor(labels), ("a", "b"), **given)
    method = build("cue-removal", {}, data, Streams(0, torch.device("cpu")))
    method.step(0)
    head, centre = fitted((0.95, 0.05))
    logits = networks.apply(method.classifier, images).numpy()
    assert logits == pytest.approx(head(features - centre), abs=0.01)
