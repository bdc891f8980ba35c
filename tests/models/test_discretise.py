from itertools import combinations, pairwise

import numpy as np
import pytest

from pilah.models.discretise import static_cuts
from tests.support import rows_of


def cuts(x, method, bins, y=None):
    y = np.arange(len(x)) % 2 if y is None else y
    return static_cuts(rows_of({"x": x, "y": y}), method, bins)["x"].tolist()


def test_equal_width_spans_the_values_that_are_present():
    assert cuts([0, 1, None, 2, 100], "width", 4) == [25, 50, 75]


def test_equal_frequency_wastes_no_bin_on_a_common_value():
    assert cuts(list(range(12)), "frequency", 3) == [3.5, 7.5]
    assert cuts([0] * 90 + list(range(1, 11)), "frequency", 3) == [0.5, 5.5]
    assert cuts([1, 2, 3] + [4] * 90, "frequency", 4) == [1.5, 2.5, 3.5]


@pytest.mark.parametrize("seed", range(12))
def test_clusters_have_the_least_spread_there_is(seed):
    rng = np.random.default_rng(seed)
    x, bins = np.sort(rng.exponential(10, rng.integers(6, 22)).round()), int(rng.integers(2, 5))

    def spread(edges):
        groups = np.searchsorted(edges, x)
        return sum(x[groups == group].var() * (groups == group).sum() for group in set(groups))

    gaps = [(low + high) / 2 for low, high in pairwise(np.unique(x))]
    best = min(map(spread, combinations(gaps, min(bins - 1, len(gaps)))))
    assert spread(cuts(x, "cluster", bins)) == pytest.approx(best)


def test_entropy_cuts_where_classes_change_and_nowhere_in_noise():
    x = np.arange(300)
    assert cuts(x, "entropy", 2, y=np.searchsorted([59, 199], x)) == [59.5, 199.5]
    assert cuts(x, "entropy", 2, y=np.random.default_rng(0).integers(0, 2, 300)) == []


@pytest.mark.parametrize("method", ["width", "frequency", "cluster", "entropy"])
def test_a_constant_column_has_no_cuts(method):
    assert cuts([7.0] * 6, method, 3) == []
