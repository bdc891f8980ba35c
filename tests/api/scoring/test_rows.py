"""What a scored row holds, and how a source is bound to the model."""

import subprocess
import sys
from datetime import UTC, date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

import pilah
from pilah.errors import InputError
from tests.api.scoring.support import LEDGERED, OUTPUTS, customers, model, read, store, unlabelled

ANSWERS = ["prediction", "probability_no", "probability_yes"]
STAMPS = ["model", "run_id", "scored_at"]


@pytest.mark.parametrize("output", OUTPUTS)
def test_every_output_holds_the_predictions(output):
    new = unlabelled(range(600))
    result = pilah.score(model(), store(new, "new.parquet"), output=output, keep="plan")
    scores = read(output)
    assert scores.columns == ["id", "plan", *ANSWERS, *STAMPS]
    assert_frame_equal(scores[ANSWERS], model().predict(new))
    assert_frame_equal(scores["id", "plan"], new["id", "plan"])
    assert scores["run_id"].unique().to_list() == [result.run_id]
    assert (result.rows, sum(result.predictions.values())) == (600, 600)
    assert not Path("pilah-workspace").exists()


def test_the_memory_limit_changes_nothing():
    new = store(unlabelled(range(3000)).sample(fraction=1, shuffle=True, seed=0), "new.parquet")
    whole = pilah.score(model(), new, output="whole.parquet")
    parts = pilah.score(model(), new, output="parts.parquet", memory_limit=1000)
    assert pq.read_metadata("parts.parquet").num_row_groups > 5
    assert_frame_equal(read("whole.parquet")[:, :4], read("parts.parquet")[:, :4])
    assert whole.drift == parts.drift
    assert read("parts.parquet")["scored_at"][0].utcoffset() == UTC.utcoffset(None)


def test_columns_are_bound_by_name():
    new = unlabelled(range(10))
    pilah.score(model(), new.select("plan", pl.lit(1).alias("x"), "amount", "id"), output="s.csv")
    assert_frame_equal(read("s.csv")[ANSWERS], model().predict(new))
    with pytest.raises(InputError, match="no column 'amount'"):
        pilah.score(model(), new.drop("amount"), output="other.parquet")
    assert not Path("other.parquet").exists()


@pytest.mark.parametrize("cells", [[30.0, 70.0], ["30", "70"], [None, None]])
def test_lossless_changes_of_type_are_accepted(cells):
    rows = pl.DataFrame({"x": range(100), "y": [0, 0, 0, 1, 0] * 10 + [1, 1, 0, 1, 1] * 10})
    fitted = pilah.fit(rows, "y", model="naive_bayes")
    pilah.score(fitted, pl.DataFrame({"x": cells}), output="s.parquet")
    as_trained = pl.DataFrame({"x": cells}).cast(pl.Int64)
    assert_frame_equal(read("s.parquet")[:, 1:4], fitted.predict(as_trained))


@pytest.mark.parametrize("output", LEDGERED)
def test_without_a_key_every_column_is_kept_whatever_its_name(output):
    odd = {"*": "O'Neil", "^a$": 1, "Model": "sedan", "prediction": "", 'a"b': date(2024, 1, 2)}
    odd |= {"wait": timedelta(hours=1), "tags": ["x"]}
    new = unlabelled(range(2)).hstack([pl.Series(name, [cell] * 2) for name, cell in odd.items()])
    pilah.score(model(key=None), new, output=output)
    pilah.score(model(key=None), new.head(1), output=output, mode="append")
    if "::" in output:  # polars cannot take an INTERVAL.
        output = output.replace("scores", "(SELECT * REPLACE (epoch_us(wait) AS wait) FROM scores)")
        odd["wait"] = 3_600_000_000
    row = read(output).row(2, named=True)
    renamed = {"Model": "source_Model", "prediction": "source_prediction"}
    assert {name: row[renamed.get(name, name)] for name in odd} == odd
    assert row["prediction"] in ("no", "yes")


