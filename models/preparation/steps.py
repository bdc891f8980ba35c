"""The fitted steps that turn one encoded column into another.

A step says what column it makes (`column`, which also refuses a source that it does not fit),
makes its cells (`apply`) and puts itself in words (`describe`).
"""

from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from pilah import limits
from pilah.arrays import Array, Floats, Ints, Record
from pilah.columns import Column

Part = Literal["year", "month", "day", "weekday", "hour"]
Clock = Literal["date", "datetime", "time"]

PARTS: dict[str, tuple[Part, ...]] = {
    "date": ("year", "month", "day", "weekday"),
    "datetime": ("year", "month", "day", "weekday", "hour"),
    "time": ("hour",),
}
# Spelled out, since the calendar module would follow the machine's language.
NAMES: dict[Part, tuple[str, ...]] = {
    "month": (
        *("January", "February", "March", "April", "May", "June"),
        *("July", "August", "September", "October", "November", "December"),
    ),
    "weekday": ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"),
}
_HOUR = 3_600_000_000
_WEEKDAY_OF_DAY_ZERO = 3

Code = Annotated[int, Field(ge=0, le=limits.DISTINCT_VALUES)]


class DatePart(Record):
    """One part of a date or time, in UTC. Months and weekdays are nominal, by English name."""

    step: Literal["date_part"] = "date_part"
    part: Part
    of: Clock
    counts: tuple[NonNegativeInt, ...] = ()

    def column(self, source: Column) -> Column:
        fits = source.kind == "continuous" and source.family == self.of
        _require(fits and self.part in PARTS[self.of], f"have a {self.part}", source)
        names = NAMES.get(self.part, ())
        return Column(
            name=source.name,
            kind="nominal" if names else "continuous",
            type="String" if names else "Int64",
            values=names,
            counts=self.counts,
        )

    def apply(self, cells: Array) -> Array:
        missing = np.isnan(cells)
        numbers = self._numbers(np.where(missing, 0, cells).astype(np.int64))
        if self.part in NAMES:
            return np.where(missing, len(NAMES[self.part]), numbers).astype(np.uint8)
        return np.where(missing, np.nan, numbers)

    def _numbers(self, ticks: Ints) -> Ints:
        if self.part == "hour":
            return ticks // _HOUR % 24
        days = ticks if self.of == "date" else ticks // (24 * _HOUR)
        if self.part == "weekday":
            return (days + _WEEKDAY_OF_DAY_ZERO) % 7
        months = days.astype("datetime64[D]").astype("datetime64[M]")
        if self.part == "day":
            return np.asarray(days - months.astype("datetime64[D]").astype(np.int64) + 1)
        years, month = np.divmod(months.astype(np.int64), 12)
        return np.asarray(years + 1970 if self.part == "year" else month)

    def describe(self, subject: str, source: Column) -> str:
        return f"the {self.part} of {subject}"


class Group(Record):
    """Rare and unseen values become one, and every value becomes text. Missing stays missing."""

    step: Literal["group"] = "group"
    kept: tuple[Code, ...]
    """The source's codes that keep their value, ascending."""
    missing_code: Code
    """The source's."""
    other: str

    def column(self, source: Column) -> Column:
        fits = source.coded and source.missing_code == self.missing_code
        _require(fits and all(code < self.missing_code for code in self.kept), "be grouped", source)
        values = (*(source.texts[code] for code in self.kept), self.other)
        counts = _recounted(source, self._codes, len(values) + 2)
        return Column(name=source.name, kind="nominal", type="String", values=values, counts=counts)

    @cached_property
    def _codes(self) -> Array:
        other = len(self.kept)
        codes = np.full(self.missing_code + 2, other, np.min_scalar_type(other + 2))
        codes[list(self.kept)] = np.arange(other)
        codes[self.missing_code] = other + 1
        return codes

    def apply(self, cells: Array) -> Array:
        return self._codes.take(cells)

    def describe(self, subject: str, source: Column) -> str:
        rare = self.missing_code - len(self.kept)
        return f"{subject}, with {rare:,} rare and all unseen values as {self.other}"


