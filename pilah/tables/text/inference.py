"""Typing columns of text. A sample proposes notations, and every row of the file must agree."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import polars as pl

from pilah.columns.names import loose
from pilah.columns.values import nameless
from pilah.errors import InputError, listing
from pilah.notices import warn
from pilah.tables.source import Request
from pilah.tables.staging import Snapshot, stage
from pilah.tables.text import notations
from pilah.tables.text.moments import DATES, MOMENT_SHAPE, TIME
from pilah.tables.text.notations import Answer, Notation, reads_all, where

_SAMPLE_ROWS = 1000
# A column that reads at least this well is faulty, not nominal. From half up it draws a warning.
_FAULTY_SHARE = 0.95
_MEASURE = r"^-?[0-9][0-9.,]* (\S{1,6})$"
_OPTIONS = {"decimal": ("point", "comma"), "dates": ("day-first", "month-first")}

Content = Literal["numbers", "dates", "names", "text"]
Finding = tuple[int, str]
"""A row of the table, counting from 1, and its cell."""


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
    left: list[Notation] = field(default_factory=list)

    def present(self, texts: pl.Series) -> pl.Series:
        return where(texts, ~texts.is_in(self.missing)) if self.missing else texts

    def unread(self, notation: Notation, texts: pl.Series) -> pl.Series:
        failed = notation.parse(texts).is_null() & texts.is_not_null()
        return failed & self.present(texts).is_not_null() if failed.any() else failed

    def differ(self, rival: Notation, texts: pl.Series) -> pl.Series:
        texts = self.present(texts)
        one, other = (n.parse(texts).to_physical().cast(pl.Float64) for n in (self.left[0], rival))
        return one.ne_missing(other)


def type_columns(raw: Snapshot, request: Request, custom: Custom) -> Snapshot:
    """The same rows, typed. Their cells must be stripped, with null for an empty one."""
    names = raw.schema.names()
    for name in request.reading.as_text:
        raw.find(name)
    stride = max(1, raw.height // _SAMPLE_ROWS)
    samples = [
        part.read(names).gather_every(stride, -part.offset % stride)
        for part in raw.parts(request.resources.rows_per_part(len(names)))
    ]
    guesses = {
        cells.name: _guess(loose(cells.name), _some(cells, raw), request, custom)
        for cells in pl.concat([raw.schema.to_frame(), *samples], rechunk=True)
    }
    _sift(raw, guesses, request)
    for name, guess in guesses.items():
        if guess.options and not guess.left:
            _explain_misfit(raw, name, guess, request)
    _settle(raw, guesses, request, custom)
    for name, guess in guesses.items():
        if _is_feature(name, request):
            _report_units(name, guess, request)
    convert = partial(_convert, guesses, request)
    return stage(map(convert, _frames(raw, names)), request).among(raw.unread)


def _frames(raw: Snapshot, names: list[str]) -> Iterator[pl.DataFrame]:
    yield raw.schema.to_frame()
    yield from raw.frames(names)


def _some(sample: pl.Series, raw: Snapshot) -> pl.Series:
    """The sample's cells or, in a sparse column that it has all but missed, the first ones."""
    cells = nameless(sample).drop_nulls()
    if len(sample) == raw.height or len(cells.filter(~cells.is_in(notations.MISSING_VALUE))) >= 20:
        return cells
    cells = cells.clear()
    for frame in raw.frames([sample.name]):
        found = nameless(frame.to_series()).drop_nulls()
        cells = cells.append(found.filter(~found.is_in(notations.MISSING_VALUE)))
        if len(cells) >= _SAMPLE_ROWS:
            break
    return cells[:_SAMPLE_ROWS]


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
    given = [(option, getattr(reading, option)) for option in _OPTIONS]
    allowed = (n for n in options if not any(n.contradicts(a) for a in given if a[1]))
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


def _sift(raw: Snapshot, guesses: Mapping[str, Guess], request: Request) -> None:
    """Drop each column's notations until the first reads every row. Most need one pass."""
    for guess in guesses.values():
        guess.left = list(guess.options)
    evidence = {name: guess.sample for name, guess in guesses.items()}
    while evidence:
        tests = {}
        for name, cells in evidence.items():
            guess = guesses[name]
            while guess.left and not reads_all(guess.left[0], cells):
                guess.left.pop(0)
            if guess.left:
                tests[name] = partial(guess.unread, guess.left[0])
        evidence = {
            name: pl.concat([evidence[name], pl.Series([cell])])
            for name, (_, cell) in _search(raw, tests, request).items()
        }


def _search(
    raw: Snapshot, tests: Mapping[str, Callable[[pl.Series], pl.Series]], request: Request
) -> dict[str, Finding]:
    """The first cell of each column for which its test holds."""
    found: dict[str, Finding] = {}
    for part in raw.parts(request.resources.rows_per_part(len(raw.schema))):
        if not (pending := [name for name in tests if name not in found]):
            break
        for texts in part.read(pending):
            if len(rows := tests[texts.name](nameless(texts)).arg_true()):
                found[texts.name] = (part.offset + rows[0] + 1, texts[rows[0]])
    return found