@pytest.mark.parametrize("output", LEDGERED)
def test_keys_keep_their_spelling_from_batch_to_batch(output):
    Path("monday.csv").write_text("id,amount,plan\n870,90,a\n5,90,a\n")
    Path("tuesday.csv").write_text("id,amount,plan\n0870,90,a\n5,9,a\n12345678901234567890,9,b\n")
    for day in ("monday.csv", "tuesday.csv"):
        pilah.score(model(), day, output=output, mode="upsert")
    assert sorted(read(output)["id"]) == ["0870", "12345678901234567890", "5", "870"]


@pytest.mark.parametrize("output", LEDGERED)
def test_a_text_key_is_not_upserted_beside_its_own_float(output):
    new = unlabelled(range(30))
    pilah.score(model(), new.cast({"id": pl.Float64}), output=output, mode="upsert")
    with pytest.raises(InputError, match="text in one table and a floating-point number"):
        pilah.score(model(), new.cast({"id": pl.String}), output=output, mode="upsert")
    assert read(output)["id"].to_list() == list(range(30))


def test_an_output_holds_no_text_from_other_tables():
    new = unlabelled(range(500)).with_columns(pl.col("plan").cast(pl.Categorical))
    others = pl.Series(["a secret"], dtype=pl.Categorical)
    pilah.score(model(key=None), new, output="s.parquet")
    stored = pq.read_table("s.parquet", read_dictionary=["plan"])["plan"].chunk(0).dictionary
    assert others[0] not in stored.to_pylist()


def test_csv_cells_never_run_as_formulas():
    notes = ["=1+1", "@SUM(A1)", "-2+3", " =x", "\tx", "-5", "+62812", "+", "a=b", "", None]
    new = unlabelled(range(len(notes))).with_columns(pl.Series("=note", notes))
    pilah.score(model(), new, output="s.csv.gz", keep="=note")
    pilah.score(model(), new, output="s.csv.gz", keep="=note")
    assert read("s.csv.gz")["'=note"].to_list() == [f"'{n}" for n in notes[:5]] + notes[5:]


def test_decision_options_and_optional_columns():
    new, options = unlabelled(range(200)), {"costs": {"yes": 4}, "reject": 0.8}
    plain = model().predict(new)["probability_yes"].to_numpy()
    extras = ["error", "risk", "discriminants"]
    pilah.score(model(), new, output="s.parquet", extras=extras, explain=True, **options)
    scores = read("s.parquet")
    yes = plain > 0.2
    assert (scores["prediction"] == "yes").to_list() == yes.tolist()
    assert scores["review"].to_list() == (np.maximum(plain, 1 - plain) < 0.8).tolist()
    np.testing.assert_allclose(scores["error_probability"], np.where(yes, 1 - plain, plain), 1e-6)
    np.testing.assert_allclose(scores["risk"], np.where(yes, 1 - plain, 4 * plain), 1e-6)
    assert scores["reason"].str.contains("amount|plan").all()

    pilah.score(model(), new, output="s.parquet", extras=extras, prior={"yes": 0.9, "no": 0.1})
    scores = read("s.parquet")
    assert (scores["probability_yes"].to_numpy() > plain).all()
    odds = np.log(scores["probability_yes"] / scores["probability_no"])
    np.testing.assert_allclose(scores["discriminant_yes"] - scores["discriminant_no"], odds, 1e-6)


@pytest.mark.parametrize("labels", [(10, 20), (False, True)])
def test_labels_keep_their_type(labels):
    rows = customers(range(100)).with_columns(
        pl.col("y").replace_strict(dict(zip(["no", "yes"], labels, strict=True)))
    )
    fitted = pilah.fit(rows, "y", model="naive_bayes", key="id")
    pilah.score(fitted, rows, output="w.duckdb::s")
    assert read("w.duckdb::s")["prediction"].dtype == rows["y"].dtype


def test_scoring_from_python_imports_no_prefect():
    model().save("model.json")
    store(unlabelled(range(5)), "new.parquet")
    script = (
        "import sys, pilah; pilah.score('model.json', 'new.parquet', output='s.parquet');"
        "print({'prefect', 'duckdb'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "set()", done.stderr
    assert not Path("pilah-workspace").exists()
