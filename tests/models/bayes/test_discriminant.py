import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from pilah.errors import InputError
from tests.support import fitted_on, mixed_table, posteriors

PEERS = {"lda": LinearDiscriminantAnalysis(), "qda": QuadraticDiscriminantAnalysis(tol=1e-12)}


def table(load):
    cells, labels = load(return_X_y=True)
    return pl.DataFrame(cells, orient="row").with_columns(y=labels)


@pytest.mark.parametrize("kind", PEERS)
@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_equals_scikit_learn(kind, load):
    cells, labels = load(return_X_y=True)
    expected = PEERS[kind].fit(cells, labels).predict_proba(cells)
    found = posteriors(fitted_on(table(load), kind), table(load))
    np.testing.assert_allclose(found, expected, atol=1e-7)


@pytest.mark.parametrize("kind", PEERS)
def test_missing_cells_are_integrated_out(kind):
    data = table(load_iris)
    names = data.columns[:-1]
    holes = np.random.default_rng(0).random((150, 4)) < 0.4
    holed = pl.DataFrame(np.where(holes, np.nan, data.drop("y").to_numpy()), names, orient="row")
    found = posteriors(fitted_on(data, kind), holed)
    for pattern in np.unique(holes, axis=0):
        kept = data.drop(np.array(names)[pattern].tolist()).with_columns(constant=1)
        alike = (holes == pattern).all(axis=1)
        expected = posteriors(fitted_on(kept, kind), kept)
        np.testing.assert_allclose(found[alike], expected[alike], atol=1e-9)


@pytest.mark.parametrize("kind", PEERS)
def test_the_functions_shown_give_the_probabilities(kind):
    data = table(load_iris)
    fitted = fitted_on(data, kind)
    (shown,) = (view for view in fitted.classifier.views() if view.title.startswith("Discriminant"))
    terms = {"constant": np.ones(150)} | {name: data[name].to_numpy() for name in data.columns}
    terms |= {f"{a}²": x * x for a, x in terms.items()} | {
        f"{a} × {b}": x * z for a, x in terms.items() for b, z in terms.items()
    }
    scores = sum(np.outer(terms[name], coefficients) for name, *coefficients in shown.rows)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    np.testing.assert_allclose(
        odds / odds.sum(axis=1)[:, None], posteriors(fitted, data), atol=1e-9
    )


@pytest.mark.parametrize("kind", PEERS)
@pytest.mark.parametrize("shrinkage", [None, 0, 0.5])
def test_collinear_columns_do_no_harm(kind, shrinkage):
    data = mixed_table().with_columns(
        twice=pl.col("amount") * 2, total=pl.col("amount") + pl.col("age")
    )
    decided = posteriors(fitted_on(data, kind, shrinkage=shrinkage), data).argmax(axis=1)
    assert (decided == (data["y"] == "c1").to_numpy()).mean() > 0.75


@pytest.mark.parametrize("kind", PEERS)
def test_more_columns_than_rows_still_generalise(kind):
    labels = np.arange(240) % 2
    cells = np.random.default_rng(0).normal(size=(240, 100)) + labels[:, None] * 0.6
    data = pl.DataFrame(cells).with_columns(y=labels)
    decided = posteriors(fitted_on(data.head(40), kind), data.tail(200)).argmax(axis=1)
    assert (decided == labels[40:]).mean() > 0.9


def test_lda_on_nominal_columns_equals_scikit_learn_on_dummies():
    data = mixed_table(classes=3)
    cells = data.drop("y").to_dummies(["plan", "region"]).to_numpy()
    expected = PEERS["lda"].fit(cells, data["y"]).predict_proba(cells)
    np.testing.assert_allclose(posteriors(fitted_on(data, "lda"), data), expected, atol=1e-9)


def test_lda_integrates_out_an_unseen_value():
    data = mixed_table()
    found = posteriors(fitted_on(data, "lda"), data.with_columns(plan=pl.lit("new")))
    np.testing.assert_allclose(found, posteriors(fitted_on(data.drop("plan"), "lda"), data))


@pytest.mark.parametrize(("kind", "values"), [("qda", 3), ("lda", 200)])
def test_other_nominal_columns_count_as_in_naive_bayes(kind, values):
    data = mixed_table(1000).select("y", x=(pl.col("amount") * 3 % values).cast(int).cast(str))
    found, expected = (fitted_on(data, each, prior="uniform") for each in (kind, "naive_bayes"))
    np.testing.assert_allclose(posteriors(found, data), posteriors(expected, data))


def test_covariances_too_large_to_hold_are_refused():
    data = pl.DataFrame(np.random.default_rng(0).normal(size=(600, 300)))
    with pytest.raises(InputError, match="covariances of 300 continuous columns"):
        fitted_on(data.with_columns(y=(pl.int_range(600) // 2).cast(str)), "qda")
