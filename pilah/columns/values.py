"""The types that a column can have, and its distinct values as plain JSON scalars."""

import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import cache, partial
from typing import Literal, NamedTuple, cast

import numpy as np
import polars as pl
from numpy.typing import DTypeLike

from pilah.arrays import Array, Ints
from pilah.tallies import count_each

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
_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0"), False
)
_DENSE_RANGE = 1 << 16
_CELLS_PER_LOOKUP = 400
_LOOKED_UP_SINGLY = 700
"""Up to this many values, a query's overhead costs more than asking for each."""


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


@cache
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


class Slots(NamedTuple):
    """A small number for each cell, so that work per value is done once and not once per row."""

    by_cell: Array
    values: Callable[[Ints], list[Value | None]]
    """The values in these slots, which are below `null`. NaN and infinity are None."""
    null: int

    def sizes(self) -> Ints:
        """The cells in each slot."""
        return count_each(self.by_cell, self.null + 1)

    def described(self, slots: Ints) -> list[Value | None]:
        known = slots[slots < self.null]
        return self.values(known) + [None] * (len(slots) - len(known))


def count_values(cells: pl.Series) -> dict[Value | None, int]:
    """The rows that hold each value, with the missing ones under None."""
    slots, counts = _slots(cells), dict[Value | None, int]()
    sizes = slots.sizes()
    used = np.flatnonzero(sizes)
    for value, size in zip(slots.described(used), sizes[used].tolist(), strict=True):
        counts[value] = counts.get(value, 0) + size
    return counts


def recode(
    cells: pl.Series, codes: Callable[[list[Value | None]], list[int]], dtype: DTypeLike
) -> Array:
    """The code of every cell's value."""
    slots = _slots(cells)
    # Looking up slots that no cell is in costs less than finding them, unless there are many.
    few = slots.null <= min(len(cells) // _CELLS_PER_LOOKUP, _LOOKED_UP_SINGLY)
    used = np.arange(slots.null + 1) if few else np.flatnonzero(slots.sizes())
    lookup = np.zeros(slots.null + 1, dtype)
    lookup[used] = codes(slots.described(used))
    return lookup.take(slots.by_cell)


def _slots(cells: pl.Series) -> Slots:
    cells = compact(nameless(cells))
    dtype = cells.dtype
    if isinstance(dtype, pl.Categorical | pl.Enum):
        return _numbered(cells.to_physical(), partial(_categories, cells))
    if dtype == pl.Boolean:
        return _numbered(cells.cast(pl.UInt8), lambda slots: slots.astype(bool).tolist())
    if dtype.is_integer() and _is_dense(cells):
        return _numbered(cells.cast(pl.Int64), lambda slots: slots.tolist())
    distinct = cells.drop_nulls().unique().sort()
    places = np.where(cells.is_null().to_numpy(), len(distinct), distinct.search_sorted(cells))
    return Slots(places, lambda slots: _scalars(distinct.gather(slots)), len(distinct))


def _categories(cells: pl.Series, slots: Ints) -> list[Value | None]:
    """Given the cells, not their type, since polars keeps a dictionary only while cells use it."""
    if len(slots) > _LOOKED_UP_SINGLY:
        return pl.Series(slots).cast(cells.to_physical().dtype).cat.to(cells.dtype).to_list()
    texts, found = cast(pl.Categorical, cells.dtype).categories, list[Value | None]()
    for slot in slots.tolist():
        try:
            found.append(texts[slot])
        except IndexError:  # No cell is in this slot: another thread is still filling it.
            found.append(None)
    return found


def _numbered(numbers: pl.Series, values: Callable[[Ints], list[Value | None]]) -> Slots:
    greatest = cast(int | None, numbers.max())
    null = 0 if greatest is None else greatest + 1
    filled = numbers.cast(pl.Int64).fill_null(null) if numbers.has_nulls() else numbers
    return Slots(filled.to_numpy(), values, null)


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
    least, greatest = cast(tuple[int | None, int], (integers.min(), integers.max()))
    return least is None or (least >= 0 and greatest <= _DENSE_RANGE)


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
