from statistics import mean, stdev

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilah.models.bayes.moments import class_correlations, class_moments
from pilah.rows import Rows
from tests.support import rows_of


@pytest.mark.parametrize(("offset", "outlier"), [(0, 0), (1e12, 0), (0, 1e9), (1e9, -1e30)])
def test_moments_equal_exact_arithmetic(offset, outlier):
    x, y = np.random.default_rng(0).normal(offset, 1, 3000), np.arange(3000) % 3
    x[0] += outlier
    x[5::7] = np.nan
    moments = class_moments(rows_of({"x": x, "y": y}), ["x"])
    cells = [x[(y == label) & ~np.isnan(x)].tolist() for label in range(3)]
    assert moments.counts[0].tolist() == list(map(len, cells))
    assert moments.means[0] == pytest.approx(list(map(mean, cells)), rel=1e-13, abs=1e-15)
    assert moments.deviations()[0] == pytest.approx(list(map(stdev, cells)), rel=1e-13)


@given(seed=st.integers(0, 1000), parts=st.integers(2, 9))
def test_order_and_chunking_change_no_bit(seed, parts):
    rng = np.random.default_rng(seed)
    wild = rng.normal(size=2000) * 10.0 ** rng.integers(-20, 20, 2000)
    data = {"a": wild, "b": rng.normal(5, 1, 2000), "w": rng.random(2000) * 9}
    rows = rows_of(data | {"y": rng.integers(0, 3, 2000)}, weight="w")
    pieces = [rows.load().take(part) for part in np.array_split(rng.permutation(2000), parts)]

    def summary(rows):
        moments = class_moments(rows, ["a", "b"])
        correlations = class_correlations(rows, moments, pooled=False)
        return [each.tobytes() for each in (moments.means, moments.deviations(), correlations)]

    assert summary(Rows.of(rows.spec, pieces, rows.resources)) == summary(rows)


def test_correlations_equal_numpy():
    rng = np.random.default_rng(0)
    cells, y = rng.normal(size=(900, 3)) @ rng.normal(size=(3, 3)) + 1e6, np.arange(900) % 2
    rows = rows_of(dict(zip("abc", cells.T, strict=True)) | {"y": y})
    found = class_correlations(rows, class_moments(rows, "abc"), pooled=False)
    np.testing.assert_allclose(found, [np.corrcoef(cells[y == c].T) for c in (0, 1)], atol=1e-11)
