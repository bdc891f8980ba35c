import subprocess
import sys

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import pilah
from pilah import InputError
from tests.support import mixed_table

TABLE = mixed_table(200)


def test_fit_predict_evaluate_save_and_load(tmp_path):
    model = pilah.fit(TABLE, target="y", model="cart", max_depth=np.int64(3))
    assert sum(model.fitted.spec.target.counts) == TABLE.height
    assert model.prediction_counts == tuple(
        (model.predict(TABLE)["prediction"] == label).sum() for label in model.classes
    )
    predicted = model.predict(TABLE)
    assert predicted.columns == ["prediction", "probability_c0", "probability_c1"]
    assert pilah.evaluate(model, TABLE).accuracy == (predicted["prediction"] == TABLE["y"]).mean()

    model.save(tmp_path / "churn.json")
    loaded = pilah.load(tmp_path / "churn.json")
    assert (loaded.name, loaded.kind, str(loaded)) == ("churn", "cart", str(model))
    assert_frame_equal(loaded.predict(TABLE), predicted, check_exact=True)
    assert [path.name for path in tmp_path.iterdir()] == ["churn.json"]


def test_every_form_of_table_gives_the_same_model(tmp_path):
    TABLE.write_parquet(tmp_path / "t.parquet")
    TABLE.write_csv(tmp_path / "t.csv")
    with duckdb.connect() as connection:
        forms = [
            TABLE.lazy(),
            TABLE.to_pandas(),
            TABLE.to_arrow(),
            connection.from_arrow(TABLE.to_arrow()),
            tmp_path / "t.parquet",
            str(tmp_path / "t.csv"),
        ]
        wanted = pilah.fit(TABLE, "y", "naive_bayes")
        for form in forms:
            assert pilah.fit(form, "y", "naive_bayes").to_json() == wanted.to_json()
            assert_frame_equal(wanted.predict(form), wanted.predict(TABLE))


def test_predictions_keep_the_input_order_across_parts():
    table = mixed_table(2_000)
    model = pilah.fit(table, "y", "naive_bayes")
    parted = model.predict(table.reverse(), memory_limit=1)
    assert_frame_equal(parted.reverse(), model.predict(table), check_exact=True)


def test_columns_bind_by_name_and_a_missing_one_is_named():
    model = pilah.fit(TABLE, "y", "naive_bayes")
    shuffled = TABLE.select(*reversed(TABLE.columns), extra=1).rename({"plan": "PLAN"})
    assert_frame_equal(model.predict(shuffled), model.predict(TABLE))
    with pytest.raises(InputError, match="no column 'plan'"):
        model.predict(TABLE.drop("plan"))


@pytest.mark.parametrize("kind", ["cart", "naive_bayes"])
def test_no_rows_give_no_predictions_of_the_usual_types(kind):
    model = pilah.fit(TABLE, "y", kind)
    assert_frame_equal(model.predict(TABLE.clear()), model.predict(TABLE).clear())


def test_predict_can_change_the_decision_and_explain_it():
    model = pilah.fit(TABLE, "y", "naive_bayes")
    found = model.predict(TABLE, threshold=0.9, explain=True)
    assert (found["prediction"] == "c1").equals(found["probability_c1"] >= 0.9, check_names=False)
    assert found["reason"].str.contains("amount").any()


def test_several_candidates_are_compared():
    model = pilah.fit(TABLE, "y", "cart", prune="none", grid={"max_depth": [0, 3]})
    assert model.fitted.recipe.settings == {"prune": "none", "max_depth": 3}


def test_the_order_of_settings_and_the_memory_limit_leave_the_bytes_alone():
    table = mixed_table(1_500)
    first = pilah.fit(table, "y", "cart", max_depth=4, min_leaf=5)
    second = pilah.fit(table, "y", "cart", min_leaf=5, max_depth=4, memory_limit="200KB")
    assert first.to_json() == second.to_json()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "cart", "max_dept": 3}, "Did you mean 'max_depth'"),
        ({"model": "cart", "max_depth": -1}, "max_depth=-1"),
        ({"model": "crat"}, "Did you mean 'cart'"),
        ({"test_size": 0.3}, "trains on every row"),
        ({"model": "cart", "cv": 5}, "only to choose among candidates"),
        ({"key": "nope"}, "no column 'nope'"),
        ({"seed": "x"}, "'x' for seed"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        pilah.fit(TABLE, "y", **options)


def test_the_operands_of_a_derived_column_are_read_as_in_training(tmp_path):
    table = pl.DataFrame({"code": ["10A", "20B"] * 3, "y": list("pqpqpp")})
    model = pilah.fit(table, "y", "naive_bayes", derive={"area": "left(code, 2)"}, ignore="code")
    (tmp_path / "new.csv").write_text("code\n205\n105\n")
    assert model.predict(tmp_path / "new.csv")["prediction"].to_list() == ["q", "p"]


def test_an_ignored_column_is_never_computed():
    table = TABLE.lazy().with_columns(broken=pl.col("plan").cast(pl.Int64))
    model = pilah.fit(table, "y", "naive_bayes", ignore="broken", kinds={"broken": "nominal"})
    assert model.to_json() == pilah.fit(TABLE, "y", "naive_bayes").to_json()


def test_labels_may_be_in_a_column_of_another_name():
    model = pilah.fit(TABLE, "y", "naive_bayes")
    renamed = TABLE.rename({"y": "truth"})
    assert pilah.evaluate(model, renamed, target="truth") == pilah.evaluate(model, TABLE)


def test_the_python_path_is_lazy_and_never_imports_prefect():
    script = """
import sys, pilah
assert not {"polars", "numpy", "pydantic"} & set(sys.modules)
import polars as pl
table = pl.DataFrame({"x": list("aabab"), "y": list("ppqqq")})
pilah.evaluate(pilah.fit(table, "y", "naive_bayes"), table)
assert all(getattr(pilah, name) for name in pilah.__all__)
assert "prefect" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
