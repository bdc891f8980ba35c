"""Real tables with the predictions that Weka's J48 made on them.

The folder holds `tables/NAME.parquet` (or `NAME-train` and `NAME-test`) with the label in `class`,
`j48/NAME.parquet` with J48's prediction for each row, and `j48/summary.csv`.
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
    j48: pl.Series
    """J48's prediction for each test row."""


@dataclass(frozen=True)
class Reference:
    name: str
    table: pl.DataFrame
    """Every training row."""
    trials: list[Trial]
    """J48's ten folds, or its one test table."""
    exact: bool
    """Whether C4.5 should match J48 on every row."""
    j48_leaves: int
    """The leaves that hold rows, in the tree that J48 grew on `table`."""


def references(folder: Path) -> Iterator[Reference]:
    for summary in pl.read_csv(folder / "j48" / "summary.csv").iter_rows(named=True):
        name = summary["table"]
        j48 = pl.read_parquet(folder / "j48" / f"{name}.parquet")
        if summary["evaluation"] == "test table":
            table = pl.read_parquet(folder / "tables" / f"{name}-train.parquet")
            test = pl.read_parquet(folder / "tables" / f"{name}-test.parquet")
            trials = [Trial(table, test, j48["prediction"])]
        else:
            table = pl.read_parquet(folder / "tables" / f"{name}.parquet")
            held = [j48["cv_fold"] == fold for fold in j48["cv_fold"].unique().sort()]
            trials = [
                Trial(table.filter(~own), table.filter(own), j48["prediction"].filter(own))
                for own in held
            ]
        leaves = summary["leaves"] - summary["empty_leaves"]
        yield Reference(name, table, trials, summary["exact_match_expected"], leaves)
