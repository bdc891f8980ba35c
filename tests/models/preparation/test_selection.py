import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import mutual_info_score

from pilah.models.preparation.selection import chi_square, deviate, information_gain, select
from pilah.notices import PilahWarning
from tests.support import mixed_table, rows_of

SELECTORS = ["information_gain", "chi_square", "forward"]


@pytest.mark.parametrize("seed", range(8))
def test_statistics_agree_with_scipy_and_scikit_learn(seed):
    table = np.random.default_rng(seed).integers(5, 20, (2 + seed % 3, 2 + seed)).astype(float)
    table[0, 0] *= 3
    theirs = stats.chi2_contingency(table, correction=False)
    padded = np.pad(table, 1)  # Classes and values with no rows change nothing.
    assert chi_square(padded) == pytest.approx(theirs.statistic)
    assert deviate(chi_square, padded) == pytest.approx(stats.norm.isf(theirs.pvalue), abs=0.15)
    bits = mutual_info_score(None, None, contingency=table) / np.log(2)
    assert information_gain(padded) == pytest.approx(bits)


@pytest.mark.parametrize("selector", SELECTORS)
def test_signal_is_kept_and_noise_is_not(selector):
    rng = np.random.default_rng(1)
    table = mixed_table(2000).with_columns(noise=rng.normal(size=2000), constant=1)
    assert select(rows_of(table), selector, None) == {"amount", "age", "plan"}
    assert select(rows_of(table), selector, 1) == {"amount"}


def test_only_forward_search_leaves_out_a_copy():
    rows = rows_of(mixed_table(2000).with_columns(cents=pl.col("amount") * 100))
    assert select(rows, "information_gain", 2) == {"amount", "cents"}
    assert select(rows, "forward", 3) == {"amount", "age", "plan"}


@pytest.mark.parametrize("selector", ["chi_square", "forward"])
def test_many_values_do_not_win_by_chance(selector):
    codes = np.random.default_rng(0).integers(0, 500, 2000).astype(str)
    table = mixed_table(2000).select("age", "y", zip=pl.Series(codes))
    assert select(rows_of(table), selector, 1) == {"age"}


@pytest.mark.parametrize("selector", SELECTORS)
def test_the_best_of_useless_features_is_kept_with_a_warning(selector):
    rows = rows_of({"same": [1] * 5, "c": list("xxyyy"), "y": list("ababa")})
    with pytest.warns(PilahWarning, match="better than chance"):
        assert select(rows, selector, None) == {"c"}


def test_text_is_always_kept():
    rows = rows_of(mixed_table(), kinds={"region": "text"})
    assert select(rows, "chi_square", 1) == {"amount", "region"}
