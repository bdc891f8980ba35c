"""Continuous cells of any ordered type as doubles, and back.

Dates count days since 1970. Timestamps (in UTC), times and durations count microseconds.
"""

from datetime import date, datetime, time, timedelta
from math import floor

import numpy as np
import polars as pl

from pilah.arrays import Floats
from pilah.columns.values import Family, nameless
from pilah.errors import InputError

Native = int | float | date | datetime | time | timedelta

EXACT_INTEGERS = 2**53
_EPOCH = datetime(1970, 1, 1)
_DAY = 86_400_000_000
_EARLIEST, _LATEST = (
    (end - _EPOCH) // timedelta.resolution for end in (datetime.min, datetime.max)
)


def to_numbers(cells: pl.Series, family: Family, origin: int = 0) -> Floats:
    """The cells less `origin`, with NaN for null, NaN and infinity alike."""
    if cells.null_count() == len(cells):
        return np.full(len(cells), np.nan)
    name, cells = cells.name, nameless(cells)
    if isinstance(cells.dtype, pl.String | pl.Categorical | pl.Enum):
        cells = _parse(name, cells.cast(pl.String), family, whole=bool(origin))
    cells = _physical(name, cells, family)
    if origin:
        exact = pl.Float64 if cells.dtype.is_float() else pl.Int128
        cells = cells.cast(exact) - pl.Series([origin], dtype=pl.Int128).cast(exact)
    numbers: Floats = cells.cast(pl.Float64).to_numpy()
    infinite = np.isinf(numbers)
    return np.where(infinite, np.nan, numbers) if infinite.any() else numbers


def from_number(number: float, family: Family, origin: int = 0) -> Native:
    """The greatest cell of the family that is at most `number`, so `<=` decides the same."""
    if family == "float":
        return float(number)
    if family in ("date", "datetime", "time", "duration"):
        ticks = floor(number) * (_DAY if family == "date" else 1)
        # Warehouses hold dates that Python cannot, such as `infinity`.
        elapsed = timedelta(microseconds=min(max(ticks, _EARLIEST), _LATEST))
        if family == "duration":
            return elapsed
        moment = _EPOCH + elapsed
        if family == "datetime":
            return moment
        return moment.date() if family == "date" else moment.time()
    # Integer columns may be scored on fractions, so a threshold keeps its own.
    return floor(number) + origin if origin or number == floor(number) else float(number)


def _physical(name: str, cells: pl.Series, family: Family) -> pl.Series:
    dtype = cells.dtype
    if family in ("date", "datetime") and dtype in (pl.Date, pl.Datetime):
        return cells.dt.epoch("us") // _DAY if family == "date" else cells.dt.epoch("us")
    if family == "time" and dtype == pl.Time:
        return cells.to_physical() // 1000
    if family == "duration" and dtype == pl.Duration:
        return cells.dt.total_microseconds()
    if family in ("integer", "float", "boolean") and (dtype.is_numeric() or dtype == pl.Boolean):
        return cells
    raise InputError(
        f"Column {name!r} has type {dtype}, but the model learned it as {family}. "
        "Cast it in the source, or retrain."
    )


def _parse(name: str, texts: pl.Series, family: Family, whole: bool) -> pl.Series:
    texts = texts.str.strip_chars().replace("", None)
    if family in ("date", "datetime"):
        parsed = _parse_instants(texts)
    elif family == "time":
        parsed = texts.str.to_time("%H:%M:%S%.f", strict=False)
    else:
        parsed = texts.cast(pl.Int128 if whole else pl.Float64, strict=False)
    unread = texts.filter(parsed.is_null() & texts.is_not_null())
    if len(unread):
        raise InputError(
            f"Column {name!r} is continuous ({family}) but holds {unread[0]!r}. "
            "Correct the value, or make it null."
        )
    return parsed


def _parse_instants(texts: pl.Series) -> pl.Series:
    iso = pl.first().str.replace("T", " ").str.replace("Z$", "+00")
    layouts = ("%F", "%F %T%.f", "%F %T%.f%#z")
    readings = (iso.str.to_datetime(layout, time_zone="UTC", strict=False) for layout in layouts)
    return texts.to_frame().select(pl.coalesce(readings)).to_series()
