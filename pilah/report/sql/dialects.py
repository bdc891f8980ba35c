"""Literals, and the few expressions that DuckDB and PostgreSQL spell differently."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import groupby
from math import isfinite

from pilah.errors import InputError
from pilah.tables.database import quote_name, quote_text

Stage = dict[str, str]
"""Expressions by name. The first stage reads the table, and the others read earlier stages."""

_WORKING_NAME = re.compile(r"""'[^']*'|"[^"]*"|\b(_+\d+_\w*)""")


def refusal(cause: str) -> InputError:
    return InputError(f"This model cannot be written as SQL: {cause}. Use `pilah score` instead.")


def double(expression: str) -> str:
    return f"CAST({expression} AS DOUBLE PRECISION)"


def number(value: float) -> str:
    """With an exponent, since DuckDB would read `0.1` as a decimal and could round it twice."""
    if not isfinite(value):
        return double(quote_text(json.dumps(value)))
    digits = repr(float(value)).removesuffix(".0")
    return digits if "e" in digits else f"{digits}e0"


def array(items: Iterable[str]) -> str:
    return f"ARRAY[{', '.join(items)}]"


def numbers(values: Iterable[float]) -> str:
    return f"CAST({array(map(number, values))} AS DOUBLE PRECISION[])"


def finite(expression: str) -> str:
    """NULL for NaN and infinity. Both engines put NaN above every number."""
    return f"CASE WHEN abs({expression}) < {number(float('inf'))} THEN {expression} END"


def name(text: str) -> str:
    if not text or "\0" in text:
        raise refusal(f"no column can be called {text!r}")
    return quote_name(text)


def mentions(expressions: Iterable[str]) -> set[str]:
    """The working columns that the expressions use. Quoted text that looks like one is not."""
    return {word for sql in expressions for word in _WORKING_NAME.findall(sql) if word}


def _select(head: list[str], named: Stage) -> str:
    items = [*head, *(f"{expression} AS {alias}" for alias, expression in named.items())]
    return "SELECT\n  " + ",\n  ".join(items)


class Dialect(ABC):
    title: str
    wide_integer: str
    checkable: bool
    """Whether Pilah can run it, and so may pass on functions that it does not know."""
    renames: bool
    """Whether `*` can rename the table's columns that clash with the new ones."""

    def text(self, value: str) -> str:
        """Characters that do not print go by their codes, so the query survives a terminal."""
        if value.isprintable():
            return self._quoted(value)
        runs = [
            self._quoted("".join(run)) if prints else " || ".join(f"chr({ord(c)})" for c in run)
            for prints, run in groupby(value, str.isprintable)
        ]
        return f"({' || '.join(runs)})"

    def _quoted(self, value: str) -> str:
        return quote_text(value)

    @abstractmethod
    def microseconds(self, moment: str) -> str:
        """Since 1970 in UTC for a date or timestamp, and in all for a time or an interval."""

    @abstractmethod
    def place(self, text: str, known: Sequence[str]) -> str:
        """The text's place among those known, from 1, or NULL, in better than linear time."""

    @abstractmethod
    def word_places(self, text: str, pattern: str, known: Sequence[str]) -> str:
        """An array with the place of each known word of the text."""

    @abstractmethod
    def sum_at(self, values: str, places: str) -> str: ...

    def quotient(self, dividend: str, divisor: str) -> str:
        return f"({double(dividend)} / {double(divisor)})"

    def bell(self, cell: str, mean: float, slope: float, peak: float) -> str:
        distance = f"(({cell} - {number(mean)}) * {number(slope)})"
        return f"{number(peak)} - {distance} * {distance}"

    @abstractmethod
    def select(self, table: str, stages: list[Stage], outputs: Stage, clashes: Stage) -> str:
        """The table's columns, with `clashes` renamed, and the outputs."""


