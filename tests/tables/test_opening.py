"""From a saved table to a model and its scores."""

import os
import subprocess
import sys

import duckdb
import polars as pl

import pilah
from tests.support import mixed_table


def test_a_spreadsheet_export_gives_the_model_and_scores_of_a_clean_file(tmp_path):
    frame = mixed_table(120, nulls=0.1).with_columns(pl.col("amount").round(2))
    text = frame.write_csv(
        separator=";", decimal_comma=True, null_value="n/a", line_terminator="\r\n"
    )
    (tmp_path / "export.csv").write_bytes(text.encode("utf-16"))
    clean, export = (
        pilah.fit(data, "y", "naive_bayes") for data in (frame, tmp_path / "export.csv")
    )
    assert str(export) == str(clean)
    assert clean.predict(tmp_path / "export.csv").equals(clean.predict(frame))


def test_keys_reach_the_output_unchanged(tmp_path):
    keys = ["0870", "870", "12345678901234567890"]
    mixed_table(3).with_columns(id=pl.Series(keys)).write_csv(tmp_path / "new.csv")
    model = pilah.fit(mixed_table(60), "y", "naive_bayes")
    pilah.score(model, tmp_path / "new.csv", output=tmp_path / "out.parquet", key="id")
    assert pl.read_parquet(tmp_path / "out.parquet")["id"].to_list() == keys


def test_nan_and_infinity_are_as_missing_as_null(tmp_path):
    (tmp_path / "new.csv").write_text("x,k\n1,a\nNaN,a\n,a\ninf,a\n")
    model = pilah.fit(pl.DataFrame({"x": [1.0, 2, 8, 9], "y": list("aabb")}), "y", "naive_bayes")
    known, *missing = model.predict(tmp_path / "new.csv")["probability_a"]
    assert known > 0.99
    assert missing == [0.5] * 3


def test_the_time_zone_of_the_machine_changes_nothing(tmp_path):
    with duckdb.connect(tmp_path / "w.duckdb") as connection:
        connection.execute(
            "CREATE TABLE t AS SELECT TIMESTAMPTZ '2024-03-30 12:00:00Z' + to_hours(i) AS moment, "
            "i % 3 = 0 OR i > 30 AS y FROM range(48) r(i)"
        )
    query = "SELECT *, hour(moment) AS hour FROM t"
    here = pilah.fit(tmp_path / "w.duckdb", "y", "naive_bayes", query=query)
    program = (
        f"import pilah; model = pilah.fit('w.duckdb', 'y', 'naive_bayes', query={query!r});"
        f"model.save('m.json'); print(model.predict('w.duckdb', query={query!r}).rows())"
    )
    far = os.environ | {"TZ": "Pacific/Chatham"}
    there = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=far)
    assert (tmp_path / "m.json").read_bytes() == here.to_json()
    assert there.decode().strip() == str(here.predict(tmp_path / "w.duckdb", query=query).rows())


def test_exports_joined_end_to_end_are_one_table(tmp_path):
    export = mixed_table(120).write_csv(include_bom=True, quote_style="always")
    (tmp_path / "both.csv").write_text(export * 2, encoding="utf-8")
    found = pilah.inspect(tmp_path / "both.csv")
    assert found.rows == 240
    assert any("repeat its header" in warning for warning in found.warnings)
