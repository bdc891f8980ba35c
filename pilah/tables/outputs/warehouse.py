"""A DuckDB table as an output. Its rows and its ledger change in one transaction."""

import json
import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
from duckdb import DuckDBPyConnection

from pilah.errors import InputError, PilahError
from pilah.resources import Resources
from pilah.tables.database import connect, quote_name, quote_text, reason
from pilah.tables.frames import no_rows
from pilah.tables.location import Location
from pilah.tables.outputs.base import Output, absolute
from pilah.tables.outputs.keys import limit_memory, same_key, scan
from pilah.tables.outputs.ledger import STAMPS, Contents, Entry, Write
from pilah.tables.outputs.staged import read_frames
from pilah.tables.source import Source

_LEDGER = "_pilah_ledger"
_MICROSECONDS = {"ms": 1000, "us": 1, "ns": 0.001}


class DuckDbTable(Output):
    def __init__(self, location: Location, resources: Resources) -> None:
        super().__init__(location, resources)
        self._file, (self._schema, self._table) = Path(location.path), _names(location)
        if not self._schema or self._table.lower() in ("", _LEDGER):
            raise InputError(f"Name the table to write, as in {location.path}::scores.")
        self._id = f"{self._schema}.{self._table}".lower()

    def is_part_of(self, source: Source) -> bool:
        return self._beside(source) == self._id

    def feeds(self, source: Source, query: str | None) -> bool:
        if (name := self._beside(source)) is None:
            return False
        query = query or f"FROM {'.'.join(map(quote_name, name.split('.', 1)))}"
        # A plan names the tables that are scanned, whatever views and aliases stand between.
        with connect(self._file, read_only=True) as connection, suppress(duckdb.Error):
            ((_, plan),) = connection.sql(f"EXPLAIN (FORMAT json) {query}").fetchall()
            return any(name.endswith(f".{self._id}") for name in _scanned(json.loads(plan)))
        return False

    def contents(self) -> Contents:
        if not self._file.exists():
            return Contents()
        with connect(self._file, read_only=True) as connection:
            return self._contents(connection)

    def keys(self, key: Sequence[str]) -> Iterator[pl.DataFrame]:
        with connect(self._file, read_only=True) as connection:
            query = f"SELECT {', '.join(map(quote_name, key))} FROM {self._target(connection)}"
            rows = self.resources.rows_per_part(len(key))
            with connection.sql(query).to_arrow_reader(rows) as reader:
                yield pl.DataFrame(no_rows(reader.schema))
                yield from map(pl.DataFrame, reader)

    def commit(self, write: Write, staged: Sequence[Path]) -> bool:
        with self._writing():
            self._create_file()
        with (
            self.resources.scratch.borrowed() as spill,
            connect(self._file, read_only=False) as connection,
        ):
            contents = self._contents(connection)
            if not write.is_due(contents, self.name):
                return False
            schema = next(read_frames(staged, self.resources)).schema
            limit_memory(connection, self.resources, spill, len(schema))
            try:
                connection.begin()
                self._load(connection, write.entry, _rows(staged, schema), contents)
                connection.commit()
            except duckdb.Error as error:
                raise PilahError(
                    f"Cannot write {self.name}, which is as it was. {reason(error)}"
                ) from error
        return True

    def _beside(self, source: Source) -> str | None:
        """The source's schema and table, if it is in the same file."""
        other = source.location
        if other is None or absolute(other.path) != absolute(self.location.path):
            return None
        return ".".join(_names(other)).lower()

    def _create_file(self) -> None:
        """A database that is killed while writing its header never opens, so it is made aside."""
        if self._file.exists():
            return
        self._file.parent.mkdir(parents=True, exist_ok=True)
        draft = self._file.with_name(f".draft{secrets.token_hex(8)}")
        try:
            with connect(draft, read_only=False):
                pass
            with suppress(FileExistsError):  # Another run got there first.
                os.link(draft, self._file)
        finally:
            draft.unlink(missing_ok=True)

    def _target(self, connection: DuckDBPyConnection, *path: str) -> str:
        """In full, since a schema may have the same name as the database."""
        ((database,),) = connection.sql("SELECT current_database()").fetchall()
        return ".".join(map(quote_name, (database, *(path or (self._schema, self._table)))))

    def _contents(self, connection: DuckDBPyConnection) -> Contents:
        listed = connection.sql(
            "SELECT lower(table_schema || '.' || table_name), table_type "
            "FROM information_schema.tables WHERE table_catalog = current_database()"
        )
        kinds = dict(listed.fetchall())
        if self._id not in kinds:
            return Contents()
        if kinds[self._id] == "VIEW":
            raise InputError(f"{self.name} is a view. Choose another name for the output.")
        table = connection.sql(f"FROM {self._target(connection)}")
        entries = []
        # A ledger can outlive its table, and someone else's table can then take the name.
        if f"main.{_LEDGER}" in kinds and set(STAMPS) <= set(table.columns):
            entries = connection.sql(
                f"SELECT entry FROM {_LEDGER} WHERE output = {quote_text(self._id)} ORDER BY number"
            ).fetchall()
        ledger = tuple(Entry.model_validate_json(text) for (text,) in entries)
        return Contents(table.shape[0], ledger, foreign=not ledger)

    def _load(
        self, connection: DuckDBPyConnection, entry: Entry, rows: str, contents: Contents
    ) -> None:
        table, output = self._target(connection), quote_text(self._id)
        connection.execute(
            f"CREATE SCHEMA IF NOT EXISTS {self._target(connection, self._schema)};"
            f"CREATE TABLE IF NOT EXISTS {_LEDGER} (output VARCHAR, number BIGINT, entry VARCHAR)"
        )
        if entry.mode == "replace" or not contents.ledger:
            connection.execute(
                f"CREATE OR REPLACE TABLE {table} AS FROM {rows};"
                f"DELETE FROM {_LEDGER} WHERE output = {output}"
            )
        else:
            if entry.mode == "upsert":
                join = same_key(connection, table, rows, entry.key)
                connection.execute(f"DELETE FROM {table} l USING {rows} r WHERE {join}")
            _widen(connection, table, rows)
            connection.execute(f"INSERT INTO {table} BY NAME FROM {rows}")
        connection.execute(
            f"INSERT INTO {_LEDGER} SELECT {output}, count(*), "
            f"{quote_text(entry.model_dump_json())} FROM {_LEDGER} WHERE output = {output}"
        )


