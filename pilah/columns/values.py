"""The types that a column can have, and its distinct values as plain JSON scalars."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import Literal

import numpy as np
import polars as pl

from pilah.arrays import Array

Value = bool | int | float | str
Family = Literal["text", "boolean", "integer", "float", "date", "datetime", "time", "duration"]

_INTEGERS = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Int128)
_UNSIGNED = (pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64, pl.UInt128)
_TYPES: dict[str, tuple[pl.DataType, Family]] = {
    **{str(dtype): (dtype(), "integer") for dtype in _INTEGERS + _UNSIGNED},
    **{str(dtype): (dtype(), "float") for dtype in (pl.Float16, pl.Float32, pl.Float64)},
    "String": (pl.String(), "text"),
    "Boolean": (pl.Boolean(), "boolean"),
    "Date": (pl.Date(), "date"),
    "Datetime": (pl.Datetime("us"), "datetime"),
    "DatetimeUTC": (pl.Datetime("us", "UTC"), "datetime"),
    "Time": (pl.Time(), "time"),
    "Duration": (pl.Duration("us"), "duration"),
}
_TRUTHS = {"true": True, "false": False, "1": True, "0": False}
_DENSE_RANGE = 1 << 16


def type_name(dtype: pl.DataType) -> str | None:
    """The name under which a type is stored, or None if it has no meaning as a feature."""
    if isinstance(dtype, pl.Decimal):
        return f"Decimal({dtype.precision},{dtype.scale})"
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return "DatetimeUTC"
    if isinstance(dtype, pl.Categorical | pl.Enum | pl.Null):
        return "String"
    name = str(dtype.base_type())
    return name if name in _TYPES else None


def named_type(name: str) -> tuple[pl.DataType, Family]:
    """The polars type and the family behind a stored name."""
    if decimal := re.fullmatch(r"Decimal\((\d\d?),(\d\d?)\)", name):
        precision, scale = map(int, decimal.groups())
        if scale <= precision <= 38:
            return pl.Decimal(precision, scale), "float" if scale else "integer"
    if name not in _TYPES:
        raise ValueError(f"unknown column type {name!r}")
    return _TYPES[name]


def nameless(cells: pl.Series) -> pl.Series:
    """The cells without their name, which polars takes for a pattern if it looks like `^a$`."""
    return cells.alias("")


def compact(cells: pl.Series) -> pl.Series:
    """Text as a dictionary, so that it is hashed once however often it is used."""
    if cells.dtype in (pl.String, pl.Null):
        return cells.cast(pl.Categorical(pl.Categories.random()))
    return cells


def factorize(cells: pl.Series) -> tuple[Array, Array, list[Value | None]]:
    """Each cell's slot, the rows in each slot, and the values of the slots that have any.

    Null, NaN and infinity have the value None. Work per value is then done once, not per row.
    """
    cells = compact(nameless(cells))
    dtype = cells.dtype
    if isinstance(dtype, pl.Categorical | pl.Enum):
        numbers = cells.to_physical()
    elif dtype == pl.Boolean or (dtype.is_integer() and _is_dense(cells)):
        numbers = cells
    else:
        distinct = cells.drop_nulls().unique().sort()
        places = distinct.search_sorted(cells).to_numpy()
        slots = np.where(cells.is_null().to_numpy(), len(distinct), places)
        sizes = np.bincount(slots, minlength=len(distinct))
        return slots, sizes, _scalars(distinct) + [None] * cells.has_nulls()

    numbers = numbers.cast(pl.Int64)
    past_end = int(numbers.max() or 0) + 1  # type: ignore[arg-type]
    slots = numbers.fill_null(past_end).to_numpy()
    sizes = np.bincount(slots)
    used = pl.Series(np.flatnonzero(sizes[:past_end]))
    if isinstance(dtype, pl.Categorical | pl.Enum):
        distinct = used.cast(cells.to_physical().dtype).cat.to(dtype)
    else:
        distinct = used.cast(dtype)
    return slots, sizes, _scalars(distinct) + [None] * cells.has_nulls()


def count_values(cells: pl.Series) -> dict[Value | None, int]:
    """The rows that hold each value, with the missing ones under None."""
    _, sizes, values = factorize(cells)
    counts: dict[Value | None, int] = {}
    for value, size in zip(values, sizes[sizes > 0].tolist(), strict=True):
        counts[value] = counts.get(value, 0) + size
    return counts


def conform(value: Value, family: Family) -> Value:
    """The value as `family` would hold it, where nothing is lost: 30.0 and "30" are both 30."""
    if family in ("integer", "float"):
        with suppress(ArithmeticError, ValueError):
            number = Decimal(value)
            if number.adjusted() < 40 and number == int(number):
                return int(number)
            return float(number)
        return value
    text = as_text(value)
    return _TRUTHS.get(text.lower(), text) if family == "boolean" else text


def as_text(value: Value) -> str:
    """A value as people write it: `true`, not `True`, and `3`, not `3.0`."""
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _is_dense(integers: pl.Series) -> bool:
    return integers.is_between(0, _DENSE_RANGE).all() if integers.dtype != pl.UInt8 else True


def _scalars(distinct: pl.Series) -> list[Value | None]:
    dtype = distinct.dtype
    if isinstance(dtype, pl.Decimal):
        return [(float if dtype.scale else int)(number) for number in distinct]
    if dtype.is_float():
        # Through text, so that a 32-bit 0.1 is the same value as a 64-bit one.
        numbers = distinct.cast(pl.String).cast(pl.Float64)
        return [number if np.isfinite(number) else None for number in numbers]
    if isinstance(dtype, pl.Datetime):
        instants = distinct.dt.epoch("us").cast(pl.Datetime("us"))
        return instants.dt.to_string("iso").to_list()
    return (distinct.dt.to_string("iso") if dtype.is_temporal() else distinct).to_list()
