"""One schema for files whose schemas have drifted, with nothing lost on the way."""

from collections.abc import Mapping

import polars as pl

from pilah.columns.names import loose
from pilah.errors import InputError, listing
from pilah.notices import warn

_DECIMAL_DIGITS = 38


def unify(
    schemas: Mapping[str, Mapping[str, pl.DataType]],
) -> tuple[pl.Schema, dict[str, dict[str, str]]]:
    """The common schema, and how each file spells its columns. Absent ones read as null."""
    types: dict[str, pl.DataType] = {}
    first_seen: dict[str, str] = {}
    by_loose: dict[str, str] = {}
    spellings: dict[str, dict[str, str]] = {path: {} for path in schemas}
    for path, schema in schemas.items():
        for spelling, dtype in schema.items():
            name = spelling if spelling in types else by_loose.setdefault(loose(spelling), spelling)
            if name != spelling and (name in schema or name in spellings[path]):
                name = spelling
            spellings[path][name] = spelling
            known = types.get(name, pl.Null())
            if known == pl.Null:
                first_seen[name] = path
            if (wider := _wider(known, dtype)) is None:
                raise InputError(
                    f"Column {name!r} is {dtype} in {path} but {known} in {first_seen[name]}. "
                    "Write it with one type, or cast it in a DuckDB query."
                )
            types[name] = wider
    if lacking := [path for path in schemas if len(spellings[path]) < len(types)]:
        absent = [name for name in types if any(name not in spellings[path] for path in lacking)]
        warn(
            f"Column {listing(absent)} is absent from {len(lacking):,} of the files, such as "
            f"{lacking[0]}, and counts as missing there."
        )
    return pl.Schema(types), spellings


def widen(name: str, cells: pl.Series, dtype: pl.DataType, path: str) -> pl.Series:
    """One file's cells in the common type, or an error if that would change any."""
    if cells.dtype == dtype:
        return cells
    if not (dtype.is_numeric() and cells.dtype.is_numeric()):
        return cells.cast(dtype)
    if cells.dtype.is_float():
        # Through text, so that a 32-bit 0.1 is the same value as a 64-bit one.
        return cells.cast(pl.String).cast(dtype)
    wide = cells.cast(dtype, strict=False)
    changed = cells.filter(wide.cast(cells.dtype, strict=False).ne_missing(cells))
    if len(changed):
        raise InputError(
            f"Column {name!r} holds {changed[0]} in {path}, which {dtype}, its type in other "
            "files, cannot hold exactly. Write it with one type."
        )
    return wide


def _wider(one: pl.DataType, other: pl.DataType) -> pl.DataType | None:
    pair = (one, other)
    if one == other or pl.Null in pair:
        return other if one == pl.Null else one
    if all(isinstance(dtype, pl.String | pl.Categorical | pl.Enum) for dtype in pair):
        return pl.String()
    if one.is_numeric() and other.is_numeric():
        return _wider_number(one, other)
    if all(isinstance(dtype, pl.Date | pl.Datetime) for dtype in pair):
        zoned = {bool(getattr(dtype, "time_zone", None)) for dtype in pair}
        return None if len(zoned) > 1 else pl.Datetime("us", "UTC" if any(zoned) else None)
    if all(isinstance(dtype, pl.Duration) for dtype in pair):
        return pl.Duration("us")
    return None


def _wider_number(one: pl.DataType, other: pl.DataType) -> pl.DataType:
    pair = (one, other)
    if any(dtype.is_float() for dtype in pair):
        return pl.Float64()
    if any(dtype.is_decimal() or dtype in (pl.UInt64, pl.Int128, pl.UInt128) for dtype in pair):
        return pl.Decimal(_DECIMAL_DIGITS, max(getattr(dtype, "scale", 0) for dtype in pair))
    return pl.Int64()
