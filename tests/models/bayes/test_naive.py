from statistics import NormalDist, mean, stdev

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilah.errors import InputError
from pilah.models.bayes.naive import NaiveBayes
from pilah.models.bayes.scorecard import term_points
from pilah.models.fitted import Recipe, fit
from pilah.rows import Rows
from tests.support import fitted_on, mixed_table, posteriors, rows_of


def naive(data, **settings):
    return fitted_on(data, "naive_bayes", **settings)


def by_hand(data, row):
    """Textbook Naive Bayes with add-one smoothing, one cell at a time."""
    joint = []
    for label in sorted(set(data["y"])):
        own = data.filter(y=label)
        product = len(own) + 1
        for name, cell in row.items():
            cells = own[name].drop_nulls().to_list()
            if isinstance(cell, str):
                values = data[name].drop_nulls().n_unique()
                product *= (cells.count(cell) + 1) / (len(cells) + values)
            elif cell is not None:
                product *= NormalDist(mean(cells), stdev(cells)).pdf(cell)
        joint.append(product)
    return np.array(joint) / sum(joint)


@given(seed=st.integers(0, 1000), classes=st.integers(2, 4), nulls=st.sampled_from([0, 0.3]))
def test_equals_the_textbook(seed, classes, nulls):
    data = mixed_table(120, classes, seed, nulls)
    expected = [by_hand(data, row) for row in data.drop("y").head(3).to_dicts()]
    np.testing.assert_allclose(posteriors(naive(data), data.head(3)), expected, rtol=1e-9)


def test_unseen_and_missing_cells_are_skipped():
    data = mixed_table()
    without = posteriors(naive(data.drop("plan")), data)
    for cell in ("enterprise", None):
        changed = data.with_columns(plan=pl.lit(cell, pl.String))
        np.testing.assert_allclose(posteriors(naive(data), changed), without)


def test_rows_that_are_each_null_in_another_column_are_all_kept():
    cells = {f"x{i}": [None if i == row else "pq"[row // 2] for row in range(4)] for i in range(4)}
    data = cells | {"y": list("aabb")}
    assert [each.counts.sum() for each in naive(data).classifier.likelihoods] == [3] * 4
    assert posteriors(naive(data), data).argmax(axis=1).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("kind", ["naive_bayes", "lda", "qda"])
@pytest.mark.parametrize("unit", [1e-200, 1e-7, 1e12, 1e200])
def test_a_change_of_unit_changes_no_probability(kind, unit):
    data = pl.DataFrame({"x": [1, 2, 3, 9], "z": [5.0, 5, 5, 6], "y": list("aaab")})
    asked = pl.DataFrame({"x": [2.0, 5.0, 6.0], "z": [5.0, 5.5, 5.5]})
    rescale = pl.col("z") * unit
    scaled = posteriors(fitted_on(data.with_columns(rescale), kind), asked.with_columns(rescale))
    np.testing.assert_allclose(scaled, posteriors(fitted_on(data, kind), asked), atol=1e-5)
    assert scaled[0, 0] > 0.99


def test_a_class_with_one_row_borrows_the_pooled_deviation():
    (gaussian,) = naive({"x": [1, 2, 3, 9], "y": list("aaab")}).classifier.likelihoods
    assert gaussian.deviations == pytest.approx([1, 1])


@pytest.mark.parametrize("kind", ["naive_bayes", "lda", "qda"])
@pytest.mark.parametrize(
    "pair", [(0.0, 1e-7), (16777216, 16777217), (2**60, 2**60 + 1), (-1e308, 1e308)]
)
def test_any_two_numbers_are_told_apart(kind, pair):
    data = {"x": list(pair), "y": ["a", "b"]}
    assert posteriors(fitted_on(data, kind), data).argmax(axis=1).tolist() == [0, 1]


def test_thousands_of_columns_and_a_wild_value_stay_finite():
    cells = np.random.default_rng(0).normal(size=(30, 2000)) + np.arange(30)[:, None] % 2
    cells[0, 0] = 1e9
    data = pl.DataFrame(cells).with_columns(y=pl.int_range(30) % 2)
    found = posteriors(naive(data), data)
    assert found.sum(axis=1) == pytest.approx(1)
    assert found.argmax(axis=1).tolist() == data["y"].to_list()


def test_constant_columns_are_not_needed_for_scoring():
    data = mixed_table().with_columns(one=1.5, same=pl.lit("s"))
    assert naive(data).features == ("amount", "age", "plan", "region")


@pytest.mark.parametrize("kind", ["naive_bayes", "lda", "qda"])
def test_row_and_class_weights_count_as_copies(kind):
    data = mixed_table(nulls=0.1)
    copied = posteriors(fitted_on(pl.concat([data, *[data.filter(y="c1")] * 2]), kind), data)
    weighted = data.with_columns(w=pl.when(y="c1").then(3).otherwise(1))
    by_row = fit(Recipe(kind=kind), rows_of(weighted, weight="w"))
    np.testing.assert_allclose(posteriors(by_row, data), copied, atol=1e-9)
    by_class = fitted_on(data, kind, class_weight={"c1": 3})
    np.testing.assert_allclose(posteriors(by_class, data), copied, atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [("naive_bayes", {}), ("naive_bayes", {"weighted": True}), ("lda", {}), ("bayes_net", {})],
)
def test_a_given_prior_multiplies_the_odds(kind, settings):
    data = mixed_table(nulls=0.1)
    even = posteriors(fitted_on(data, kind, prior="uniform", **settings), data)
    tilted = posteriors(fitted_on(data, kind, prior={"c0": 0.9, "c1": 0.1}, **settings), data)
    np.testing.assert_allclose(tilted[:, 0] / tilted[:, 1], 9 * even[:, 0] / even[:, 1])


def test_a_value_with_no_rows_in_a_fold_is_treated_as_unseen():
    data = pl.DataFrame({"x": list("ppqqpr"), "y": list("aabbba")})
    rows = rows_of(data)
    fold = Rows.of(rows.spec, [rows.load().take(slice(5))], rows.resources)
    found = NaiveBayes(smoothing=1).fit(fold).posteriors(rows.load()).T
    np.testing.assert_allclose(found, posteriors(naive(data.head(5)), data))


def test_bins_follow_a_band_that_gaussians_cannot():
    x = np.arange(400.0)
    data = {"x": x, "y": (x // 100 % 2).astype(int)}
    assert (posteriors(naive(data, numeric="bins"), data).argmax(axis=1) == data["y"]).all()
    assert (posteriors(naive(data), data).argmax(axis=1) == data["y"]).mean() < 0.6


def test_the_scorecard_adds_up_to_the_scores():
    data = mixed_table(20_000, classes=5, nulls=0.1)
    fitted = naive(data)
    card, batch = fitted.classifier.views()[0], fitted.encode(data)
    total = card.base[:, None] + sum(term_points(term, batch) for term in card.terms)
    np.testing.assert_allclose(total, fitted.classifier.scores(batch))


def test_importances_put_noise_last():
    importances = naive(mixed_table(2000)).classifier.importances()
    assert min(importances, key=importances.get) == "region"
    assert sum(importances.values()) == pytest.approx(1)


def test_weights_need_smoothing():
    with pytest.raises(InputError, match="needs smoothing above 0"):
        naive(mixed_table(), weighted=True, smoothing=0)
