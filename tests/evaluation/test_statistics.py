import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pilah.evaluation.statistics import holm, t_test, wilson_interval


@given(st.integers(0, 500), st.integers(0, 500))
def test_wilson_interval_equals_scipys(hits, misses):
    rows = max(hits + misses, 1)
    expected = stats.binomtest(hits, rows).proportion_ci(method="wilson")
    assert wilson_interval(hits, rows) == pytest.approx(tuple(expected))


@given(st.floats(-8, 8), st.sampled_from([1, 2, 3, 4, 9, 30, 1999, 100_000]))
def test_t_test_equals_scipys(t, degrees):
    assert t_test(t, 1, degrees) == pytest.approx(2 * stats.t.sf(abs(t), degrees), abs=1e-5)


def test_t_test_without_spread():
    assert (t_test(0, 0, 4), t_test(1, 0, 4), t_test(1, 0, 0)) == (1, 0, 1)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
