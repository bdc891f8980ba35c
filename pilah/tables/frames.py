"""Tables that Python already holds: polars, pandas and Arrow."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import Any

import polars as pl
import pyarrow as pa

from pilah.errors import InputError, listing
from pilah.rows.table import pick
from pilah.tables.source import Request, Source
from pilah.tables.staging import Held, Snapshot, stage

# Arrow types, at any depth, on which polars panics.
_FOREIGN = re.compile(r"(^|: )(month_day_nano_interval|(dense|sparse)_union<|decimal256\()")
_UUID = "^(.{8})(.{4})(.{4})(.{4})"


def read_frame(frame: pl.DataFrame, request: Request) -> Source:
    return _hold(pick(frame, request.wanted(frame.columns)), request).among(frame.columns)


def _hold(frame: pl.DataFrame, request: Request) -> Source:
    if objects := [name for name, dtype in frame.schema.items() if dtype == pl.Object]:
        raise InputError(f"Column {listing(objects)} holds Python objects. Convert or drop it.")
    return Snapshot(request, frame.schema, [Held(frame)])


def read_lazy(plan: pl.LazyFrame, request: Request) -> Source:
    """The plan runs once, so its rows keep their order from pass to pass."""
    try:
        names = plan.collect_schema().names()
        wanted = set(request.wanted(names))
        plan = plan.select(pl.nth([place for place, name in enumerate(names) if name in wanted]))
        schema = plan.collect_schema()
        batches = plan.collect_batches(chunk_size=request.resources.rows_per_part(len(schema)))
        return stage(chain([schema.to_frame()], batches), request).among(names)
    except (pl.exceptions.PolarsError, FileNotFoundError) as error:
        raise InputError(f"Cannot run the lazy frame: {error}") from error


def read_pandas(frame: Any, request: Request) -> Source:
    """A named index counts as columns. Arrow does the conversion, so pandas is not imported."""
    try:
        if named := [name for name in frame.index.names if name not in (None, *frame.columns)]:
            frame = frame.reset_index(named)
        frame = frame.rename(columns=str)
        check_names(frame.columns, request.name)
        table = pa.Table.from_pandas(frame[request.wanted(list(frame))], preserve_index=False)
    except (pa.ArrowException, OverflowError) as error:
        detail = "; ".join(map(str, error.args))
        raise InputError(f"Cannot read the pandas frame: {detail}. Give it one type.") from error
    return _hold(_with_enums(table), request).among(frame.columns)


def read_arrow(stream: Any, request: Request) -> Source:
    """Anything that exports an Arrow stream."""
    table = pa.table(stream)
    check_names(names := table.column_names, request.name)
    return _hold(_with_enums(table.select(request.wanted(names))), request).among(names)


def _with_enums(table: pa.Table) -> pl.DataFrame:
    """The table in polars, with its ordered dictionaries as ENUMs."""
    table = table.unify_dictionaries()
    frame = from_arrow(table)
    for place, cells in enumerate(table.columns):
        if pa.types.is_dictionary(cells.type) and cells.type.ordered and cells.num_chunks:
            found = frame.to_series(place)
            if isinstance(found.dtype, pl.Categorical):
                order = pl.Enum(cells.chunk(0).dictionary.drop_null().to_pylist())
                frame.replace_column(place, found.cast(pl.String).cast(order))
    return frame


def from_arrow(table: pa.Table) -> pl.DataFrame:
    """The table in polars, after recasting the types that polars lacks."""
    names, uuids = table.column_names, []
    for place, field in enumerate(table.schema):
        if (plain := _plain(field.type)) != field.type:
            uuids += [place] * (field.type == pa.uuid())
            table = table.set_column(place, field.name, _recast(table.column(place), plain))
    schema = pa.schema(field.with_name(str(place)) for place, field in enumerate(table.schema))
    frame = pl.DataFrame(pa.Table.from_arrays(table.columns, schema=schema))
    if uuids:
        hexadecimal = pl.nth(uuids).bin.encode("hex")
        frame = frame.with_columns(hexadecimal.str.replace(_UUID, "${1}-${2}-${3}-${4}-"))
    frame.columns = names
    return frame


def no_rows(schema: pa.Schema) -> pa.Table:
    """As `Schema.empty_table`, which imports pandas wherever that is installed."""
    return pa.Table.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)


def check_names(names: Iterable[str], where: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"More than one column of {where} is called {listing(repeated)}. Rename one."
        )


def _plain(dtype: pa.DataType) -> pa.DataType:
    if isinstance(dtype, pa.BaseExtensionType):
        return _plain(dtype.storage_type)
    if pa.types.is_dictionary(dtype) and "string" not in str(dtype.value_type):
        return _plain(dtype.value_type)
    if pa.types.is_decimal256(dtype):
        return (
            pa.decimal128(dtype.precision, dtype.scale) if dtype.precision <= 38 else pa.float64()
        )
    return pa.null() if _FOREIGN.search(str(dtype)) else dtype


def _recast(cells: pa.ChunkedArray, dtype: pa.DataType) -> pa.ChunkedArray:
    return pa.chunked_array([pa.nulls(len(cells))]) if dtype == pa.null() else cells.cast(dtype)
