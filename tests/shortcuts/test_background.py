"""Masks and the background probe, on made-up tokens."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from figureground.data.store import Store
from figureground.model.pooling import fit_pooling, overlap
from figureground.shortcuts.cues import Images
from figureground.shortcuts.detectors._base import Search
from figureground.shortcuts.detectors.probes.background import Background
from figureground.shortcuts.forests import Forest
from figureground.training.folds import is_rare


def test_masks_find_the_object_and_not_the_lone_tokens_that_draw_attention():
    rng, objects = np.random.default_rng(0), np.zeros((40, 16, 16), bool)
    for each, (y, x) in zip(objects, rng.integers(0, 9, (40, 2)), strict=True):
        each[y : y + 7, x : x + 7] = True
    lone = (rng.random(objects.shape) < 0.04) & ~objects
    patches = rng.normal(size=(40, 16, 16, 8)) + 5 * np.stack([objects, lone, *[lone * 0] * 6], 3)
    attention = rng.random(objects.shape) * (1 + 4 * objects) + 100 * lone
    tokens = np.pad(patches.reshape(40, 256, 8), ((0, 0), (1, 0), (0, 0))).astype("f4")
    batch = {"tokens": tokens, "attention": attention.reshape(40, 256)}
    pooling = fit_pooling(SimpleNamespace(batches=lambda rows: [batch]), np.arange(40))
    masks = pooling.masks(torch.tensor(tokens)).numpy() > 0.5
    assert (masks == objects).mean() > 0.97
    assert masks[lone].mean() < 0.1
    assert pooling.views(torch.tensor(tokens))[:, 1, 0].min() > 0.9
    assert pooling.ground(torch.tensor(tokens))[:, 0].mean() < 0.3


def test_overlap_is_the_highest_value_inside_the_box():
    masks = torch.zeros(2, 6, 6)
    masks[:, 2, 4] = 0.7
    assert overlap(masks, torch.tensor([[0, 2, 3], [0, 1, 3]])).tolist() == pytest.approx([0.7, 0])


def store(aligned, clear):
    """The ground leaks the class, and so does a crop that is not clear."""
    rng, labels = np.random.default_rng(0), np.arange(600) % 2
    contexts = np.where(rng.random(600) < aligned, labels, 1 - labels)
    is_clear, (grounds, crops) = rng.random(600) < clear, 0.2 * rng.normal(size=(2, 600, 20))
    grounds[:, :2] += np.stack([2 * contexts, 0.6 * labels], 1)
    crops[:, :2] += np.stack([contexts, 3 * (2 * labels - 1) * ~is_clear], 1)
    arrays = {"grounds": grounds.astype("f2"), "crops": crops.astype("f2"), "clear": is_clear}
    return Store(np.zeros((600, 3, 1, 1), "u1"), labels, ("a", "b"), contexts, **arrays)


def detector(known):
    return Background("background", Search(Images(known), range(600), Forest(2, 999, 0)))


@pytest.mark.parametrize(
    ("aligned", "clear", "verdict"),
    [(0.95, 0.9, "yes"), (0.5, 1, "no"), (0.5, 0.4, "no"), (0.5, 0.1, "inconclusive")],
)
def test_only_crops_that_are_clear_of_the_object_are_evidence(aligned, clear, verdict):
    (cue,) = detector(store(aligned, clear)).find([])
    assert (cue.verdict, cue.fills_frame) == (verdict, clear < 1 / 3)


def test_rare_contexts_are_found_in_training_and_in_new_images():
    known, new = store(0.95, 1), store(0.5, 1)
    (cue,) = detector(known).find([])
    for reading, each in ((cue.reading, known), (detector(known).reader(cue)(Images(new)), new)):
        rare = each.contexts != each.labels
        assert is_rare(reading.probabilities, each.labels)[rare].mean() > 0.6
        assert is_rare(reading.probabilities, each.labels)[~rare].mean() < 0.01
