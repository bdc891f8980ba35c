"""DuckDB tables, views, queries and relations, copied out in one short read."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, cast

import duckdb
import polars as pl
import pyarrow as pa

from pilah.errors import InputError, listing, unknown
from pilah.tables.database import confine, connect, quote_name, quote_text, reason
from pilah.tables.frames import check_names, from_arrow, no_rows
from pilah.tables.location import Location
from pilah.tables.source import Request, Source
from pilah.tables.staging import stage

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

_HOLDS_ODD_TYPE = re.compile(r"\b(INTERVAL|UNION|VARIANT)\b")
_AS_TEXT = ("{}::VARCHAR", pl.String())
# How the types that Arrow would damage or polars lacks are fetched, and what they then become.
_CARRIED: dict[str, tuple[str, pl.DataType]] = {
    "hugeint": ("{}::VARCHAR", pl.Int128()),
    "uhugeint": ("{}::VARCHAR", pl.UInt128()),
    "interval": ("epoch_us({})", pl.Duration("us")),
    "date": ("if(isfinite({0}), {0}, NULL)", pl.Date()),
    "timestamp": ("if(isfinite({0}), {0}, NULL)", pl.Datetime("us")),
    "timestamp with time zone": (
        "if(isfinite({0}), epoch_us({0}), NULL)",
        pl.Datetime("us", "UTC"),
    ),
    **dict.fromkeys(("uuid", "bignum", "bit", "union", "variant", "time with time zone"), _AS_TEXT),
}


def read_database(location: Location, request: Request) -> Source:
    resources = request.resources
    with (
        connect(location.path, read_only=True) as connection,
        resources.scratch.borrowed() as spill,
    ):
        confine(connection, resources, spill)
        try:
            relation, sort = _relation(connection, location, request.reading.query)
            connection.execute("SET lock_configuration = true")
        except duckdb.Error as error:
            raise InputError(f"Cannot read {request.name}. {reason(error)}") from error
        return read_relation(relation, request, sort)


def read_relation(relation: "DuckDBPyRelation", request: Request, sort: bool = False) -> Source:
    """With `sort`, the rows are put in the order of the columns that are read."""
    check_names(relation.columns, request.name)
    types = dict(zip(relation.columns, relation.types, strict=True))
    wanted = request.wanted(types)
    try:
        if sort:
            relation = relation.project(", ".join(map(quote_name, wanted))).order("ALL")
        source = stage(_frames(relation, {name: types[name] for name in wanted}, request), request)
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {request.name}. {reason(error)}") from error
    return source.among(types)


def _relation(
    connection: "DuckDBPyConnection", location: Location, query: str | None
) -> tuple["DuckDBPyRelation", bool]:
    """The rows, and whether they lack an order: a view does, and a query that gives none."""
    if query is None:
        name, is_view = _find_table(connection, location)
        return connection.sql(f"FROM {name}"), is_view
    if location.table:
        raise InputError(f"Give a table or a query, not both: write {location.path} with --query.")
    statements = connection.extract_statements(query)
    if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
        raise InputError("The query must be one SELECT. Pilah never changes a source.")
    if ordered := _is_ordered(connection, query):
        connection.execute("SET threads = 1")  # Threads would settle ties differently on each run.
    return connection.sql(f"FROM query({quote_text(query)})"), not ordered


def _is_ordered(connection: "DuckDBPyConnection", query: str) -> bool:
    [(tree,)] = connection.execute(f"SELECT json_serialize_sql({quote_text(query)})").fetchall()
    nodes = [statement["node"] for statement in json.loads(tree).get("statements", ())]
    return any(step["type"] == "ORDER_MODIFIER" for n in nodes for step in n.get("modifiers", ()))


def _find_table(connection: "DuckDBPyConnection", location: Location) -> tuple[str, bool]:
    listed = connection.execute(
        "SELECT table_catalog, table_schema, table_name, table_type = 'VIEW' "
        "FROM information_schema.tables WHERE table_catalog = current_database() ORDER BY ALL"
    ).fetchall()
    shown = [name if schema == "main" else f"{schema}.{name}" for _, schema, name, _ in listed]
    if location.table is None:
        raise InputError(
            f"Name a table, as in {location.path}::TABLE, or give --query. "
            f"The file holds {listing(shown) or 'no tables'}."
        )
    asked = location.table.lower()
    for short, (*path, is_view) in zip(shown, listed, strict=True):
        spellings = (short.lower(), ".".join(path[1:]).lower())
        if asked in spellings or asked.replace('"', "") in spellings:
            return ".".join(map(quote_name, path)), is_view
    raise unknown("table", location.table, shown, location.path)


def _frames(
    relation: "DuckDBPyRelation", types: dict[str, "duckdb.sqltypes.DuckDBPyType"], request: Request
) -> Iterator[pl.DataFrame]:
    selected, casts = [], dict[str, pl.DataType]()
    for name, dtype in types.items():
        template = "{}"
        if dtype.id == "enum":
            casts[name] = pl.Enum(cast("list[str]", dict(dtype.children)["values"]))
        elif dtype.id in _CARRIED:
            template, casts[name] = _CARRIED[dtype.id]
        elif _HOLDS_ODD_TYPE.search(str(dtype)):
            template = "[{}::VARCHAR]"  # Still nested, so that it is never taken for a feature.
        selected.append(f"{template.format(quote_name(name))} AS {quote_name(name)}")
    rows = request.resources.rows_per_part(len(types))
    with relation.project(", ".join(selected)).to_arrow_reader(rows) as reader:
        tables = (pa.Table.from_batches([batch]) for batch in reader)
        for table in chain([no_rows(reader.schema)], tables):
            frame = from_arrow(table)
            yield pl.DataFrame([cells.cast(casts.get(cells.name, cells.dtype)) for cells in frame])
