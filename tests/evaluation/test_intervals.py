import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from figureground.support.intervals import share


@given(st.integers(0, 300), st.integers(1, 300))
def test_the_interval_of_a_share_is_wilsons(first, second):
    hits, count = sorted([first, second])
    ends = stats.binomtest(hits, count).proportion_ci(method="wilson")
    assert share(hits, count) == pytest.approx((hits / count, *ends), abs=1e-4)