class DuckDb(Dialect):
    title = "DuckDB"
    wide_integer = "HUGEINT"
    checkable = True
    renames = True

    def microseconds(self, moment: str) -> str:
        return f"epoch_us({moment})"

    def place(self, text: str, known: Sequence[str]) -> str:
        values = ", ".join(map(quote_text, known))
        return f"1 + CAST(enum_code(TRY_CAST({text} AS ENUM({values}))) AS INTEGER)"

    def word_places(self, text: str, pattern: str, known: Sequence[str]) -> str:
        words = f"regexp_extract_all(lower({text}), {self.text(pattern)})"
        return f"list_transform({words}, lambda word: {self.place('word', known)})"

    def sum_at(self, values: str, places: str) -> str:
        return f"list_sum(list_transform({places}, lambda place: ({values})[place]))"

    def select(self, table: str, stages: list[Stage], outputs: Stage, clashes: Stage) -> str:
        working = ", ".join(alias for stage in stages for alias in stage)
        renamed = ", ".join(f"{old} AS {new}" for old, new in clashes.items())
        kept = f"* EXCLUDE ({working})" if working else "*"
        star = f"{kept}\n    RENAME ({renamed})"
        selects = [_select([star], outputs), *(_select(["*"], stage) for stage in stages[::-1])]
        return "\nFROM (".join(selects) + f"\nFROM {table} AS source" + ")" * len(stages)


class PostgreSql(Dialect):
    title = "PostgreSQL"
    wide_integer = "NUMERIC"
    checkable = False
    renames = False

    def text(self, value: str) -> str:
        if "\0" in value:
            raise refusal(f"PostgreSQL's text cannot hold {value!r}")
        return super().text(value)

    def _quoted(self, value: str) -> str:
        # The E form reads the same whatever the server's standard_conforming_strings.
        return "E" + quote_text(value.replace("\\", "\\\\")) if "\\" in value else quote_text(value)

    def microseconds(self, moment: str) -> str:
        return f"(extract(epoch FROM {moment}) * 1000000)"

    def place(self, text: str, known: Sequence[str]) -> str:
        places = json.dumps({word: at for at, word in enumerate(known, 1)}, ensure_ascii=False)
        return f"CAST(CAST({self.text(places)} AS jsonb) ->> {text} AS INTEGER)"

    def word_places(self, text: str, pattern: str, known: Sequence[str]) -> str:
        words = f"regexp_matches(lower({text}), {self.text(pattern)}, 'g')"
        return f"ARRAY(SELECT {self.place('word[1]', known)} FROM {words} AS found(word))"

    def sum_at(self, values: str, places: str) -> str:
        return f"(SELECT sum(({values})[place]) FROM unnest({places}) AS found(place))"

    def quotient(self, dividend: str, divisor: str) -> str:
        endless, usual = f"{dividend} * {number(float('inf'))}", super().quotient(dividend, divisor)
        return f"CASE WHEN {divisor} = 0 THEN {endless} ELSE {usual} END"

    def bell(self, cell: str, mean: float, slope: float, peak: float) -> str:
        """PostgreSQL raises an error where a square would overflow or vanish."""
        gap, far, near = f"abs({cell} - {number(mean)})", 1e153 / slope, 1e-100 / slope
        return (
            f"CASE WHEN {gap} > {number(far)} THEN {number(-float('inf'))} "
            f"WHEN {gap} < {number(near)} THEN {number(peak)} "
            f"ELSE {super().bell(cell, mean, slope, peak)} END"
        )

    def select(self, table: str, stages: list[Stage], outputs: Stage, clashes: Stage) -> str:
        # The table's row travels as one value, since `*` could not leave out the working columns.
        selects, wanted = [_select(["(source_row).*"], outputs)], mentions(outputs.values())
        for stage in stages[:0:-1]:
            carried = sorted(wanted - stage.keys())
            selects.append(_select([", ".join(["source_row", *carried])], stage))
            wanted = {*carried, *mentions(stage.values())}
        selects.append(_select(["coalesce(source.*) AS source_row"], stages[0]))
        # OFFSET 0 keeps the planner from copying each expression into all of its uses.
        endings = "".join(f"\nOFFSET 0) AS step_{step}" for step in range(1, len(selects)))
        return "\nFROM (".join(selects) + f"\nFROM {table} AS source" + endings


DIALECTS: dict[str, Dialect] = {"duckdb": DuckDb(), "postgresql": PostgreSql()}
