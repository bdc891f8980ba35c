import json
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

from pilah.errors import InputError
from pilah.models.borrowed.base import Examples
from pilah.models.borrowed.design import Design
from pilah.models.registry import dump_classifier, load_classifier, make_learner
from pilah.resources import Resources
from tests.support import fitted_on, mixed_table, posteriors, rows_of

QUICK = [("knn", {}), ("neural_net", {"epochs": 3}), ("svm", {}), ("svm", {"kernel": "linear"})]


def beside(kind, classes, **settings):
    """Our model, the matrix and labels that it learned from, and new rows in both forms."""
    rows = rows_of(mixed_table(240, classes))
    model = make_learner(kind, settings).fit(rows)
    examples, new = Examples.of(rows, model.design), rows.spec.encode(mixed_table(90, seed=1))
    return model, (examples.matrix, examples.labels), new, model.design.matrix(new)


def test_the_design_is_standardised_numbers_and_one_hot_values():
    table = mixed_table()
    rows = rows_of(table)
    numbers = StandardScaler().fit_transform(table["age", "amount"].to_numpy())
    flags = OneHotEncoder(sparse_output=False).fit_transform(table["plan", "region"].to_numpy())
    found = Design.learn(rows).matrix(rows.load())
    np.testing.assert_allclose(found, np.hstack([numbers, flags]), atol=1e-12)


def test_the_design_has_a_rule_for_missing_unseen_ordinal_and_huge_cells():
    table = {"c": ["a", "b", None], "size": ["s", "l", "l"], "x": [1, 3, None], "y": list("aba")}
    rows = rows_of(table, order={"size": ("s", "l")})
    design = Design.learn(rows)
    new = pl.DataFrame({"c": ["new", None], "size": ["xl", "s"], "x": [None, 1e308]})
    found = dict(zip(design.names(rows.spec), design.matrix(rows.spec.encode(new)).T, strict=True))
    assert {name: cells.round(3).tolist() for name, cells in found.items()} == {
        "x (standardised)": [0, 1e6],
        "size (standardised)": [0, -1.414],
        "x is missing": [1, 0],
        "c = a": [0, 0],
        "c = b": [0, 0],
        "c is missing": [0, 1],
    }


@pytest.mark.parametrize("votes", ["uniform", "distance"])
def test_knn_agrees_with_scikit_learn(votes):
    model, training, new, matrix = beside("knn", 3, k=7, votes=votes)
    theirs = KNeighborsClassifier(7, weights=votes).fit(*training).predict_proba(matrix)
    np.testing.assert_allclose(model.posteriors(new).T, theirs, atol=1e-9)


def test_every_neighbour_in_a_tie_votes():
    table = {"c": [f"v{n % 30}" for n in range(60)], "y": ["a"] * 15 + ["b"] * 45}
    found = posteriors(fitted_on(table, "knn", k=1), {"c": ["unseen", "v0", "v20"]})
    np.testing.assert_allclose(found, [[0.25, 0.75], [0.5, 0.5], [0, 1]])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_network_agrees_with_scikit_learn(classes):
    model, training, new, matrix = beside("neural_net", classes, hidden="8,4", epochs=1, seed=3)
    theirs = MLPClassifier((8, 4), alpha=0.1, max_iter=1, random_state=3).fit(*training)
    np.testing.assert_allclose(model.posteriors(new).T, theirs.predict_proba(matrix), atol=1e-9)


def test_the_default_network_learns_what_no_line_separates():
    x = np.random.default_rng(0).normal(size=(200, 2))
    table = pl.DataFrame(x).with_columns(y=pl.Series(x[:, 0] * x[:, 1] > 0))
    decided = posteriors(fitted_on(table, "neural_net"), table).argmax(axis=1)
    assert np.mean(decided == table["y"].to_numpy()) > 0.9


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("kernel", "peer"), [("rbf", SVC(C=2)), ("linear", LinearSVC(C=2))])
def test_the_svm_agrees_with_scikit_learn(kernel, peer, classes):
    model, training, new, matrix = beside("svm", classes, kernel=kernel, c=2)
    margins = OneVsRestClassifier(peer).fit(*training).decision_function(matrix)
    np.testing.assert_allclose(model.margins(matrix).squeeze(), margins, atol=1e-6)
    # The folds behind the sigmoids differ, so the probabilities agree only roughly.
    theirs = CalibratedClassifierCV(OneVsRestClassifier(peer), ensemble=False).fit(*training)
    assert np.abs(model.posteriors(new).T - theirs.predict_proba(matrix)).mean() < 0.03


@pytest.mark.parametrize(("kind", "settings"), QUICK)
def test_row_order_column_order_and_units_change_nothing(kind, settings):
    table = mixed_table(150, nulls=0.1)
    turned = table.reverse().select(reversed(table.columns)).with_columns(pl.col("age") * 1024)
    first = posteriors(fitted_on(table, kind, **settings), table)
    second = posteriors(fitted_on(turned, kind, **settings), turned)[::-1]
    np.testing.assert_allclose(first, second, atol=1e-9)


@pytest.mark.parametrize(("kind", "settings"), QUICK)
def test_a_class_with_one_row_or_none_in_a_fold_is_scored(kind, settings):
    rows = rows_of({"x": range(13), "y": list("aaaaaabbbbbbc")})
    for training, _ in rows.folds(3):
        found = make_learner(kind, settings).fit(training).posteriors(rows.load())
        np.testing.assert_allclose(found.sum(axis=0), np.ones(13))


@pytest.mark.parametrize(("kind", "settings"), QUICK)
def test_models_are_plain_json_whose_shapes_are_checked(kind, settings):
    model, _, new, _ = beside(kind, 3, **settings)
    document = json.loads(json.dumps(dump_classifier(model)))
    loaded = load_classifier(document, model.spec)
    np.testing.assert_array_equal(loaded.posteriors(new), model.posteriors(new))
    document["design"]["numbers"].pop()
    with pytest.raises(ValueError, match=r"do not (match|fit)"):
        load_classifier(document, model.spec)


@pytest.mark.parametrize("kind", ["knn", "neural_net", "svm"])
def test_the_missing_extra_is_named(kind, monkeypatch):
    for module in ("neighbors", "neural_network", "svm"):
        monkeypatch.setitem(sys.modules, f"sklearn.{module}", None)
    with pytest.raises(InputError, match=rf"{kind} needs scikit-learn.*pilah\[sklearn\]"):
        fitted_on(mixed_table(), kind)


@pytest.mark.parametrize("kind", ["knn", "svm"])
def test_a_table_that_would_take_too_long_is_refused(kind):
    numbers = np.arange(200_001)
    with pytest.raises(InputError, match=r"takes up to .* there are 200,001"):
        fitted_on({"x": numbers, "y": numbers % 2}, kind)


def test_a_table_that_would_not_fit_in_memory_is_refused():
    rows = rows_of(mixed_table(), resources=Resources(100_000))
    with pytest.raises(InputError, match="Raise --memory-limit"):
        make_learner("neural_net", {}).fit(rows)
