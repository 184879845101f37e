import numpy as np
import pytest

from figureground.training.choices import Effect, OperatorSearch
from figureground.training.folds import Folds

RARE = np.arange(1000) < 500
FOLDS = Folds(np.arange(1000), np.arange(1000) % 2, RARE, np.where(RARE, 0.9, 0.1) / 500)


def choose(adjusted, **chains):
    """Chains are given as name=(moved, rare, usual), in per cent. ERM gets 10 and 95."""
    known = {frozenset(name.split("_")): figures for name, figures in chains.items()}
    tried = []

    def trial(chain, adjust):
        tried.append(chain)
        rare, usual = known[frozenset(chain)][1:] if chain else (adjusted if adjust else 10, 95)
        luck = np.random.default_rng(len(tried)).permutation(500) / 5
        return np.r_[luck < rare, luck < usual]

    search = OperatorSearch(FOLDS, lambda c: Effect(known.get(frozenset(c), [0])[0], 80), trial)
    chosen = search.choose(["surround", "colour", "spectrum", "grain"], adjust=True)
    return set(chosen.operators), chosen.adjust, tried


def test_only_operators_that_move_the_context_get_a_trial():
    found = choose(40, colour=(100, 90, 90), grain=(2, 99, 99))
    assert found == ({"colour"}, True, [(), (), ("colour",)])


def test_an_operator_that_destroys_the_class_leaves_logit_adjustment():
    assert choose(40, surround=(100, 12, 12))[:2] == (set(), True)


def test_no_clear_gain_leaves_ordinary_training():
    assert choose(11, colour=(100, 11, 95))[:2] == (set(), False)


def test_two_operators_that_each_move_a_part_are_combined():
    singles = {"colour": (20, 18, 60), "grain": (40, 25, 60)}
    assert choose(28, **singles, colour_grain=(80, 30, 40))[0] == {"colour", "grain"}


@pytest.mark.parametrize("pair", [{}, {"colour_grain": (80, 5, 5)}])
def test_logit_adjustment_beats_an_operator_that_leaves_most_of_the_context(pair):
    assert choose(30, colour=(20, 18, 60), grain=(40, 25, 60), **pair)[:2] == (set(), True)
