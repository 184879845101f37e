"""What the report of debias says first."""

from types import SimpleNamespace

import numpy as np
import pytest

from figureground.data.store import Store
from figureground.evaluation import comparison
from figureground.report.claims import Claim

LABELS = np.arange(600) % 6
TEST = Store(np.zeros((600, 3, 1, 1), "u1"), LABELS, tuple("abcdef"))
PART = SimpleNamespace(store=TEST, entries=[SimpleNamespace(context="", label="")] * 600)


def answers(wrong, sure=1.0):
    """Odds that name the next class for the first `wrong` images."""
    return sure * np.eye(6)[(LABELS + (np.arange(600) < wrong)) % 6] + (1 - sure) / 6


def claim(verdict, context, ours, ordinary=None):
    probe = SimpleNamespace(verdict=verdict, sees="the outer edge of the image")
    split = comparison.rare_images(PART, PART, context, probe)
    given = {"erm": [ours]} if ordinary is None else {"ours": [ours], "erm": [ordinary]}
    compared = comparison.compare(given, PART, split)
    return Claim("ours", ordinary is not None, probe, split, compared, ours, TEST)


@pytest.mark.parametrize("verdict", ["yes", "inconclusive"])
def test_the_errors_of_a_doubtful_probe_are_no_rare_contexts(verdict):
    made = claim(verdict, answers(200, sure=0.3), answers(60), answers(60))
    assert made.estimate is None
    assert made.finding.startswith("The evidence is too thin to tell whether ours beats")
    assert "unknown, and may be far lower" in made.finding


def test_a_gain_in_many_rare_contexts_is_claimed_with_its_interval():
    made = claim("yes", answers(60), answers(6), answers(48))
    assert made.title == "A classifier trained past its shortcut"
    assert made.finding.startswith("ours beats ordinary training. It gets 90.0% (79.9 to 95.3)")
    assert "against 20.0% for ordinary" in made.finding


@pytest.mark.parametrize(
    ("made", "opening"),
    [
        (("yes", answers(60), answers(450), answers(450)), "This model is near chance"),
        (("no", answers(0), answers(6)), "Nothing was corrected: this is ordinary training. On"),
        (("yes", answers(12), answers(0), answers(12)), "The evidence is thin, but ours"),
        (("yes", answers(60), answers(30), answers(30)), "The test images show no clear gain"),
        (("yes", answers(60), answers(58), answers(6)), "ours is worse"),
    ],
)
def test_the_weakest_point_comes_first(made, opening):
    assert claim(*made).finding.startswith(opening)
    assert "past its shortcut" not in claim(*made).title


def test_no_title_says_corrected_and_only_a_sure_loss_counts_as_worse():
    worse, unsure = (claim("yes", answers(60), answers(58), answers(n)) for n in (6, 55))
    assert (worse.is_worse, unsure.is_worse) == (True, False)
    assert "corrected" not in worse.title + unsure.title


@pytest.mark.parametrize(("verdict", "is_worse"), [("yes", False), ("no", True)])
def test_a_loss_on_images_that_all_share_a_shortcut_is_not_called_worse(verdict, is_worse):
    made = claim(verdict, answers(0), answers(60), answers(0))
    assert made.compared.loss
    assert made.is_worse == ("worse" in made.finding) == is_worse
