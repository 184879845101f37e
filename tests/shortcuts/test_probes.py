import numpy as np
import pytest
from PIL import Image

from figureground.data.store import Store
from figureground.evaluation.drawings import lookalikes
from figureground.shortcuts import search
from figureground.shortcuts.cues import Cue, Evidence, Images
from figureground.shortcuts.detectors import _values
from figureground.shortcuts.detectors._base import Search
from figureground.shortcuts.forests import Forest
from figureground.shortcuts.verdict import judge, judge_two_sets, reconciled, strongest
from figureground.synthesis.contexts import planting
from figureground.synthesis.contexts.planting import assign_contexts
from tools.benchmarks import own_images
from tools.benchmarks.own_images import coloured


def striped(images, contexts, rng):
    return own_images.striped(images, contexts, rng).repeat(3, 1)


def stamped(images, contexts, rng):
    """One of ten small stamps, anywhere in the middle."""
    images, stamps = images.copy(), 255 * rng.integers(0, 2, (10, 5, 5))
    for image, kind, (y, x) in zip(
        images, contexts, rng.integers(4, 19, (len(images), 2)), strict=True
    ):
        image[0, y : y + 5, x : x + 5] = stamps[kind]
    return images.repeat(3, 1)


def probe(digits, plant, aligned, sizes=(150,) * 10):
    rows = np.concatenate([np.flatnonzero(digits.labels == k)[:n] for k, n in enumerate(sizes)])
    labels, rng = digits.labels[rows], np.random.default_rng(0)
    contexts = assign_contexts(labels, len(sizes), aligned, rng)
    store = Store(plant(digits.images[rows], contexts, rng), labels, digits.classes[: len(sizes)])
    sought = Search(Images(store), range(len(rows)), Forest(len(sizes), 5000, 0))
    detectors = [search.detector(name, sought) for name in ("surround", "colour", "texture")]
    best = strongest([cue for each in detectors for cue in each.find([])])
    own = best.reading.probabilities[range(len(rows)), labels]
    rarest = np.argsort(own)[: (contexts != labels).sum()]
    return best, (contexts != labels)[rarest].mean()


@pytest.mark.parametrize(
    ("plant", "by"), [(coloured, "colour"), (striped, "surround"), (stamped, "texture")]
)
def test_a_planted_context_is_found_with_its_counter_examples(digits, plant, by):
    best, precision = probe(digits, plant, 0.98)
    assert (best.verdict, best.name) == ("yes", by)
    assert precision >= 0.9


@pytest.mark.parametrize(
    ("plant", "sizes"),
    [(coloured, (150,) * 10), (striped, (150,) * 10), (coloured, (500,) + (40,) * 9)],
)
def test_balanced_contexts_are_cleared_whatever_the_classes_sizes(digits, plant, sizes):
    assert probe(digits, plant, 0.1, sizes)[0].verdict == "no"


def test_a_handful_of_images_is_inconclusive(digits):
    assert probe(digits, coloured, 0.67, (3, 3))[0].verdict == "inconclusive"


def test_copies_of_one_image_cannot_vouch_for_each_other():
    groups = np.arange(900) // 10 * 10
    features, labels = np.random.default_rng(0).random((900, 9), "f4")[groups], groups // 10 % 2
    forest = Forest(2, 999, 0)
    cases = (range(900), "yes"), (groups, "no"), (10 * labels, "inconclusive")  # a group a class
    for known, verdict in cases:
        probabilities = forest.cross_fit(features, labels, known)
        assert judge(probabilities, labels, known).verdict == verdict


@pytest.mark.parametrize(
    "values",
    [
        ["9", "10", "10,5"],
        ["31.01.2024", "01.02.2024", "13.02.2024"],
        ["2024:01:31 09:00:00", "2024:02:01 08:00:00", "2025:01:01 00:00:00"],
        ["950", "1,200.5", "11,000"],
        ["950", "1.200,5", "11.000"],
        ["0,950", "1,200", "3"],
        ["950", "1 200,5", "1e4"],
        ["a", "b", "c"],
    ],
)
def test_columns_are_ranked_as_numbers_dates_or_text(values):
    assert _values.features([*values, ""])[:, 0].tolist() == [1, 2, 3, 0]


@pytest.mark.parametrize(
    ("values", "ranks"),
    [
        (["9", "NA", "10", "n/a", "100"], [1, 0, 2, 0, 3]),
        (["31.01.2024", "unknown", "01.02.2024"], [1, 0, 2]),
        (["EU", "NA", "SA"], [1, 2, 3]),
    ],
)
def test_a_missing_value_does_not_turn_numbers_or_dates_into_text(values, ranks):
    assert _values.features(values)[:, 0].tolist() == ranks


