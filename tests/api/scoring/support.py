"""A small model, batches for it, and every kind of output read back as its users would."""

from functools import cache
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

import pilah

LEDGERED = ["scores.parquet", "scores/", "warehouse.duckdb::scores"]
OUTPUTS = [*LEDGERED, "scores.csv"]


def customers(ids, seed=0):
    ids, rng = list(ids), np.random.default_rng(seed)
    amount, plan = rng.normal(100, 30, len(ids)).round(2), rng.choice(["a", "b"], len(ids))
    churned = amount + 10 * (plan == "b") + rng.normal(0, 10, len(ids)) > 105
    return pl.DataFrame(
        {"id": ids, "amount": amount, "plan": plan, "y": np.where(churned, "yes", "no")},
        schema_overrides={"plan": pl.String, "y": pl.String} | ({} if ids else {"id": pl.Int64}),
    )


def unlabelled(ids, seed=1):
    return customers(ids, seed).drop("y")


@cache
def model(key="id", seed=0):
    rows = customers(range(2000), seed)
    return pilah.fit(rows if key else rows.drop("id"), "y", model="naive_bayes", key=key or ())


def read(output):
    """None if there is no such output."""
    path, _, table = str(output).partition("::")
    if not Path(path).exists():
        return None
    if table:
        with duckdb.connect(path, read_only=True) as connection:
            try:
                return connection.sql(f"FROM {table}").pl()
            except duckdb.CatalogException:
                return None
    if Path(path).is_dir():
        files = sorted(Path(path).glob("*.parquet"))
        return pl.read_parquet(files, glob=False) if files else None
    return pl.read_csv(path) if ".csv" in path else pl.read_parquet(path, glob=False)


def store(frame, location):
    """Write a table as its owner would."""
    path, _, table = location.partition("::")
    Path(path).parent.mkdir(exist_ok=True)
    if table:
        with duckdb.connect(path) as connection:
            connection.register("frame", frame.to_arrow())
            connection.execute(f"CREATE OR REPLACE TABLE {table} AS FROM frame")
    elif path.endswith(".csv"):
        frame.write_csv(path)
    else:
        frame.write_parquet(path)
    return location


def ids(output):
    return sorted(read(output)["id"])
