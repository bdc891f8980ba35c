"""Short connections to DuckDB files, and quoting so that names and values stay text in SQL."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from pilah.errors import InputError, TransientError
from pilah.notices import progress
from pilah.resources import Resources

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

LOCK_WAIT_SECONDS = 30.0
_LEAST_MEMORY = 128_000_000
_LOCKED = re.compile(r"Could not set lock|file handle conflict|used by another process")
_HOLDER = re.compile(r"(?:held|open) in\s+(.+?\(PID \d+\))")
_UNNAMED = {True: "another process", False: "a connection in this process"}


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def reason(error: Exception) -> str:
    """DuckDB's message on one line, without its echo of the SQL."""
    if "Out of Memory" in str(error):
        return "DuckDB ran out of memory. Raise --memory-limit, or select fewer columns."
    return " ".join(str(error).partition("\n\nLINE")[0].split())


def engine() -> "DuckDBPyConnection":
    """A DuckDB of our own, with no file. It works in UTC and downloads nothing."""
    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute(
        "SET TimeZone = 'UTC'; SET enable_progress_bar = false; "
        "SET python_enable_replacements = false"
    )
    return connection


def confine(connection: "DuckDBPyConnection", resources: Resources, folder: Path) -> None:
    """Keep the engine to a share of the job's memory, with the folder to spill to."""
    memory = max(resources.memory_limit // 4, _LEAST_MEMORY)
    allot(connection, memory, 2 * memory // _LEAST_MEMORY, folder)


def allot(connection: "DuckDBPyConnection", memory: int, threads: int, folder: Path) -> None:
    threads = max(1, min(pl.thread_pool_size(), threads))
    connection.execute(
        f"SET temp_directory = {quote_text(str(folder / 'duckdb'))}; "
        f"SET memory_limit = '{memory}B'; SET threads = {threads}"
    )


@contextmanager
def connect(path: str | os.PathLike[str], read_only: bool) -> Iterator["DuckDBPyConnection"]:
    """A connection whose current database is the file, after a bounded wait for its lock.

    The file is attached to a new engine, so settings never leak to or from other connections.
    """
    file = Path(path)
    if read_only and not file.is_file():
        raise InputError(f"There is no DuckDB file {file}. Check the path.")
    # Views may mention their database by the name that DuckDB gives it, the file's stem.
    stem = file.name.lstrip(".").partition(".")[0]
    alias = quote_name(
        f"{stem}_db" if stem.lower() in ("main", "memory", "system", "temp") else stem
    )
    options = "TYPE duckdb, READ_ONLY" if read_only else "TYPE duckdb"
    with engine() as connection:
        attach = f"ATTACH {quote_text(str(file.absolute()))} AS {alias} ({options})"
        _attach(connection, attach, file)
        connection.execute(f"USE {alias}.main")
        yield connection


def _attach(connection: "DuckDBPyConnection", statement: str, file: Path) -> None:
    import duckdb

    deadline, pause = time.monotonic() + LOCK_WAIT_SECONDS, 0.02
    while True:
        try:
            connection.execute(statement)
            return
        except duckdb.Error as error:
            if not _LOCKED.search(str(error)):
                raise InputError(f"Cannot open {file} with DuckDB. {reason(error)}") from error
            named = _HOLDER.search(str(error))
            holder = named[1] if named else _UNNAMED[isinstance(error, duckdb.IOException)]
            if time.monotonic() >= deadline:
                raise TransientError(
                    f"{file} is still locked by {holder} after {LOCK_WAIT_SECONDS:g} s. "
                    "Close that connection, or try again later."
                ) from error
        progress(f"Waiting for {holder} to release {file}")
        time.sleep(pause)
        pause = min(2 * pause, 1.0)
