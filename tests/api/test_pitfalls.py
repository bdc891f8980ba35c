"""Silent faults that are common in this field, each through the public interface."""

import os
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import pilah
from pilah import InputError
from pilah.notices import collecting
from tests.cli_support import run_cli
from tests.support import mixed_table

UNPRUNED = {"model": "cart", "prune": "none", "min_leaf": 1}


@pytest.fixture(autouse=True)
def warnings():
    """Tiny tables always give their labels away, which is not what these tests are about."""
    with collecting() as collected:
        yield collected


def fit(columns, model, **options):
    return pilah.fit(pl.DataFrame(columns), "y", model, **options)


def probabilities(model, columns):
    return model.predict(pl.DataFrame(columns)).drop("prediction").to_numpy()


@pytest.mark.parametrize("options", [{"model": "naive_bayes"}, UNPRUNED], ids=str)
def test_an_unseen_value_is_scored_as_a_missing_one(options):
    model = fit({"plan": list("aaabb"), "y": list("pppqq")}, **options)
    unseen, missing = probabilities(model, {"plan": ["c", None]})
    assert unseen.tolist() == missing.tolist()
    assert unseen[0] > 0.5


def test_a_change_of_unit_changes_no_probability():
    x, z, y = np.array([1, 2, 3, 9.0]), np.array([4, 1, 3, 2.0]), list("aaab")
    small, large = {"x": x, "z": z, "y": y}, {"x": x, "z": z * 1e12, "y": y}
    found = probabilities(fit(large, "naive_bayes"), large)
    assert np.isfinite(found).all()
    assert_allclose(found, probabilities(fit(small, "naive_bayes"), small), atol=1e-9)


def test_two_thousand_columns_and_a_wild_value_give_probabilities():
    cells = np.random.default_rng(0).normal(size=(12, 2_000))
    model = fit(pl.DataFrame(cells).with_columns(y=pl.Series(list("ab" * 6))), "naive_bayes")
    cells[0, 0] = 1e9
    assert_allclose(probabilities(model, cells).sum(axis=1), 1)


@pytest.mark.parametrize("options", [{"model": "naive_bayes"}, UNPRUNED], ids=str)
def test_a_null_cell_keeps_its_row_and_a_null_label_does_not(options, warnings):
    columns = {f"x{c}": [None if row == c else row % 2 for row in range(5)] for c in range(4)}
    model = fit(columns | {"y": ["a", "b", "a", "b", None]}, **options)
    assert model.fitted.spec.target.counts[:2] == (2, 2)
    assert any(re.match("1 of the rows .* no label", warning) for warning in warnings)


@pytest.mark.parametrize("x", [[0.0, 1e-7], [16777216, 16777217], [2**53 + 1, 2**53 + 2]], ids=str)
def test_close_values_are_split_and_the_printed_threshold_reads_back(x):
    model = fit({"x": x, "y": ["a", "b"]}, **UNPRUNED)
    assert model.predict(pl.DataFrame({"x": x}))["prediction"].to_list() == ["a", "b"]
    printed = re.search(r"x (?:≤|<=) ([^\s:]+)", str(model))[1].replace(",", "")
    assert x[0] <= (int(printed) if printed.isdigit() else float(printed)) < x[1]


def test_twin_columns_and_shuffled_keyed_rows_give_the_same_bytes():
    table = mixed_table(300).with_columns(twin="amount").with_row_index("id")
    model = fit(table, "cart", key="id")
    assert "amount" in model.inputs
    assert "twin" not in model.inputs
    assert fit(table.reverse(), "cart", key="id").to_json() == model.to_json()


def test_the_number_of_threads_changes_no_byte(tmp_path):
    mixed_table(3_000, nulls=0.1).write_parquet(source := tmp_path / "t.parquet")
    script = f"import pilah; print(pilah.fit({str(source)!r}, 'y', 'cart').to_json().decode())"
    one_thread = os.environ | {"POLARS_MAX_THREADS": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=one_thread)
    assert printed.strip() == pilah.fit(source, "y", "cart").to_json().strip()


RARE = {"x": [1] * 20 + [0] * 80, "y": [True] * 6 + [False] * 14 + [True] + [False] * 79}


