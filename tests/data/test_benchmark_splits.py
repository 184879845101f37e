import numpy as np
import pytest

from figureground.data.benchmarks import splits
from figureground.data.store import Store

BAR = {"train": [326, 520, 163, 279, 336, 317], "test": [105, 159, 42, 131, 132, 85]}


def numbered(sizes):
    """Each image is its own row number."""
    cells = [(d, k) for d, counts in sizes.items() for k, n in enumerate(counts) for _ in range(n)]
    names, labels = map(np.array, zip(*cells, strict=True))
    return Store(np.arange(len(cells)), labels, tuple("abcdef"), domains=names)


@pytest.mark.parametrize(("aligned", "moved"), [(99, 17), (95, 94)])
def test_bar_moves_the_published_number_of_test_images_and_scores_the_rest(aligned, moved):
    train, test, other = (
        splits.split_natural(numbered(BAR), part, (0, 1), aligned, seed)
        for part, seed in (("train", 0), ("test", 0), ("test", 1))
    )
    assert (len(train), len(test)) == (1941 + moved, 654 - moved)
    assert sorted([*train.images, *test.images]) == list(range(2595))
    assert np.count_nonzero(train.contexts != train.labels) == moved
    assert set(other.images) != set(test.images)


def test_a_held_out_domain_reaches_neither_training_nor_validation():
    store = numbered({"art": [30, 21], "photo": [50, 50], "sketch": [9, 10]})
    train, validation, test = (
        splits.split_domains(store, "photo", p) for p in ("train", "validation", "test")
    )
    assert (len(train), len(validation), len(test)) == (41 + 16, 10 + 3, 80)
    assert set(test.domains) == {"photo"}
    assert set(train.domains) == set(validation.domains) == {"art", "sketch"}
    assert not set(train.images) & set(validation.images)
    halves = (
        splits.split_domains(store, "photo", part).images for part in ("choosing", "development")
    )
    assert sorted(np.concatenate(list(halves))) == sorted(validation.images)
