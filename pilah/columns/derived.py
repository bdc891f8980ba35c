"""Columns computed from others by row-wise SQL."""

from collections.abc import Collection
from functools import lru_cache

import polars as pl

from pilah.columns.names import find_column
from pilah.errors import InputError


@lru_cache(maxsize=1024)
def parse(expression: str) -> pl.Expr:
    """The expression as polars runs it. `sql_expr` reaches no files."""
    try:
        return pl.sql_expr(expression)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Cannot read the expression {expression!r}: {error}") from error


def inputs(expression: str) -> list[str]:
    """The source columns that the expression reads."""
    return parse(expression).meta.root_names()


def derive(frame: pl.DataFrame, name: str, expression: str) -> pl.Series:
    """The expression's value for each row of the frame."""
    operands = frame.select(_plain(operand, frame.schema) for operand in set(inputs(expression)))
    try:
        # An aggregate or a window would give a row a value that depends on its batch.
        if not parse(expression).meta.is_row_separable(schema=operands.schema):
            raise InputError(f"{name!r} = {expression} must be computed from one row at a time.")
        return operands.with_columns(parse(expression).alias(name)).get_column(name)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Cannot compute {name!r} = {expression}: {error}") from error


def _plain(name: str, schema: pl.Schema) -> pl.Expr:
    """The operand with the same meaning however its source stores it."""
    names: Collection[str] = schema.names()
    found = find_column(name, names)
    cells, dtype = pl.col(f"^{pl.escape_regex(found)}$").alias(name), schema[found]
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return cells.dt.convert_time_zone("UTC")
    return cells.cast(pl.String) if dtype in (pl.Categorical, pl.Enum) else cells
