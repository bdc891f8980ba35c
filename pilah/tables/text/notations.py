"""The ways in which people write numbers, truth values and missing cells."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import polars as pl

# No category is spelled like these, so they are missing in any column.
MISSING_TEXT = ("?", "N/A", "n/a", "#N/A", "NULL", "null", r"\N", "NaN", "nan", "<NA>", "NaT")
# These may be names, as NA is Namibia's, so they are missing only among numbers and dates.
MISSING_VALUE = (
    *MISSING_TEXT,
    *("NA", "na", "N.A.", "n.a.", "None", "none", "NONE", "Null", "(null)", "nil", "NAN"),
    *("missing", "Missing", "unknown", "Unknown", "-", "--", "–", "—", ".", "0000-00-00"),
    *("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)

CURRENCY = "[$€£¥₹₩₽₺]"
_SPACE = "[ \u00a0\u202f'’]"
NUMBER_SHAPE = (
    rf"^[-+−(]?{CURRENCY}?\s?[-−(]?[.,]?[0-9](?:[0-9.,]|{_SPACE})*(?:[eE][-+]?[0-9]+)?"
    rf"\s?(?:%|{CURRENCY})?[-)]?$|^[-+]?(?:inf|Inf|INF|[Ii]nfinity)$"
)
"""A loose test that picks the columns worth trying as numbers."""

Answer = tuple[str, str]
"""A `Reading` option and its value, such as ("decimal", "comma")."""


@dataclass(frozen=True)
class Notation:
    """One way to write a whole column."""

    dtype: pl.DataType
    parse: Callable[[pl.Series], pl.Series]
    """Gives null for a cell that is not written this way."""
    answer: Answer | None = None
    """What it takes for granted, if another notation could read the same cells differently."""

    def contradicts(self, answer: Answer | None) -> bool:
        return bool(
            self.answer and answer and self.answer != answer and self.answer[0] == answer[0]
        )


def reads_all(notation: Notation, texts: pl.Series) -> bool:
    return notation.parse(texts).null_count() == texts.null_count()


def where(texts: pl.Series, kept: pl.Series) -> pl.Series:
    return texts if kept.all() else texts.zip_with(kept, texts.clear(1))


def matching(texts: pl.Series, pattern: str) -> pl.Series:
    return where(texts, texts.str.contains(pattern))


def composed(texts: pl.Series) -> pl.Series:
    """With each accent joined to its letter. macOS stores one as a character of its own."""
    return texts.str.normalize("NFC") if texts.str.contains(r"\p{Mn}").any() else texts


def _cast(dtype: pl.DataType, texts: pl.Series) -> pl.Series:
    return texts.cast(dtype, strict=False)


def _truths(texts: pl.Series) -> pl.Series:
    spellings = {"true": True, "false": False}
    return texts.str.to_lowercase().replace_strict(spellings, default=None, return_dtype=pl.Boolean)


def _unpadded(texts: pl.Series) -> pl.Series:
    padded = texts.str.starts_with("0") & (texts.str.len_bytes() > 1)
    return _cast(pl.Int64(), where(texts, ~padded))


def _huge(texts: pl.Series) -> pl.Series:
    return _cast(_HUGE, matching(texts, "^[-+]?(0|[1-9][0-9]{0,37})$"))


def _formatted(point: str, dtype: pl.DataType, texts: pl.Series) -> pl.Series:
    """Numbers as spreadsheets show them: `$1,234.50`, `(12)`, `1 234,5 €`, `12%`."""
    group = "[,]" if point == "." else "[.]"
    groupings = [f"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+" for mark in (group, _SPACE)]
    if point == ".":
        groupings.append("[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}")  # India's lakhs and crores.
    fraction = f"(?:[{point}][0-9]+)?(?:[eE][-+]?[0-9]+)?" if dtype.is_float() else ""
    signed = texts.str.replace(rf"\s?{CURRENCY}\s?|\s?%$", "").str.replace(
        r"^\(([^-()]+)\)$|^([^-]+)-$|^−(.+)$", "-${1}${2}${3}"
    )
    digits = matching(signed, f"^[-+]?(?:{'|'.join(groupings)}|[0-9]*){fraction}$")
    plain = digits.str.replace_all(f"{group}|{_SPACE}", "").str.replace(",", ".", literal=True)
    endless = matching(texts, "^[-+]?[Ii]")
    return _cast(dtype, plain.zip_with(plain.is_not_null(), endless))


def _exact(dtype: pl.DataType, parse: Callable[[pl.Series], pl.Series]) -> Notation:
    def parse_exactly(texts: pl.Series) -> pl.Series:
        values = parse(texts)
        return where(values, values.cast(pl.String).eq_missing(texts))

    return Notation(dtype, parse_exactly)


_HUGE = pl.Decimal(38, 0)
_POINT, _COMMA = ("decimal", "point"), ("decimal", "comma")

BOOLEAN = Notation(pl.Boolean(), _truths)
INTEGER = Notation(pl.Int64(), partial(_cast, pl.Int64()))
HUGE_INTEGER = Notation(_HUGE, _huge)
FLOAT = Notation(pl.Float64(), partial(_cast, pl.Float64()), _POINT)
FORMATTED = tuple(
    Notation(dtype, partial(_formatted, point, dtype), answer)
    for point, answer in ((".", _POINT), (",", _COMMA))
    for dtype in (pl.Int64(), pl.Float64())
)
CODE = Notation(pl.String(), partial(matching, pattern="^[0-9]+$"))
"""Digits that are not a number, since a zero pads some of them."""

NUMBERS = (Notation(pl.Int64(), _unpadded), HUGE_INTEGER, CODE, FLOAT, *FORMATTED)
"""In order of preference, as are all lists of notations."""

EXACT = (
    _exact(pl.Int64(), INTEGER.parse),
    _exact(pl.Float64(), lambda texts: FLOAT.parse(texts).fill_nan(None)),
    _exact(pl.Boolean(), _truths),
    _exact(pl.Date(), lambda texts: texts.str.to_date("%F", strict=False)),
)
"""Notations whose values print as the very text that they were read from."""
