"""The one way in: whatever the user gave as a table becomes a `Source`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import polars as pl

from pilah.columns.names import loose
from pilah.errors import InputError
from pilah.resources import Resources
from pilah.tables import frames
from pilah.tables.location import Location, parse_location
from pilah.tables.reading import Reading
from pilah.tables.source import Request, Source


def open_table(
    data: object,
    reading: Reading = Reading(),  # noqa: B008 (it is frozen)
    *,
    resources: Resources,
    expect: Mapping[str, pl.DataType] = MappingProxyType({}),
    verbatim: Sequence[str] = (),
    needed: Sequence[str] | None = None,
    nominal: Sequence[str] = (),
    unneeded: Sequence[str] = (),
) -> Source:
    """Open a path, a polars or pandas frame, an Arrow table or a DuckDB relation.

    Files of text are typed by their content, except that the columns in `expect` take a model's
    types, those in `verbatim` keep their spelling, and so do those in `nominal` apart from the
    marks of a missing cell. Columns outside `needed`, or in `unneeded`, are not read.
    """
    if isinstance(data, Source):
        return data
    request = Request(
        "the data",
        reading,
        resources,
        {loose(name): dtype for name, dtype in expect.items()},
        frozenset(map(loose, verbatim)),
        None if needed is None else frozenset(map(loose, needed)),
        frozenset(map(loose, nominal)),
        frozenset(unneeded),
    )
    location = parse_location(data) if isinstance(data, str | os.PathLike) else None
    if reading.query is not None and (location is None or location.format != "duckdb"):
        raise InputError(
            "--query runs on a DuckDB file, named .duckdb or .db. Give one, or drop the query."
        )
    if location is None:
        return _open_object(data, request)
    source = _open_location(location, replace(request, name=str(location)))
    source.location = location
    return source


def _open_location(location: Location, request: Request) -> Source:
    # Each reader's library is slow to import, so only the one that is used is loaded.
    match location.format:
        case "parquet":
            from pilah.tables.parquet import read_parquet as read
        case "duckdb":
            from pilah.tables.warehouse import read_database as read
        case "csv":
            from pilah.tables.text.delimited import read_delimited as read
        case "excel":
            from pilah.tables.text.workbook import read_workbook as read
    return read(location, request)


def _open_object(data: Any, request: Request) -> Source:
    if isinstance(data, pl.DataFrame):
        return frames.read_frame(data, request)
    if isinstance(data, pl.LazyFrame):
        return frames.read_lazy(data, request)
    lineage = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(data).__mro__}
    if ("pandas", "DataFrame") in lineage:
        return frames.read_pandas(data, request)
    if ("duckdb", "DuckDBPyRelation") in lineage:
        from pilah.tables.warehouse import read_relation

        return read_relation(data, request)
    if hasattr(data, "__arrow_c_stream__") and not any(name == "Series" for _, name in lineage):
        return frames.read_arrow(data, request)
    raise InputError(
        f"Cannot read a {type(data).__name__} as a table. Give a path, a polars or pandas frame, "
        "an Arrow table or a DuckDB relation."
    )