def _is_feature(name: str, request: Request) -> bool:
    """Whether a misread would reach a model. Other columns fall back to text without a word."""
    return not request.expect or loose(name) in request.expect


def _explain_misfit(raw: Snapshot, name: str, guess: Guess, request: Request) -> None:
    """Refuse a column of numbers or dates with a few stray cells. Warn of one with many."""
    if guess.what == "text" or not _is_feature(name, request):
        return
    read = [notation.parse(guess.sample).count() for notation in guess.options]
    nearest, size = guess.options[read.index(max(read))], len(guess.sample)
    row, cell = _search(raw, {name: partial(guess.unread, nearest)}, request)[name]
    fault = f"Column {name!r} of {raw.name} holds {guess.what}, but row {row} has {cell!r}."
    if request.expect:
        raise InputError(f"{fault} Correct it, or pass --missing {cell!r} if it means no value.")
    if max(read) >= _FAULTY_SHARE * size or max(read) == size - 1 > 1:
        raise InputError(
            f"{fault} Correct it, pass --missing {cell!r} if it means no value, or read the column "
            f"as names with --as-text {name!r}."
        )
    if 2 * max(read) >= size:
        warn(f"{fault} It was read as text. If such cells mean no value, pass --missing {cell!r}.")


def _settle(raw: Snapshot, guesses: Mapping[str, Guess], request: Request, custom: Custom) -> None:
    """Where two notations read a column differently, follow the file's other columns, or ask."""
    assuming = {
        name: guess for name, guess in guesses.items() if guess.left and guess.left[0].answer
    }
    rivals = {
        name: replace(
            guess, options=tuple(n for n in guess.left if n.contradicts(guess.left[0].answer))
        )
        for name, guess in assuming.items()
    }
    _sift(raw, rivals, request)
    proven = {guess.left[0].answer for name, guess in assuming.items() if not rivals[name].left}
    tests = {name: partial(guesses[name].differ, r.left[0]) for name, r in rivals.items() if r.left}
    for name, (row, cell) in _search(raw, tests, request).items():
        guess, rival = guesses[name], rivals[name].left[0]
        backed = [notation for notation in (guess.left[0], rival) if notation.answer in proven]
        if len(backed) == 1:
            guess.left = backed
        elif not _is_feature(name, request):
            guess.left = []
        else:
            _ask(f"{cell!r} in row {row} of column {name!r}", cell, rival.answer, custom, raw.name)


def _ask(place: str, cell: str, answer: Answer | None, custom: Custom, table: str) -> None:
    option = answer[0] if answer else ""
    if option != "decimal" or not custom.point_is_usual:
        choices = " or ".join(f"--{option} {value}" for value in _OPTIONS[option])
        raise InputError(f"{place} of {table} can be read in two ways. Pass {choices}.")
    if "," in cell:
        warn(f"The comma of {place} was taken to mark thousands. If not, pass --decimal comma.")


def _report_units(name: str, guess: Guess, request: Request) -> None:
    if guess.what == "numbers" and guess.left and guess.sample.str.ends_with("%").any():
        warn(f"Column {name!r} holds percentages, which were read as written: 12% is 12.")
    if guess.what == "numbers" and guess.left:
        signs = guess.sample.str.extract(f"({notations.CURRENCY})").drop_nulls().unique().sort()
        if len(signs) > 1:
            warn(f"Column {name!r} mixes the currencies {listing(signs)}. None was converted.")
    if guess.what == "names" and not request.expect and guess.sample.str.contains(_MEASURE).all():
        units = guess.sample.str.extract(_MEASURE)
        if units.n_unique() == 1 and guess.sample.n_unique() > 2:
            warn(
                f"Column {name!r} was read as text, since its numbers have a unit: "
                f"{guess.sample[0]!r}. To use them as numbers, remove it."
            )


def _convert(guesses: Mapping[str, Guess], request: Request, frame: pl.DataFrame) -> pl.DataFrame:
    def convert(name: str, texts: pl.Series) -> pl.Series:
        guess = guesses[name]
        if guess.left and guess.left[0] is not notations.CODE:
            notation = guess.left[0]
            return notation.parse(guess.present(texts)).cast(notation.dtype)
        if loose(name) in request.verbatim and loose(name) not in request.expect:
            return texts
        expected = request.expect.get(loose(name))
        known = expected.categories if isinstance(expected, pl.Enum) else ()
        missing = [text for text in notations.MISSING_TEXT if text not in known]
        texts = texts.fill_null("") if "" in known else texts
        texts = where(texts, ~texts.is_in([*missing, *request.reading.missing]))
        # macOS stores an accent as a character of its own.
        return texts.str.normalize("NFC") if texts.str.contains(r"\p{Mn}").any() else texts

    return pl.DataFrame([convert(t.name, nameless(t)).alias(t.name) for t in frame])