def _names(location: Location) -> tuple[str, str]:
    schema, dot, table = (location.table or "").replace('"', "").rpartition(".")
    return schema if dot else "main", table


def _scanned(steps: list[dict[str, Any]]) -> Iterator[str]:
    while steps:
        step = steps.pop()
        steps += step["children"]
        yield step["extra_info"].get("Table", "").replace('"', "").lower()


def _rows(staged: Sequence[Path], schema: pl.Schema) -> str:
    """SQL for the staged rows. Parquet holds a duration as a bare number."""
    intervals = ", ".join(
        f"to_microseconds(({quote_name(name)} * {_MICROSECONDS[dtype.time_unit]})::BIGINT) "
        f"AS {quote_name(name)}"
        for name, dtype in schema.items()
        if isinstance(dtype, pl.Duration)
    )
    return f"(SELECT * {intervals and f'REPLACE ({intervals})'} FROM {scan(staged)})"


def _widen(connection: DuckDBPyConnection, table: str, rows: str) -> None:
    """Give the table the columns that it lacks, and types that hold the new rows without loss."""
    old = connection.sql(f"FROM {table}")
    types = dict(zip(old.columns, old.types, strict=True))
    both = connection.sql(f"FROM {table} UNION ALL BY NAME FROM {rows}")
    for name, dtype in list(zip(both.columns, both.types, strict=True)):
        if name not in types:
            connection.execute(f"ALTER TABLE {table} ADD COLUMN {quote_name(name)} {dtype}")
        elif dtype != types[name]:
            connection.execute(f"ALTER TABLE {table} ALTER {quote_name(name)} TYPE {dtype}")
