import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from figureground.data.store import Store
from figureground.synthesis.contexts import planting
from figureground.synthesis.contexts.planting import assign_contexts, plant


def test_counts_are_rounded_running_totals():
    contexts = assign_contexts(np.full(6000, 2), 10, 0.999, np.random.default_rng(0))
    assert np.bincount(contexts, minlength=10).tolist() == [1, 0, 5994, 1, 1, 0, 1, 1, 0, 1]


@given(st.integers(1, 400), st.integers(2, 10), st.floats(0, 1))
def test_every_class_gets_its_share_to_within_one_image(count, classes, aligned):
    labels = np.tile(np.arange(classes), count)
    contexts = assign_contexts(labels, classes, aligned, np.random.default_rng(0))
    assert contexts.max() < classes
    for label in range(classes):
        assert abs((contexts[labels == label] == label).sum() - aligned * count) <= 1 + 1e-9


def test_a_balanced_split_has_every_pair_equally_often(digits):
    store = plant(digits, "colour", 4, None, seed=0)
    assert set(np.bincount(10 * store.labels + store.contexts)) == {50}


@pytest.mark.parametrize("context", ["colour", "corruption"])
@pytest.mark.parametrize("seed", [0, 1])
def test_the_published_benchmarks_assign_contexts_in_data_set_order(context, seed):
    shape = (200, 1, 28, 28) if context == "colour" else (200, 3, 32, 32)
    source = Store(np.zeros(shape, np.uint8), np.tile(np.arange(10), 20), tuple("0123456789"))
    biased, balanced = (plant(source, context, 4, aligned, seed) for aligned in (55, None))
    assert biased.contexts[biased.labels == 3].tolist() == [0, 1, 2, *[3] * 11, 4, 5, 6, 7, 8, 9]
    assert balanced.contexts[balanced.labels == 3].tolist() == sorted([*range(10)] * 2)


def test_in_our_own_contexts_the_seed_decides_which_images_conflict(digits):
    one, again, other = (plant(digits, "stamp", 4, 99, seed) for seed in (0, 0, 1))
    assert np.array_equal(one.images, again.images)
    assert not np.array_equal(one.contexts, other.contexts)
    assert (one.contexts != one.labels).sum() == (other.contexts != other.labels).sum() == 50


def test_ink_takes_the_colour_and_the_background_stays_black():
    images = np.tile(np.array([0, 255], np.uint8), (4000, 1, 1, 1))
    found = planting.apply_colour(images, np.full(4000, 2), 2, np.random.default_rng(0))
    assert not found[..., 0].any()
    ink = found[:, :, 0, 1]
    truncated = 255 * np.array([0.672964, 0.461070, 0.579808]) - 0.5
    assert ink.mean(0) == pytest.approx(truncated, abs=0.25)
    assert ink.std(0) == pytest.approx([255 * 0.02] * 3, rel=0.05)


@pytest.mark.parametrize("context", ["clouds", "stamp"])
def test_a_planted_context_tells_itself_apart_and_spares_the_object(digits, context):
    source = digits.take(np.arange(0, 5000, 25))
    store = plant(source, context, 5, None, seed=0)
    corners = store.images[:, :, 2:5, 2:5].mean((2, 3))
    usual = np.stack([corners[store.contexts == k].mean(0) for k in range(10)])
    guesses = np.abs(corners[:, None] - usual).sum(2).argmin(1)
    assert (guesses == store.contexts).mean() > 0.4
    assert store.images.min(1)[source.images[:, 0] == 255].mean() > 250


def test_reversed_the_colour_is_the_class(digits):
    usual, turned = (plant(digits, "colour", 4, 10, 0, reverse) for reverse in (False, True))
    assert (turned.labels == usual.contexts).all()
    assert (turned.contexts == usual.labels).all()
