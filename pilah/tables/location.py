"""Where a table is, as users write it: `loans.parquet`, `loans/`, `warehouse.duckdb::loans`."""

import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Literal

from pilah.errors import InputError

Format = Literal["parquet", "duckdb", "csv", "excel"]

WILDCARD = re.compile(r"[*?\[]")
PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
_FORMATS: dict[Format, tuple[str, ...]] = {
    "parquet": PARQUET_SUFFIXES,
    "duckdb": (".duckdb", ".ddb", ".db"),
    "csv": (".csv", ".tsv", ".tab", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz"),
    "excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
}
_UNREAD_SUFFIXES = (".json", ".jsonl", ".ndjson", ".arrow", ".feather", ".orc", ".avro", ".zip")


@dataclass(frozen=True)
class Location:
    format: Format
    path: str
    """A file, a folder, a glob or an s3:// address."""
    table: str | None = None
    """A DuckDB table or view, perhaps with its schema, or a sheet of a workbook."""

    def __str__(self) -> str:
        return f"{self.path}::{self.table}" if self.table else self.path

    @property
    def remote(self) -> bool:
        return self.path.startswith("s3://")

    @property
    def untyped(self) -> bool:
        """Whether its reader has to work out types and missing cells from text."""
        return self.format in ("csv", "excel")

    @property
    def stem(self) -> str:
        """A short name for the table: `loans` for each of the ways to write it."""
        if self.table and self.format == "duckdb":
            return self.table.rpartition(".")[2]
        fixed = [part for part in PurePath(self.path).parts if "*" not in part]
        return PurePath((fixed or ["table"])[-1].removesuffix(".gz")).stem or "table"


def parse_location(text: str | os.PathLike[str]) -> Location:
    """The format goes by the suffix. Failing that, a file is CSV and anything else is Parquet."""
    path, divider, table = os.fspath(text).partition("::")
    if not path:
        raise InputError("The table's path is empty. Give a file, a folder or file.duckdb::table.")
    if "://" not in path:
        path = os.path.expanduser(path)  # noqa: PTH111 (Path would drop a trailing slash)
    location = Location(_format(path, has_table=bool(divider)), path, table or None)
    if divider and location.format not in ("duckdb", "excel"):
        raise InputError(f"Only DuckDB and Excel files hold tables by name. Write just {path}.")
    if "://" in path and not (location.remote and location.format == "parquet"):
        raise InputError(
            "The only remote tables are Parquet at an s3:// address. Download the file first."
        )
    return location


def _format(path: str, has_table: bool) -> Format:
    for name, suffixes in _FORMATS.items():
        if path.lower().endswith(suffixes):
            return name
    if has_table:
        return "duckdb"
    if path.lower().endswith(_UNREAD_SUFFIXES):
        raise InputError(
            f"{path} is not in a format that Pilah knows. Use Parquet, DuckDB, CSV or Excel."
        )
    return "csv" if Path(path).is_file() else "parquet"
