"""The outputs that appends and upserts start from."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

from benchmarks.measure import REPEATS
from benchmarks.names import KEY

SCORES = "scores"


def filled_databases(table: Path, mode: str, add: Callable[[Path, Path], None]) -> Iterator[Path]:
    """A DuckDB file for each timed run, to which `add` has written as many scores as the table's.

    They have none of the table's keys for an append, and half of them for an upsert.
    """
    folder = Path(tempfile.mkdtemp(dir=table.parent))
    earlier, first = folder / "earlier.parquet", folder / "first.duckdb"
    rows = pl.scan_parquet(table).select(pl.len()).collect().item()
    shift = rows if mode == "append" else rows // 2
    pl.scan_parquet(table).with_columns(pl.col(KEY) + shift).sink_parquet(earlier)
    add(earlier, first)
    return iter([shutil.copy(first, folder / f"run{run}.duckdb") for run in range(REPEATS)])
