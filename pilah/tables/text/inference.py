"""Typing columns of text. A sample proposes notations, and every row of the file must agree."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

import polars as pl

from pilah.columns.names import loose
from pilah.columns.values import nameless
from pilah.errors import InputError, listing
from pilah.notices import warn
from pilah.tables.source import Request
from pilah.tables.staging import Snapshot
from pilah.tables.text import notations
from pilah.tables.text.conversion import MisfitError, convert
from pilah.tables.text.guesses import OPTIONS, Custom, Guess, guess_columns
from pilah.tables.text.moments import DOUBTFUL_CENTURY, FIRST_SHORT_YEAR
from pilah.tables.text.notations import Answer

# A column that reads at least this well is faulty, not nominal. From half up it draws a warning.
_FAULTY_SHARE = 0.95
_MEASURE = r"^-?[0-9][0-9.,]* (\S{1,6})$"
# A spreadsheet counts days since 1900, and keeps a time of day as a fraction of one.
_SERIAL = re.compile(r"[1-9]\d,?\d{3}([.,]\d+)?|0[.,]\d+")

Finding = tuple[int, str]
"""A row of the table, counting from 1, and its cell."""


def type_columns(raw: Snapshot, request: Request, custom: Custom) -> Snapshot:
    """The same rows, typed. Their cells must be stripped, with null for an empty one."""
    for name in request.reading.as_text:
        raw.find(name)
    guesses = guess_columns(raw, request, custom)
    proposed, typed = [guess.notation for guess in guesses.values()], None
    # Converting checks every cell, so where the sample was right each one is parsed only once.
    with suppress(MisfitError):
        typed = convert(raw, guesses, request)
    if typed is None:
        _sift(raw, guesses, request)
    for name, guess in guesses.items():
        if guess.options and not guess.left:
            _explain_misfit(raw, name, guess, request)
    _settle(raw, guesses, request, custom)
    for name, guess in guesses.items():
        if _is_feature(name, request):
            _report_units(name, guess, request)
            _report_century(name, guess)
    if typed is not None and proposed == [guess.notation for guess in guesses.values()]:
        return typed
    del typed  # Its memory is needed for the next.
    return convert(raw, guesses, request)


def _sift(raw: Snapshot, guesses: Mapping[str, Guess], request: Request) -> None:
    """Drop each column's notations until the first reads every row. Most need one pass."""
    evidence = {name: guess.sample for name, guess in guesses.items()}
    doubted = list(guesses)
    while doubted:
        left = {name: guesses[name] for name in doubted if guesses[name].left}
        tests = {name: partial(guess.unread, guess.left[0]) for name, guess in left.items()}
        misfits = _search(raw, tests, request)
        for name, (_, cell) in misfits.items():
            evidence[name] = pl.concat([evidence[name], pl.Series([cell])])
            guesses[name].narrow(evidence[name])
        doubted = list(misfits)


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
    faulty = max(read) >= _FAULTY_SHARE * size or max(read) == size - 1 > 1
    if guess.what == "dates" and _SERIAL.fullmatch(cell) and (request.expect or faulty):
        # Its day cannot be worked out, since a workbook may count from 1900 or from 1904.
        raise InputError(
            f"{fault} That looks like a spreadsheet's serial number. Give the column a date or "
            "time format in the spreadsheet, and save it again."
        )
    if request.expect:
        raise InputError(f"{fault} Correct it, or pass --missing {cell!r} if it means no value.")
    if faulty:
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
        choices = " or ".join(f"--{option} {value}" for value in OPTIONS[option])
        raise InputError(f"{place} of {table} can be read in two ways. Pass {choices}.")
    if "," in cell:
        warn(f"The comma of {place} was taken to mark thousands. If not, pass --decimal comma.")


def _report_century(name: str, guess: Guess) -> None:
    if guess.what != "dates" or not guess.left:
        return
    if len(cells := guess.sample.filter(guess.sample.str.contains(DOUBTFUL_CENTURY))):
        warn(
            f"Column {name!r} has years of two digits, as in {cells[0]!r}. They were read as "
            f"{FIRST_SHORT_YEAR} to {FIRST_SHORT_YEAR + 99}. If not, save all four digits."
        )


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