@pytest.mark.parametrize("kind", ["cart", "auto"])
def test_a_rare_class_is_still_ranked(kind):
    (_, low), (_, high) = probabilities(fit(RARE, kind), {"x": [0, 1]})
    assert high > low


def test_a_one_leaf_model_draws_a_warning_and_still_predicts(warnings):
    model = fit(RARE, "c45")
    assert any("leaf" in warning for warning in warnings)
    assert model.predict(pl.DataFrame({"other": [1, 2]}))["prediction"].to_list() == [False] * 2


@pytest.mark.parametrize("labels", [[10, 20, 30], [True, False], ["yes", "no"]], ids=str)
def test_labels_in_a_csv_come_back_as_they_went_in(labels, tmp_path):
    table = pl.DataFrame({"x": range(len(labels)), "y": labels})
    table.write_csv(source := tmp_path / "t.csv")
    pilah.fit(source, "y", **UNPRUNED).save(tmp_path / "m.json")
    predicted = pilah.load(tmp_path / "m.json").predict(source)
    assert_frame_equal(predicted.select(y="prediction"), table.select("y"))


@pytest.mark.parametrize("name", ["unit price", "len", "count", "prediction", "*", "^a$"])
@pytest.mark.parametrize("options", [{"model": "naive_bayes"}, UNPRUNED], ids=str)
def test_awkward_names_and_values_stay_text(name, options):
    values = ["a,b", "O'Neil", "", "é", "<script>"]
    table = pl.DataFrame({name: values * 3, "y": values * 3})
    model = fit(table, **options)
    assert model.predict(table)["prediction"].to_list() == values * 3
    assert pilah.evaluate(model, table).accuracy == 1
    assert all(text in str(model) for text in [name, *values])
    assert "<script>" not in model._repr_html_()


def test_a_tree_three_thousand_deep_grows_saves_prints_and_scores(tmp_path):
    table = pl.DataFrame({"x": range(1, 3_001), "y": [0, 1] * 1_500})
    fit(table, **UNPRUNED).save(tmp_path / "deep.json")
    model = pilah.load(tmp_path / "deep.json")
    assert pilah.evaluate(model, table).accuracy == 1
    assert len(str(model).splitlines()) > 3_000


def test_a_class_of_one_row_trains_and_its_metrics_are_null(tmp_path):
    table = pl.DataFrame({"x": np.arange(100) % 60, "y": ["a"] * 50 + ["b"] * 49 + ["c"]})
    table.write_parquet(source := tmp_path / "t.parquet")
    found = run_cli("train", source, "--target", "y", "--model", "naive_bayes", "--json").json
    assert any("'c' went to training" in warning for warning in found["warnings"])
    rare = found["metrics"]["per_class"][2]
    assert (rare["label"], rare["rows"], rare["recall"], rare["roc_auc"]) == ("c", 0, None, None)


def test_labels_spelt_otherwise_are_an_error_not_a_score_of_zero():
    model = fit({"x": [1, 2], "y": ["<=50K", ">50K"]}, "naive_bayes")
    with pytest.raises(InputError, match=r"'<=50K\.', '>50K\.'.* '<=50K', '>50K'"):
        pilah.evaluate(model, pl.DataFrame({"x": [1, 2], "y": ["<=50K.", ">50K."]}))


def test_keys_and_ids_are_no_features_and_a_leak_is_named(warnings):
    table = mixed_table(200).with_row_index("row")
    table = table.with_columns(
        customer_id=pl.format("C{}", "row"),
        cancel_date=pl.when(y="c1").then(pl.date(2024, 1, pl.col("row") % 28 + 1)),
    )
    model = fit(table, "naive_bayes", key="row")
    assert not {"row", "customer_id"} & set(model.fitted.spec.names)
    for name in ("customer_id", "cancel_date"):
        assert any(name in warning for warning in warnings)


def test_the_columns_and_the_positive_class_outlast_a_flip_of_the_majority():
    found = []
    for labels in (["no"] * 7 + ["yes"] * 3, ["yes"] * 7 + ["no"] * 3):
        table = pl.DataFrame({"x": range(10), "y": labels})
        model = fit(table, "naive_bayes")
        found.append((model.predict(table).columns, pilah.evaluate(model, table).positive))
    assert found == [(["prediction", "probability_no", "probability_yes"], "yes")] * 2
