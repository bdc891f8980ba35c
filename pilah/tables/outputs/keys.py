"""Questions about the keys of more rows than fit in memory. DuckDB answers, and spills."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from glob import escape
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from pilah.arrays import Mask
from pilah.errors import InputError, PilahError
from pilah.resources import Resources
from pilah.tables.database import allot, engine, quote_name, quote_text, reason
from pilah.tables.outputs.staged import write_parquet

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_MOST_MEMORY = 400_000_000
_MEMORY_PER_THREAD = 128_000_000
_MEMORY_PER_COLUMN = 2_000_000


@contextmanager
def spilling(resources: Resources) -> Iterator[tuple["DuckDBPyConnection", Path]]:
    """An engine that keeps to the job's memory, and a folder for its files."""
    import duckdb

    with resources.scratch.borrowed() as folder, engine() as connection:
        limit_memory(connection, resources, folder)
        try:
            yield connection, folder
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise PilahError(f"Cannot compare the keys. {reason(error)}") from error


def limit_memory(
    connection: "DuckDBPyConnection", resources: Resources, folder: Path, columns: int = 0
) -> None:
    """DuckDB fills whatever it is given, but each thread must hold a row group of every column."""
    share = min(resources.memory_limit // 4, _MOST_MEMORY)
    per_thread = _MEMORY_PER_THREAD + columns * _MEMORY_PER_COLUMN
    allot(connection, max(share, 2 * per_thread), share // per_thread, folder)


def scan(files: Iterable[Path]) -> str:
    """SQL that reads these Parquet files, whatever their paths look like."""
    paths = ", ".join(quote_text(escape(str(file.absolute()))) for file in files)
    return f"read_parquet([{paths}], hive_partitioning = false)"


def same_key(connection: "DuckDBPyConnection", left: str, right: str, key: Sequence[str]) -> str:
    """The condition that joins the tables `left` AS l and `right` AS r.

    Both sides are widened to one type: DuckDB alone would read the text '0870' as the number 870.
    """
    names = ", ".join(map(quote_name, key))
    sides = (connection.sql(f"SELECT {names} FROM {table}").types for table in (left, right))
    for types in zip(*sides, strict=True):
        # As text, the double 5 is '5.0', which would never meet '5'.
        if {dtype.id for dtype in types} in ({"double", "varchar"}, {"float", "varchar"}):
            raise InputError(
                "The key is text in one table and a floating-point number in the other, so rows "
                "cannot be matched. Cast it to one type in the source."
            )
    both = connection.sql(f"SELECT {names} FROM {left} UNION ALL SELECT {names} FROM {right}")
    pairs = zip(map(quote_name, key), both.types, strict=True)
    return " AND ".join(f"l.{name}::{dtype} = r.{name}::{dtype}" for name, dtype in pairs)


def first_repeat(
    files: Sequence[Path], key: Sequence[str], resources: Resources
) -> tuple[object, ...] | None:
    """The least key that is on more than one row, if any is."""
    names = ", ".join(map(quote_name, key))
    query = (
        f"SELECT {names} FROM {scan(files)} GROUP BY ALL HAVING count(*) > 1 ORDER BY ALL LIMIT 1"
    )
    with spilling(resources) as (connection, _):
        found = connection.sql(query).pl()
    return found.row(0) if found.height else None


def found_among(
    keys: Iterable[pl.DataFrame], others: Iterable[pl.DataFrame], resources: Resources
) -> Mask:
    """For each row of `keys`, whether `others` has it too. Each side gives at least one frame."""
    with spilling(resources) as (connection, folder):
        left, right = (spool(folder / name, f) for name, f in (("l", keys), ("r", others)))
        rows = connection.sql(f"FROM {left}")
        found = np.zeros(rows.shape[0], bool)
        join = same_key(connection, left, right, rows.columns)
        query = f"SELECT l.file_row_number FROM {left} l SEMI JOIN {right} r ON {join}"
        with connection.sql(query).to_arrow_reader(resources.rows_per_part(1)) as reader:
            for batch in reader:
                found[batch[0].to_numpy()] = True
    return found


def spool(path: Path, frames: Iterable[pl.DataFrame]) -> str:
    """Store the frames with their columns named by number, and give the SQL that reads them."""
    numbered = (
        pl.DataFrame(cells.alias(f"c{place}") for place, cells in enumerate(frame))
        for frame in frames
    )
    write_parquet(path, numbered)
    return scan([path])