class FillValue(Record):
    """A missing cell of a coded column takes one of its values."""

    step: Literal["fill_value"] = "fill_value"
    code: Code
    missing_code: Code

    def column(self, source: Column) -> Column:
        fits = source.coded and self.code < self.missing_code == source.missing_code
        _require(fits, "be filled with this value", source)
        counts = _recounted(source, self.apply(np.arange(source.bin_count)), source.bin_count)
        return source.model_copy(update={"counts": counts})

    def apply(self, cells: Array) -> Array:
        return np.where(cells == self.missing_code, self.code, cells)

    def describe(self, subject: str, source: Column) -> str:
        return f"{subject}, or {source.texts[self.code]} if missing"


class FillNumber(Record):
    """A missing cell of a continuous column takes `number`, which is encoded like the cells."""

    step: Literal["fill_number"] = "fill_number"
    number: float

    def column(self, source: Column) -> Column:
        _require(source.kind == "continuous", "be filled with a number", source)
        bins = np.arange(source.bin_count)
        bins[source.missing_code] = np.searchsorted(source.edges, self.number)
        counts = _recounted(source, bins, source.bin_count)
        return source.model_copy(update={"counts": counts})

    def apply(self, cells: Array) -> Array:
        return np.where(np.isnan(cells), self.number, cells)

    def describe(self, subject: str, source: Column) -> str:
        return f"{subject}, or {_shown(source, self.number)} if missing"


class Scale(Record):
    """(cell − centre) / spread, over encoded cells. Missing stays missing."""

    step: Literal["scale"] = "scale"
    centre: float
    spread: PositiveFloat

    def column(self, source: Column) -> Column:
        _require(source.kind == "continuous", "be scaled", source)
        counts = _recounted(source, np.arange(source.bin_count) == source.missing_code, 3)
        return Column(name=source.name, kind="continuous", counts=counts)

    def apply(self, cells: Array) -> Floats:
        return finite((cells - self.centre) / self.spread)

    def describe(self, subject: str, source: Column) -> str:
        unit = {"date": " days", "datetime": " µs", "time": " µs", "duration": " µs"}
        spread = f"{self.spread:.6g}{unit.get(source.family, '')}"
        return f"{subject}, less {_shown(source, self.centre)}, divided by {spread}"


Step = Annotated[DatePart | Group | FillValue | FillNumber | Scale, Field(discriminator="step")]


class Feature(Record):
    """A column of the spec after some steps, in order. With none it is that column itself."""

    name: str
    source: str
    steps: tuple[Step, ...] = Field((), max_length=limits.NESTING)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.steps and self.name != self.source:
            raise ValueError(f"feature {self.name!r} renames a column without changing it")
        return self

    @property
    def is_date_part(self) -> bool:
        return any(isinstance(step, DatePart) for step in self.steps)

    def then(self, step: Step, name: str | None = None) -> "Feature":
        return Feature(name=name or self.name, source=self.source, steps=(*self.steps, step))

    def stages(self, source: Column) -> list[Column]:
        """The column that enters each step, and last the feature's own."""
        stages = [source]
        for step in self.steps:
            stages.append(step.column(stages[-1]))
        if self.steps:
            stages[-1] = stages[-1].model_copy(update={"name": self.name, "expression": None})
        return stages

    def apply(self, cells: Array) -> Array:
        with np.errstate(over="ignore"):
            for step in self.steps:
                cells = step.apply(cells)
        return cells

    def describe(self, source: Column) -> str:
        words = source.name
        for step, column in zip(self.steps, self.stages(source), strict=False):
            words = step.describe(words, column)
        return words


def finite(numbers: Floats) -> Floats:
    """The numbers with any that overflowed as missing, which is the spec's rule for infinity."""
    overflowed = np.isinf(numbers)
    return np.where(overflowed, np.nan, numbers) if overflowed.any() else numbers


def _recounted(source: Column, moved_to: Array, bins: int) -> tuple[int, ...]:
    if not source.counts:
        return ()
    return tuple(np.bincount(moved_to, source.counts, bins).astype(np.int64).tolist())


def _shown(source: Column, number: float) -> str:
    native = source.native(number)
    return f"{native:.6g}" if isinstance(native, float) else str(native)


def _require(holds: bool, what: str, source: Column) -> None:
    if not holds:
        raise ValueError(f"column {source.name!r} cannot {what}")
