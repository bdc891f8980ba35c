"""Columns computed from others by row-wise SQL.

A row's value may depend on that row alone. Anything else would leak between training and test
rows, and would change with the batch that the row is scored in.
"""

import re
from functools import lru_cache
from itertools import accumulate, pairwise

import polars as pl

from pilah.columns.names import find_column
from pilah.columns.values import nameless
from pilah.errors import InputError

_TOKEN = re.compile(
    r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|--.*|/\*[\s\S]*?\*/|[\d.]+[eE][-+]?\d+|[\w.]+|\S"""
)
_FRACTION = re.compile(r"\d+\.\d*|\.\d+")
_CLOCKS = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}
_OPERATORS = {*"+-*/%|&^:", "and", "or", "not", "when"}
# polars takes cubic time in a chain of operators, and exponential time in some nested calls.
_MOST_OPERATORS = 200
_MOST_BRACKETS = 10


def with_doubles(expression: str) -> str:
    """The expression with `3.0` as `3.0e0`. As a DECIMAL it would round quotients to six places."""
    return _TOKEN.sub(lambda word: word[0] + "e0" * bool(_FRACTION.fullmatch(word[0])), expression)


@lru_cache(maxsize=1024)
def parse(expression: str) -> pl.Expr:
    """The expression as polars runs it. `sql_expr` reaches no files."""
    _check_words(expression)
    try:
        parsed = pl.sql_expr(with_doubles(expression))
        read = parsed.meta.root_names()
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Cannot read the expression {expression!r}: {_gist(error)}") from error
    if not read:
        raise InputError(
            f"The expression {expression!r} reads no column. Write a name in double quotes; "
            "single quotes make text."
        )
    return parsed


def inputs(expression: str) -> list[str]:
    """The source columns that the expression reads."""
    return list(dict.fromkeys(parse(expression).meta.root_names()))


def derive(frame: pl.DataFrame, name: str, expression: str) -> pl.Series:
    """The expression's value for each row of the frame."""
    found = {operand: find_column(operand, frame.columns) for operand in inputs(expression)}
    operands = pl.DataFrame({operand: _plain(frame.get_column(n)) for operand, n in found.items()})
    try:
        if not parse(expression).meta.is_row_separable(schema=operands.schema):
            raise InputError(
                f"{name!r} = {expression} must be computed from one row at a time. Aggregates and "
                "windows belong in the source's query, and text needs its format to become a date."
            )
        return operands.select(parse(expression)).to_series().alias(name)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Cannot compute {name!r} = {expression}: {_gist(error)}") from error


def _check_words(expression: str) -> None:
    words = [word.lower() for word in _TOKEN.findall(expression)]
    depths = accumulate((word == "(") - (word == ")") for word in words)
    operators = sum(word in _OPERATORS for word in words)
    if operators > _MOST_OPERATORS or max(depths, default=0) > _MOST_BRACKETS:
        raise InputError(
            f"The expression that begins {expression[:40]!r} has more than {_MOST_OPERATORS} "
            f"operators or {_MOST_BRACKETS} levels of brackets. Compute it in the source's query."
        )
    calls = {word for word, following in pairwise(words) if following == "("}
    if "select" in words or calls & {"columns", "exists"}:
        raise InputError(
            f"The expression {expression!r} must be computed from one row at a time, from columns "
            "that it names. A subquery belongs in the source's query."
        )
    if "now" in calls or _CLOCKS.intersection(words):
        raise InputError(
            f"The expression {expression!r} reads the clock, so a row's value would change from "
            "run to run. Use a date column of the row, or a fixed date."
        )


def _plain(cells: pl.Series) -> pl.Series:
    """The operand with the same meaning however its source stores it."""
    cells, dtype = nameless(cells), cells.dtype
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return cells.dt.convert_time_zone("UTC")
    if dtype.is_float() or (isinstance(dtype, pl.Decimal) and dtype.scale):
        number = pl.first().cast(pl.Float64)
        return cells.to_frame().select(pl.when(number.is_finite()).then(number)).to_series()
    if dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128):
        # Narrow and unsigned integers would wrap around without a word.
        return cells.cast(pl.Int128 if dtype == pl.UInt64 else pl.Int64)
    return cells.cast(pl.String) if isinstance(dtype, pl.Categorical | pl.Enum) else cells


def _gist(error: Exception) -> str:
    """Without the query plan that polars appends."""
    return str(error).split("\n\n")[0]
