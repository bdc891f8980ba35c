import polars as pl

import pilah
from tests.cli_support import run_cli
from tests.support import mixed_table


def customers():
    return mixed_table(200).with_columns(
        customer=pl.format("C{}", pl.int_range(200)),
        country=pl.lit("NA"),
        cancelled=pl.when(pl.col("y") == "c1").then(pl.date(2024, 1, 31)),
    )


def test_kinds_nulls_balance_and_warnings():
    found = pilah.inspect(customers(), "y", ignore=["region"])
    assert {c.name: (c.kind, c.nulls, c.distinct) for c in found.columns[2:]} == {
        "plan": ("nominal", 0, 3),
        "region": ("left out", 0, 7),
        "y": ("target", 0, 2),
        "customer": ("left out", 0, 200),
        "country": ("nominal", 0, 1),
        "cancelled": ("continuous", 100, 1),
    }
    assert found.classes == {"c0": 100, "c1": 100}
    expected = [
        "'customer': it looks like an id",
        "'cancelled' gives",
        "'country': the value is constant",
    ]
    assert all(part in text for part, text in zip(expected, found.warnings, strict=True))


def test_it_needs_no_target_and_no_memory_to_speak_of():
    frame = pl.DataFrame({"*": [1.0, float("nan"), None, float("inf")] * 300, "^a$": [[1]] * 1200})
    found = pilah.inspect(frame, memory_limit="20KB")
    assert [(c.kind, c.nulls, c.distinct) for c in found.columns] == [
        ("continuous", 900, 1),
        ("left out", 0, None),
    ]
    assert pilah.inspect(frame.clear()).rows == 0


def test_a_target_that_training_would_refuse_is_reported():
    assert "looks continuous" in str(pilah.inspect(mixed_table(), "amount"))


def test_the_command(tmp_path):
    customers().write_csv(tmp_path / "c.csv")
    result = run_cli("inspect", tmp_path / "c.csv", "--target", "Y")
    assert "200 rows, 8 columns" in result.stdout
    assert "gives the label away" in result.stderr
    assert (
        run_cli("inspect", tmp_path / "c.csv", "--json").json["columns"][0]["kind"] == "continuous"
    )
    assert run_cli("inspect", tmp_path / "c.csv", "--target", "z").exit_code == 2
