"""Turning columns of text into the values that they spell."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain

import polars as pl

from pilah.columns.names import loose
from pilah.columns.values import nameless
from pilah.tables.source import Request
from pilah.tables.staging import Snapshot, stage
from pilah.tables.text.guesses import Guess
from pilah.tables.text.notations import CODE, MISSING_TEXT, Notation, composed, where

Converter = Callable[[pl.Series], pl.Series]


class MisfitError(Exception):
    """A cell is not written in the notation that was guessed for its column."""


def convert(raw: Snapshot, guesses: Mapping[str, Guess], request: Request) -> Snapshot:
    """The rows with each column read in its guess's notation, or else as text."""
    converters = {name: _converter(loose(name), guess, request) for name, guess in guesses.items()}
    frames = (
        pl.DataFrame([converters[t.name](nameless(t)).alias(t.name) for t in frame])
        for frame in chain([raw.schema.to_frame()], raw.frames(raw.schema.names()))
    )
    return stage(frames, request).among(raw.unread)


def _converter(name: str, guess: Guess, request: Request) -> Converter:
    notation, expected = guess.notation, request.expect.get(name)
    if notation is not None and notation is not CODE:
        marks = notation.parse(pl.Series(guess.missing, dtype=pl.String)).drop_nulls()
        return partial(_parse, guess, notation, marks)
    known = expected.categories if isinstance(expected, pl.Enum) else pl.Series(dtype=pl.String)
    spellings = _spellings(nameless(known))
    missing = [*(text for text in MISSING_TEXT if text not in spellings), *request.reading.missing]
    verbatim = name in request.verbatim and expected is None

    def as_text(texts: pl.Series) -> pl.Series:
        if notation is not None and guess.unread(notation, texts).any():
            raise MisfitError
        return texts if verbatim else _tidy(texts, missing, spellings)

    return as_text


def _parse(guess: Guess, notation: Notation, marks: pl.Series, texts: pl.Series) -> pl.Series:
    """`marks` are what the notation makes of those spellings of missing that it reads: -999."""
    values = notation.parse(texts)
    marked = len(marks) and values.is_in(marks.implode()).any()
    if marked or values.null_count() > texts.null_count():
        present = guess.present(texts)
        values = where(values, present.is_not_null())
        if values.null_count() > present.null_count():
            raise MisfitError
    return values.cast(notation.dtype)


def _spellings(known: pl.Series) -> dict[str, str]:
    """A model's value for each cell that a reader would otherwise not give as the model has it."""
    values = pl.DataFrame({"cell": composed(known.str.strip_chars()), "value": known})
    cell, same = pl.col("cell"), pl.col("cell") == pl.col("value")
    # Where several values look alike in a file, only the one that needs no change can be meant.
    meant = values.filter(cell.is_unique() | same)
    return dict(meant.filter(~same | cell.is_in(["", *MISSING_TEXT])).iter_rows())


def _tidy(texts: pl.Series, missing: list[str], spellings: dict[str, str]) -> pl.Series:
    texts = texts.fill_null("") if "" in spellings else texts
    texts = composed(where(texts, ~texts.is_in(missing)))
    return texts.replace(spellings) if spellings else texts
