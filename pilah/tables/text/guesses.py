"""Which notations a column of text may be written in, going by a sample or by a model's types."""

from dataclasses import dataclass, field, replace
from typing import Literal

import polars as pl

from pilah.columns.names import loose
from pilah.columns.values import nameless
from pilah.tables.source import Request
from pilah.tables.staging import Snapshot
from pilah.tables.text import notations
from pilah.tables.text.moments import DATES, MOMENT_SHAPE, TIME
from pilah.tables.text.notations import Notation, reads_all, where

_SAMPLE_ROWS = 1000
_LEAST_CELLS = 20
OPTIONS = {"decimal": ("point", "comma"), "dates": ("day-first", "month-first")}
"""The `Reading` options that choose between notations, and their values."""

Content = Literal["numbers", "dates", "names", "text"]


@dataclass(frozen=True)
class Custom:
    """What the kind of file says of its numbers, when the cells themselves do not."""

    point_is_usual: bool = True
    """False where semicolons separate fields, which they do in lands of the decimal comma."""
    stored: frozenset[str] = frozenset()
    """A workbook's columns in which 1.234 is stored as a number, whatever its reader's language."""


@dataclass
class Guess:
    """The notations that may still fit a column. With none left, it is text."""

    sample: pl.Series
    missing: tuple[str, ...]
    what: Content
    """What it seems to hold. `text` may have a type, such as Boolean, but no cell is a fault."""
    options: tuple[Notation, ...]
    left: list[Notation] = field(init=False)
    """The options from the first that has read every cell so far."""

    def __post_init__(self) -> None:
        self.left = list(self.options)
        self.narrow(self.sample)

    @property
    def notation(self) -> Notation | None:
        return self.left[0] if self.left else None

    def narrow(self, texts: pl.Series) -> None:
        while self.left and not reads_all(self.left[0], texts):
            self.left.pop(0)

    def present(self, texts: pl.Series) -> pl.Series:
        return where(texts, ~texts.is_in(self.missing)) if self.missing else texts

    def unread(self, notation: Notation, texts: pl.Series) -> pl.Series:
        failed = notation.parse(texts).is_null() & texts.is_not_null()
        return failed & self.present(texts).is_not_null() if failed.any() else failed

    def differ(self, rival: Notation, texts: pl.Series) -> pl.Series:
        texts = self.present(texts)
        one, other = (n.parse(texts).to_physical().cast(pl.Float64) for n in (self.left[0], rival))
        return one.ne_missing(other)


def guess_columns(raw: Snapshot, request: Request, custom: Custom) -> dict[str, Guess]:
    """Each column's guess, with the notations that read all of its sample."""
    names, stride = raw.schema.names(), max(1, raw.height // _SAMPLE_ROWS)
    samples = [
        part.read(names).gather_every(stride, -part.offset % stride)
        for part in raw.parts(request.resources.rows_per_part(len(names)))
    ]
    return {
        cells.name: _guess(loose(cells.name), _some(cells, raw), request, custom)
        for cells in pl.concat([raw.schema.to_frame(), *samples], rechunk=True)
    }


def _some(sample: pl.Series, raw: Snapshot) -> pl.Series:
    """The sample's cells or, in a sparse column that it has all but missed, the first ones."""
    cells = nameless(sample).drop_nulls()
    if len(sample) == raw.height or len(_values(cells)) >= _LEAST_CELLS:
        return cells
    cells = cells.clear()
    for frame in raw.frames([sample.name]):
        cells = cells.append(_values(nameless(frame.to_series()).drop_nulls()))
        if len(cells) >= _SAMPLE_ROWS:
            break
    return cells[:_SAMPLE_ROWS]


def _values(cells: pl.Series) -> pl.Series:
    return cells.filter(~cells.is_in(notations.MISSING_VALUE))


def _guess(name: str, sample: pl.Series, request: Request, custom: Custom) -> Guess:
    reading = request.reading
    missing = notations.MISSING_VALUE + reading.missing
    values = sample.filter(~sample.is_in(missing))
    expected = request.expect.get(name)
    if name in map(loose, reading.as_text):
        return Guess(values, missing, "text", ())
    if expected is not None:
        what, options = _by_type(expected)
    elif name in request.verbatim:
        return Guess(sample, (), "text", notations.EXACT if len(sample) else ())
    elif name in request.nominal:
        what, options = "text", notations.EXACT if len(values) else ()
    else:
        what, options = _by_shape(values)
    if what == "text":
        # Beside true and false, or among codes, `unknown` is one more value.
        missing = (*notations.MISSING_TEXT, "NA", *reading.missing)
        values = sample.filter(~sample.is_in(missing))
    if name in custom.stored:
        options = tuple(replace(n, answer=None) if n is notations.FLOAT else n for n in options)
    given = [(option, getattr(reading, option)) for option in OPTIONS]
    answers = [(option, value) for option, value in given if value]
    allowed = (n for n in options if not any(map(n.contradicts, answers)))
    return Guess(values, missing, what, tuple(allowed))


def _by_shape(values: pl.Series) -> tuple[Content, tuple[Notation, ...]]:
    def mostly(pattern: str) -> bool:
        return 2 * values.str.contains(pattern).sum() >= len(values) > 0

    if mostly("^(?i:true|false)$"):
        return "text", (notations.BOOLEAN,)
    if mostly(MOMENT_SHAPE):
        return "dates", (*DATES, TIME)
    return ("numbers", notations.NUMBERS) if mostly(notations.NUMBER_SHAPE) else ("names", ())


def _by_type(dtype: pl.DataType) -> tuple[Content, tuple[Notation, ...]]:
    if dtype.is_numeric():
        whole = (notations.INTEGER, notations.HUGE_INTEGER)
        options = (*whole, notations.FLOAT, *notations.FORMATTED)
        return "numbers", tuple(n for n in options if n.dtype.is_float() or not dtype.is_float())
    if isinstance(dtype, pl.Date | pl.Datetime | pl.Time):
        return "dates", (TIME,) if dtype == pl.Time else DATES
    return "text", (notations.BOOLEAN, notations.INTEGER) if dtype == pl.Boolean else ()
