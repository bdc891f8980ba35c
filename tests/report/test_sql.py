import duckdb
import numpy as np
import polars as pl
import pytest

from pilah.api import sql as api
from pilah.api.sql import to_sql
from pilah.errors import InputError
from pilah.models.decision import DecisionChanges
from pilah.notices import collecting
from pilah.report.sql import features
from pilah.report.sql.probes import probe_rows
from tests.report.cases import SCORABLE, deep_model, model, scorable, wide_model
from tests.support import mixed_table


def run(sql, data, name="t"):
    with duckdb.connect() as connection:
        connection.register("given", data)
        connection.execute(f"CREATE SCHEMA risk; CREATE TABLE {name} AS FROM given")
        result = connection.sql(sql)
        # polars cannot take DuckDB's intervals.
        return (result.select("* REPLACE (0 AS wait)") if "wait" in data else result).pl()


def assert_agrees(fitted, data):
    got, scored = run(to_sql(fitted, "t"), data), fitted.score(fitted.encode(data))
    names = [f"probability_{label}" for label in fitted.spec.classes]
    review = ["review"] * (fitted.decision.reject is not None)
    assert got.columns == [*data.columns, "prediction", *names, *review]
    assert got["prediction"].to_list() == fitted.spec.target.decode(scored.decided).to_list()
    np.testing.assert_allclose([got[name] for name in names], scored.posteriors, rtol=0, atol=1e-9)
    if review:
        assert got["review"].to_list() == fitted.decision.doubtful(scored.posteriors).tolist()


@pytest.mark.parametrize("name", SCORABLE)
def test_the_query_answers_as_the_scorer_does(name):
    with collecting():
        data, fitted = scorable(name)
        assert_agrees(fitted, data)


def test_a_changed_prior_is_part_of_the_query():
    data, fitted = scorable("gaussians")
    assert_agrees(fitted.deciding(DecisionChanges(prior={"c0": 0.9, "c1": 0.05, "c2": 0.05})), data)


def test_a_tree_3000_deep():
    assert_agrees(deep_model(), pl.DataFrame({"x": [None, *range(-1, 3002)]}))


@pytest.mark.slow
def test_a_tree_with_5000_leaves():
    assert wide_model().classifier.leaf_count > 5000
    assert_agrees(wide_model(), mixed_table(10_000, nulls=0.05).drop("y"))


@pytest.mark.slow
def test_a_scorecard_with_more_terms_than_an_expression_can_nest():
    cells = np.random.default_rng(0).normal(size=(40, 1010))
    data = pl.DataFrame(cells).with_columns(y=cells[:, 0] > 0)
    assert_agrees(model(data, "naive_bayes"), data)


def test_source_columns_named_like_the_outputs_are_kept_under_other_names():
    data = pl.DataFrame(
        {
            "prediction": [1, 2, 8, 9],
            "source_prediction": [0, 0, 0, 1],
            "_1_prediction": [5, 5, 5, 6],
            "y": list("aabb"),
        }
    )
    fitted = model(data, "hunt")
    got = run(to_sql(fitted, "t"), data.with_columns(probability_a=pl.lit("old")))
    assert got["prediction"].to_list() == list("aabb")
    assert got["source_source_prediction"].to_list() == [1, 2, 8, 9]
    assert got["probability_a"].to_list() == [1, 1, 0, 0]
    assert got["source_probability_a"].to_list() == ["old"] * 4


@pytest.mark.parametrize(
    ("given", "created"),
    [("risk.loans", "risk.loans"), ('"a.b"', '"a.b"'), ('t"; DROP --', '"t""; DROP --"')],
)
def test_table_names_stay_names(given, created):
    data, fitted = scorable("rule list")
    assert run(to_sql(fitted, given), data, created).height == data.height


def test_the_probes_reach_every_leaf_and_hold_every_odd_cell():
    _, fitted = scorable("binary tree")
    tree, rows = fitted.classifier, probe_rows(fitted)
    reached = tree.leaves(fitted.encode(rows))
    assert set(reached) >= set(np.flatnonzero((tree.column < 0) & (tree.sizes > 0)))
    amount = rows["amount"]
    assert amount.has_nulls() and amount.is_nan().any() and amount.is_infinite().any()
    assert {None, "a value never seen"} <= set(rows["plan"])


@pytest.mark.parametrize("name", ["binary tree", "rule list"])
def test_a_query_that_errs_only_on_a_threshold_is_refused(name, monkeypatch):
    right = features._range_test
    monkeypatch.setattr(
        features, "_range_test", lambda *a: right(*a).replace("<=", "<").replace("> ", ">= ")
    )
    with pytest.raises(InputError, match="but the scorer answers"):
        to_sql(scorable(name)[1], "t")


def test_a_query_that_takes_nan_for_a_number_is_refused(monkeypatch):
    monkeypatch.setattr(features, "finite", lambda expression: expression)
    with pytest.raises(InputError, match="but the scorer answers"):
        to_sql(scorable("binary tree")[1], "t")


def test_a_wrong_label_with_the_right_probabilities_is_caught():
    data, fitted = scorable("gaussians")
    answers = run(to_sql(fitted, "t"), data)
    assert api.disagreement(fitted, data, answers) is None
    assert api.disagreement(fitted, data, answers.with_columns(prediction=pl.lit("c0")))


def test_a_kind_without_a_view_is_refused():
    with pytest.raises(InputError, match="lda has no tree, rules or table of points"):
        to_sql(model(mixed_table(), "lda"), "t")


def test_postgresql_is_refused_a_function_that_it_might_compute_otherwise():
    data = mixed_table()
    fitted = model(data, "naive_bayes", derive={"wave": "sin(age) + round(amount, 1)"})
    assert_agrees(fitted, data)
    with pytest.raises(InputError, match=r"sin\(\) has no sure equivalent in PostgreSQL"):
        to_sql(fitted, "t", "postgresql")


def _derived_from(expression):
    x = np.random.default_rng(0).integers(-4000, 4000, 600) / 40
    days = pl.Series(np.arange(600) % 3 + 19_800).cast(pl.Date)
    data = pl.DataFrame({"x": x, "day": days, "y": np.where(x > 49.7, "a", "b")})
    return model(data, "naive_bayes", derive={"z": expression}, ignore=["x", "day"]), data


@pytest.mark.parametrize(
    "expression", ["CAST(x AS int)", "round(x)", "round(x, 1)", "CASE WHEN x > 0 THEN x END"]
)
def test_a_derived_column_is_computed_as_the_scorer_computes_it(expression):
    assert_agrees(*_derived_from(expression))


def test_a_derived_column_that_differs_is_refused_though_no_probe_changes_its_answer():
    fitted, _ = _derived_from("CAST(day AS varchar)")
    with pytest.raises(InputError, match=r"the query derives 'z' as '.* 00:00:00'"):
        to_sql(fitted, "t")
