"""The classifier's features in SQL: read, encoded and prepared as the scorer does it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from math import inf

import numpy as np
import polars as pl

from pilah.arrays import Array
from pilah.columns import Column
from pilah.columns.numbers import to_numbers
from pilah.models.conditions import Among, Condition, Range
from pilah.models.fitted import Fitted
from pilah.models.preparation.steps import NAMES, DatePart, FillNumber, Scale
from pilah.report.sql import derived
from pilah.report.sql.dialects import Dialect, double, finite, name, number
from pilah.report.sql.query import Query

_DAY, _HOUR = 86_400_000_000, 3_600_000_000


@dataclass(frozen=True)
class Cell:
    """A named expression that is NULL where the feature's source is missing."""

    sql: str
    literals: tuple[str, ...] = ()
    """For a coded feature, the values that the expression is known to take."""
    codes: Array | None = None
    """The feature's code for each literal, then for NULL, then for anything else."""
    texts: tuple[str, ...] = ()
    """The literals' values, if they are text."""


class Features:
    def __init__(self, fitted: Fitted, query: Query) -> None:
        self._fitted, self._query, self._dialect = fitted, query, query.dialect
        self.cell = cache(self._prepared)
        self._source = cache(self._encoded)

    def test(self, conditions: Iterable[Condition]) -> str:
        """True where all the conditions hold, and elsewhere false or NULL."""
        tests = (
            _range_test(c, self.cell(c.column).sql)
            if isinstance(c, Range)
            else _among_test(c, self.cell(c.column))
            for c in conditions
        )
        return " AND ".join(tests) or "true"

    def _prepared(self, output: str) -> Cell:
        preparation = self._fitted.preparation
        if output in preparation.components:
            return self._component(output)
        feature = preparation.feature(output)
        cell = self._source(feature.source)
        for step in feature.steps:
            if cell.codes is not None:
                cell = replace(cell, codes=step.apply(cell.codes))
            elif isinstance(step, DatePart):
                cell = self._date_part(output, step, cell.sql)
            elif isinstance(step, FillNumber):
                cell = Cell(self._query.let(output, f"coalesce({cell.sql}, {number(step.number)})"))
            else:
                assert isinstance(step, Scale)
                scaled = f"({cell.sql} - {number(step.centre)}) / {number(step.spread)}"
                cell = Cell(self._query.let(output, finite(scaled)))
        return cell

    def _component(self, output: str) -> Cell:
        projection = self._fitted.preparation.projection
        assert projection is not None
        weights = projection.weights[projection.names.index(output)]
        terms = [
            f"{number(weight)} * coalesce({self.cell(source).sql} - {number(mean)}, 0)"
            for source, mean, weight in zip(
                projection.inputs, projection.means, weights, strict=True
            )
        ]
        return Cell(self._query.let(output, finite(self._query.add_up(output, terms))))

    def _date_part(self, output: str, step: DatePart, ticks: str) -> Cell:
        if step.part == "hour":
            hours = f"floor({ticks} / {_HOUR}) - 24 * floor({ticks} / {_DAY})"
            return Cell(self._query.let(output, hours))
        days = ticks if step.of == "date" else f"floor({ticks} / {_DAY})"
        field = "isodow" if step.part == "weekday" else step.part
        part = f"extract({field} FROM DATE '1970-01-01' + CAST({days} AS INTEGER))"
        alias = self._query.let(output, double(part))
        size = len(NAMES.get(step.part, ()))
        literals = tuple(str(place + 1) for place in range(size))
        return Cell(alias, literals, np.arange(size + 2) if size else None)

    def _encoded(self, source: str) -> Cell:
        column = self._fitted.spec[source]
        raw = f"source.{name(source)}"
        if column.expression:
            raw = derived.translate(column, self._dialect)
        if column.kind == "continuous":
            return Cell(self._query.read(source, as_number(column, raw, self._dialect)))
        if column.kind == "text":
            return Cell(self._query.read(source, f"CAST({raw} AS VARCHAR)"))
        sql, literals = _as_value(column, raw, self._dialect)
        texts = column.texts if column.family == "text" else ()
        return Cell(self._query.read(source, sql), literals, np.arange(column.bin_count), texts)


def as_number(column: Column, raw: str, dialect: Dialect) -> str:
    """The cell as the scorer encodes a continuous one."""
    ticks = dialect.microseconds(raw)
    match column.family:
        case "date":
            return f"CASE WHEN isfinite({raw}) THEN floor({double(ticks)} / {_DAY}) END"
        case "datetime":
            return f"CASE WHEN isfinite({raw}) THEN {double(ticks)} END"
        case "time" | "duration":
            return double(ticks)
        case "boolean":
            return double(f"CAST({raw} AS INTEGER)")
    if column.origin:
        return double(f"CAST({raw} AS {dialect.wide_integer}) - ({column.origin})")
    return finite(double(raw))


def _as_value(column: Column, raw: str, dialect: Dialect) -> tuple[str, tuple[str, ...]]:
    """The cell, and the column's values, in a form in which they can be compared."""
    if column.family == "text":
        return f"CAST({raw} AS VARCHAR)", tuple(map(dialect.text, column.texts))
    if column.family == "boolean":
        return f"CAST({raw} AS BOOLEAN)", tuple(str(bool(v)).lower() for v in column.values)
    if column.family == "integer":
        present = f"CASE WHEN abs({double(raw)}) < {number(inf)} THEN {raw} END"
        return present, tuple(str(int(value)) for value in column.values)
    if column.family == "float":
        # Through text, so that a 32-bit 0.1 is the same value as a 64-bit one.
        widened = finite(double(f"CAST({raw} AS VARCHAR)"))
        return widened, tuple(number(float(value)) for value in column.values)
    values: pl.Series = column.decode(np.arange(len(column.values)))
    return as_number(column, raw, dialect), tuple(map(number, to_numbers(values, column.family)))


def _range_test(span: Range, cell: str) -> str:
    if span.low >= span.high:
        return _or_null("", cell, span.missing)
    bounds = []
    if span.low > -inf:
        bounds.append(f"{cell} > {number(span.low)}")
    if span.high < inf:
        bounds.append(f"{cell} <= {number(span.high)}")
    return _or_null(" AND ".join(bounds) or f"{cell} IS NOT NULL", cell, span.missing)


def _among_test(among: Among, cell: Cell) -> str:
    assert cell.codes is not None
    passes = among.holds(cell.codes)
    missing, other = bool(passes[-2]), bool(passes[-1])
    listed = ", ".join(cell.literals[at] for at in np.flatnonzero(passes[:-2] != other))
    if listed:
        return _or_null(f"{cell.sql} {'NOT IN' if other else 'IN'} ({listed})", cell.sql, missing)
    return _or_null(f"{cell.sql} IS NOT NULL" if other else "", cell.sql, missing)


def _or_null(test: str, cell: str, missing: bool) -> str:
    if not test:
        return f"{cell} IS NULL" if missing else "false"
    return f"({test} OR {cell} IS NULL)" if missing else test
