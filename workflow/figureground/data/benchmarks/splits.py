"""The rules by which benchmarks divide a source into training, validation and test images."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from figureground.data.store import Store
from figureground.data.subsets import slice_classes

#: The share of each domain that is neither trained nor reported on.
OUT = 0.2


def split_domains(store: Store, held_out: str, part: str) -> Store:
    """Leave one domain out, as DomainBed does (Gulrajani and Lopez-Paz 2021).

    `train` and `validation` are of the other domains, and `test` is of the held-out one.
    For development, `choosing` and `development` are the two halves of `validation`.
    """
    if part in ("choosing", "development"):
        both = split_domains(store, held_out, "validation")
        first = 1 if part == "development" else 0
        return both.take(np.arange(first, len(both), 2))
    assert store.domains is not None
    rng = np.random.default_rng(0)
    is_out = np.zeros(len(store), bool)
    for domain in np.unique(store.domains):
        rows = rng.permutation(np.flatnonzero(store.domains == domain))
        is_out[rows[: int(OUT * len(rows))]] = True
    is_held = store.domains == held_out
    chosen = (is_out == (part == "validation")) & (is_held == (part == "test"))
    return store.take(np.flatnonzero(chosen))


def split_labelled(store: Store, part: str, span: Sequence[float]) -> Store:
    """The stretch `span` of each class in the published split `part`, as of Waterbirds."""
    chosen = store.take(np.flatnonzero(store.domains == part))
    return slice_classes(replace(chosen, domains=None), span)


def split_natural(
    store: Store, part: str, span: Sequence[float], aligned: float, seed: int
) -> Store:
    """BAR, whose training photographs show usual places and whose test photographs unusual ones.

    As in Qi et al. 2022, a few test images move into training: `100 - aligned` per cent of each
    class's training images, rounded down. The paper does not say which, so the seed draws them.
    """
    rng = np.random.default_rng(seed)
    is_usual = np.asarray(store.domains == "train")
    is_trained = is_usual.copy()
    for label in range(len(store.classes)):
        own = store.labels == label
        count = int(round(np.count_nonzero(own & is_usual) * (100 - aligned) / 100, 6))
        is_trained[rng.permutation(np.flatnonzero(own & ~is_usual))[:count]] = True
    marked = replace(store, contexts=np.where(is_usual, store.labels, -1), domains=None)
    return slice_classes(marked.take(np.flatnonzero(is_trained == (part == "train"))), span)


def split_shots(store: Store, count: int, seed: int) -> Store:
    """`count` images of each class. With one seed, a smaller draw is part of a larger one."""
    order = np.random.default_rng(seed).permutation(len(store))
    drawn = [order[store.labels[order] == label][:count] for label in range(len(store.classes))]
    return store.take(np.concatenate(drawn))


def split_classes(store: Store, classes: list[str]) -> Store:
    """The images of some classes, which are numbered anew."""
    return store.only(classes)
