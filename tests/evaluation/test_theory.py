import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from figureground import Classifier
from figureground.data.store import Store
from figureground.evaluation.analyses.subject import Subject
from figureground.evaluation.analyses.theory import analyse_theory, bounds

SIGN = st.sampled_from([-1, 1])
LABELS = arrays(np.int64, st.integers(1, 6), elements=SIGN)


@st.composite
def tables(draw, most_wrong):
    """Labels, and predictions in 9 contexts with at most `most_wrong` errors an object."""
    labels = draw(LABELS)
    table = np.tile(labels[:, None], 9)
    for row in table:
        row[draw(st.permutations(range(9)))[: draw(most_wrong)]] *= -1
    return table, labels


def test_a_table_by_hand():
    found = bounds(np.array([[1, 1, 1, -1], [-1, -1, -1, -1]]), np.array([1, -1]))
    assert found.object_error.tolist() == [0.5, 0]
    assert found.context_bias.tolist() == [0.25, 0.25, 0.25, 0.75]
    assert found.context_sign.tolist() == [1, 1, 1, -1]
    assert (found.alpha, found.k, found.risk, found.lower, found.upper) == (
        0.5,
        0.375,
        0.25,
        0.1875,
        0.25,
    )


@given(tables(st.integers(0, 9)))
def test_the_lower_bound_holds_and_the_upper_is_void_when_an_object_is_mostly_wrong(case):
    table, labels = case
    found = bounds(table, labels)
    assert found.lower <= found.risk + 1e-12
    assert (found.upper is None) == ((table != labels[:, None]).sum(1).max() >= 5)
    assert (found.lower == pytest.approx(found.risk)) == (found.risk == 0)


@given(tables(st.integers(0, 4)))
def test_the_upper_bound_holds(case):
    found = bounds(*case)
    assert found.risk <= found.upper + 1e-12


@given(st.integers(0, 4).flatmap(lambda wrong: tables(st.just(wrong))))
def test_the_upper_bound_is_tight_when_every_object_has_the_same_error(case):
    found = bounds(*case)
    assert found.risk == pytest.approx(found.upper)


def test_an_error_of_exactly_one_voids_the_upper_bound():
    assert bounds(np.array([[1, -1]]), np.array([1])).upper is None


class Corner(Classifier):
    """Says its first class, unless it reads the context and one corner is bright."""

    def __init__(self, reads_context):
        super().__init__("mlp", (1, 28, 28), ["1", "7"])
        self.reads_context = reads_context

    def forward(self, images):
        corner = images[:, 0, 0, 0] * self.reads_context
        return torch.stack([torch.full_like(corner, 0.2), corner], 1)


def test_the_diagnostic_finds_the_contexts_that_a_model_reads(printed, tmp_path):
    assert analyse_theory(Subject([Corner(False)], printed, printed, tmp_path))["k"] == 0
    assert len(Store.open(tmp_path / "misleading")) == 0

    found = analyse_theory(Subject([Corner(True)], printed, printed, tmp_path))
    assert found["k"] > 0.2
    assert (found["upper"], found["void_classes"]) == (None, 2)
    worst = Store.open(tmp_path / "misleading")
    assert worst.images[0, 0, 0, 0] > 0.6 * 255
    assert worst.classes[worst.labels[0]] == "7"
