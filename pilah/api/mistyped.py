"""Warnings for columns whose type or spelling is probably an accident of how they were stored."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import product

import polars as pl

from pilah.columns import Column
from pilah.columns.names import loose
from pilah.columns.survey import Verdict
from pilah.columns.values import nameless
from pilah.errors import listing
from pilah.notices import warn
from pilah.tables import Source
from pilah.tables.text.notations import MISSING_TEXT, MISSING_VALUE

_ROWS_READ = 1000
_ROWS_TO_JUDGE = 20
_MOST_CODES = 10
_SHARE = 0.95
_BEGINS_AS_A_NUMBER = r"^\s*[-+]?[0-9]"
_UNPADDED_NUMBER = r"^[-+]?(0|[1-9][0-9]*)(\.[0-9]+)?$"
_ISO_DATE = r"^\d{4}-\d\d-\d\d($|[T ]\d\d:)"


def warn_of_text(
    table: Source, samples: Iterable[pl.Series], verdicts: Mapping[str, Verdict]
) -> None:
    """Name the text columns that hold numbers or dates. One blank makes pandas store them so."""
    if _is_text_file(table):
        return  # Their reader has typed them by their content.
    for sample in samples:
        name, verdict = sample.name, verdicts.get(sample.name)
        if sample.dtype != pl.String or not verdict or verdict.reason == "declared":
            continue
        cells = nameless(sample).drop_nulls().head(_ROWS_READ)
        if not cells.str.contains(_BEGINS_AS_A_NUMBER).any():
            continue
        cells = cells.str.strip_chars()
        cells = cells.filter(~cells.is_in(("", *MISSING_VALUE)))
        if cells.n_unique() <= _MOST_CODES:
            continue
        is_id = verdict.kind is None and not cells.str.contains(".", literal=True).any()
        if _mostly(cells, _UNPADDED_NUMBER) and not is_id:
            warn(
                f"Column {name!r} holds numbers, such as {cells[0]!r}, but is stored as text. "
                f"Pass --kinds {f'{name}=continuous'!r}, or `=nominal` if they are codes."
            )
        elif _mostly(cells, _ISO_DATE):
            warn(
                f"Column {name!r} holds dates, such as {cells[0]!r}, but is stored as text, "
                "which has no order. Cast it in the source."
            )


def warn_of_lost_marks(table: Source, expressions: Mapping[str, str]) -> None:
    """Name the expressions that look for a value, such as `?`, that a file's reader drops."""
    if not _is_text_file(table):
        return
    for (name, expression), mark in product(expressions.items(), MISSING_TEXT):
        if re.search(f"=\\s*'{re.escape(mark)}'", expression):
            warn(
                f"{name!r} compares with {mark!r}, which {table.name} gives as a missing "
                "cell. Test for it with IS NULL."
            )


def warn_of_twins(target: Column) -> None:
    spellings = Counter(map(loose, target.texts))
    if twins := [text for text in target.texts if spellings[loose(text)] > 1]:
        warn(
            f"The classes {listing(twins)} differ only in case or spacing. "
            "If they are the same, spell them alike."
        )


def warn_of_strangers(table: Source, columns: Iterable[Column]) -> None:
    """Name the columns whose first cells are mostly unknown to a model, so likely respelled."""
    coded = {table.find(c.name): c for c in columns if c.coded and not c.expression}
    first = next((piece for piece in table.pieces(_ROWS_READ) if piece.height), None)
    if not coded or first is None or first.height < _ROWS_TO_JUDGE:
        return
    for cells in first.read(list(coded)):
        column = coded[cells.name]
        unseen = nameless(cells).filter(column.encode(cells) == column.unseen_code)
        if 2 * len(unseen) > len(cells):
            warn(
                f"Most of the first cells of {cells.name!r} were unseen in training, such as "
                f"{unseen[0]!r}. The model knows {listing(column.values)}."
            )


def _is_text_file(table: Source) -> bool:
    return table.location is not None and table.location.untyped


def _mostly(cells: pl.Series, pattern: str) -> bool:
    return bool(cells.str.contains(pattern).sum() >= _SHARE * len(cells))
