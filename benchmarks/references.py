"""Real tables with the predictions that Weka's J48 made on them.

The folder holds `tables/NAME.parquet` (or `NAME-train` and `NAME-test`) with the label in `class`,
`j48/NAME.parquet` with J48's predictions and folds, and `j48/summary.csv`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

TARGET = "class"


@dataclass(frozen=True)
class Trial:
    train: pl.DataFrame
    test: pl.DataFrame


@dataclass(frozen=True)
class Reference:
    name: str
    table: pl.DataFrame
    """Every training row."""
    trials: list[Trial]
    """J48's ten folds, or its one test table."""
    exact: bool
    """Whether C4.5 should match J48 on every row."""
    j48_accuracy: float
    """Over the trials."""
    j48_leaves: int
    """The leaves that hold rows, in the tree that J48 grew on `table`."""
    predicted: pl.DataFrame
    """The test table or, where there is none, `table`."""
    j48_predictions: pl.Series
    """What that tree said of each row of `predicted`."""


def references(folder: Path) -> Iterator[Reference]:
    for summary in pl.read_csv(folder / "j48" / "summary.csv").iter_rows(named=True):
        name = summary["table"]
        j48 = pl.read_parquet(folder / "j48" / f"{name}.parquet")
        if summary["evaluation"] == "test table":
            table = pl.read_parquet(folder / "tables" / f"{name}-train.parquet")
            predicted = pl.read_parquet(folder / "tables" / f"{name}-test.parquet")
            trials = [Trial(table, predicted)]
        else:
            table = predicted = pl.read_parquet(folder / "tables" / f"{name}.parquet")
            held = [j48["cv_fold"] == fold for fold in j48["cv_fold"].unique().sort()]
            trials = [Trial(table.filter(~own), table.filter(own)) for own in held]
        yield Reference(
            name,
            table,
            trials,
            exact=summary["exact_match_expected"],
            j48_accuracy=summary["eval_correct"] / summary["eval_rows"],
            j48_leaves=summary["leaves"] - summary["empty_leaves"],
            predicted=predicted,
            j48_predictions=j48["prediction"],
        )