def test_lookalike_classes_are_named(signs, printed):
    assert lookalikes(signs) == {}
    bar, _, _, blue = signs.images
    more = [np.maximum(bar, 6), blue[..., ::-1], np.rot90(bar, axes=(1, 2)), blue[[2, 1, 0, 3]]]
    names = (*signs.classes, "twin", "mirrored", "turned", "red")
    found = lookalikes(Store(np.stack([*signs.images, *more]), np.arange(8), names))
    assert {relation: pairs[0] for relation, pairs in found.items()} == {
        "near-identical": ("bar", "twin"),
        "alike but for colour": ("blue", "red"),
        "mirror images": ("blue", "mirrored"),
        "rotations of each other": ("bar", "turned"),
    }
    assert lookalikes(printed) == {"rotations of each other": [("6", "9")]}


def tight(images, contexts, rng):
    """Each digit stretched until it touches all four edges."""
    boxed = (Image.fromarray(image[0]) for image in images)
    stretched = [np.asarray(image.crop(image.getbbox()).resize((28, 28))) for image in boxed]
    return coloured(np.stack(stretched)[:, None], contexts, rng)


def cloudy(images, contexts, rng):
    return planting.apply_clouds(images, contexts, 4, rng)


@pytest.mark.parametrize("plant", [tight, cloudy, stamped])
def test_no_probe_takes_the_objects_of_a_balanced_set_for_a_shortcut(digits, plant):
    assert probe(digits, plant, 0.1, (100,) * 10)[0].verdict == "no"


@pytest.mark.parametrize(("aligned", "verdict"), [(0.5, "no"), (0.95, "yes")])
def test_objects_that_reach_the_edge_of_a_patterned_ground_are_no_shortcut(
    aligned, verdict, tmp_path
):
    """Two classes of tall garments and two of low ones, on stripes of two directions."""
    rng, labels = np.random.default_rng(0), np.arange(400) % 4
    is_tall = labels < 2
    images = np.zeros((400, 1, 28, 28), "u1")
    images[is_tall, :, :, 6:22] = images[~is_tall, :, 12:20, 5:23] = 200
    images = striped(images, 2 * (is_tall == (rng.random(400) < aligned)), rng)
    sought = Search(Images(Store(images, labels, tuple("abcd"))), range(400), Forest(4, 999, 0))
    (unchecked,) = search.find(["surround"], sought, tmp_path)
    (cue,) = search.find(["surround"], sought, tmp_path, review=True)
    assert unchecked.verdict != "no"
    assert cue.verdict == verdict


def test_the_area_of_objects_on_a_patterned_ground_is_no_shortcut_of_colour(tmp_path):
    rng, labels = np.random.default_rng(0), np.arange(200) % 2
    images = np.zeros((200, 1, 28, 28), "u1")
    images[labels == 0, :, 4:24, 4:24] = images[labels == 1, :, 12:16, 4:24] = 200
    store = Store(striped(images, rng.integers(0, 4, 200), rng), labels, ("a", "b"))
    sought = Search(Images(store), range(200), Forest(2, 999, 0))
    found = [search.find(["colour"], sought, tmp_path, review)[0] for review in (False, True)]
    assert [cue.verdict for cue in found] == ["yes", "inconclusive"]


def test_a_shortcut_is_still_found_where_objects_reach_the_edge(digits):
    assert probe(digits, tight, 0.98, (100,) * 10)[0].verdict == "yes"


@pytest.mark.parametrize(("shared", "verdict"), [(0.95, "yes"), (0.5, "no")])
def test_classes_that_share_a_context_are_found_as_two_sets(shared, verdict):
    rng, labels = np.random.default_rng(0), np.arange(600) % 6
    wet = (labels < 2) == (rng.random(600) < shared)
    features = (wet[:, None] + 0.1 * rng.normal(size=(600, 4))).astype("f4")
    probabilities = Forest(6, 999, 0).cross_fit(features, labels, range(600))
    assert judge(probabilities, labels, range(600)).verdict == "no"
    found = judge_two_sets(probabilities, labels, range(600))
    assert found.verdict == verdict
    if verdict == "yes":
        assert sorted(found.sets) == [[0, 1], [2, 3, 4, 5]]


def test_no_probe_says_no_above_one_that_says_yes():
    said = [(0.64, "yes"), (0.652, "no"), (0.2, "no")]
    cues = [Cue("", "", "", Evidence(a, a, a, 0.1, verdict), None) for a, verdict in said]
    assert [cue.verdict for cue in reconciled(cues)] == ["yes", "inconclusive", "no"]
