"""The ways in which people write dates and times of day."""

from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from pilah.tables.text.notations import Notation, matching, where

_ISO = "^[0-9]{4}-[0-9]{2}-[0-9]{2}"
_CLOCK = r"(?<clock>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?)\s?(?<half>[AaPp][Mm])?"
_ZONE = r"(?<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?"
_MOMENT = rf"^(?<day>.+?)(?:(?:T|,?\s+){_CLOCK}\s?{_ZONE})?$"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}"

Layout = tuple[str, str]
"""A day's pattern, and its format once its punctuation has become single spaces."""

_UNMISTAKABLE: tuple[Layout, ...] = (
    (r"^\d{4}(-\d\d?-|/\d\d?/|\.\d\d?\.)\d\d?$", "%Y %m %d"),
    (r"^\d\d?\.\d\d?\.\d{4}$", "%d %m %Y"),
    (rf"^\d\d?\.?[- /]{_MONTH}\.?,?[- /]\d{{4}}$", "%d %B %Y"),
    (rf"^\d\d?[- /]{_MONTH}[- /]\d\d$", "%d %B %y"),
    (rf"^{_MONTH}\.?[- ]\d\d?,?[- ]\d{{4}}$", "%B %d %Y"),
)
_LONG, _SHORT = r"^\d\d?(/\d\d?/|-\d\d?-)\d{4}$", r"^\d\d?/\d\d?/\d\d$"
_ORDERS: dict[str, tuple[Layout, ...]] = {
    "day-first": ((_LONG, "%d %m %Y"), (_SHORT + r"|^\d\d\.\d\d\.\d\d$", "%d %m %y")),
    "month-first": ((_LONG, "%m %d %Y"), (_SHORT, "%m %d %y")),
}

MOMENT_SHAPE = (
    rf"^(\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?\.?[- /]{_MONTH}\.?,?[- /]\d{{2,4}}"
    rf"|{_MONTH}\.?[- ]\d\d?,?[- ]\d{{4}})($|(T|,?\s+)\d\d?:)|^{_CLOCK}$"
)
"""A loose test that picks the columns worth trying as dates or times."""
DOUBTFUL_CENTURY = rf"^\d\d?[-/. ](\d\d?|{_MONTH})[-/. ][3-6]\d($|[T,\s])"
"""Two-digit years that some programs put in one century and some in the other."""
FIRST_SHORT_YEAR = 1950


def _iso_days(texts: pl.Series) -> pl.Series:
    return matching(texts, _ISO).str.to_date("%F", strict=False)


def _iso_moments(texts: pl.Series) -> pl.Series:
    spaced = matching(texts, _ISO).str.replace("T", " ", literal=True)
    return spaced.str.to_datetime("%F %T%.f", time_unit="us", strict=False)


def _days(layouts: Sequence[Layout], texts: pl.Series) -> pl.Series:
    days = texts.clear(len(texts)).cast(pl.Date)
    for pattern, layout in layouts:
        if (found := matching(texts, pattern)).count():
            read = found.str.replace_all("[-/., ]+", " ").str.to_date(layout, strict=False)
            if layout.endswith("%y"):
                early = read.dt.year() < FIRST_SHORT_YEAR + 100
                read = read.zip_with(early, read.dt.offset_by("-100y"))
            days = days.zip_with(days.is_not_null(), read)
    return days


def _since_midnight(fields: pl.DataFrame) -> pl.Series:
    clock = pl.col("clock").str.replace(",", ".").str.replace(r"^(\d+:\d+)$", "${1}:00")
    half = pl.col("half")
    times = pl.coalesce(
        pl.when(half.is_null()).then(clock).str.to_time("%T%.f", strict=False),
        (clock + half).str.to_time("%I:%M:%S%.f%p", strict=False),
    )
    return fields.select(times.to_physical()).to_series()


def _times(texts: pl.Series) -> pl.Series:
    return _since_midnight(texts.str.extract_groups(f"^{_CLOCK}$").struct.unnest()).cast(pl.Time)


def _moments(layouts: Sequence[Layout], dtype: pl.DataType, texts: pl.Series) -> pl.Series:
    """In a column where some cells name their zone, the others are taken to be in UTC."""
    fields = texts.str.extract_groups(_MOMENT).struct.unnest()
    clock = (_since_midnight(fields) // 1000).zip_with(
        fields["clock"].is_not_null(), pl.Series([0])
    )
    micros = _days(layouts, fields["day"]).dt.epoch("us") + clock
    if not getattr(dtype, "time_zone", None):
        return where(micros, fields["zone"].is_null()).cast(dtype)
    hhmm = fields["zone"].str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64, strict=False)
    minutes = hhmm.sign() * (hhmm.abs() // 100 * 60 + hhmm.abs() % 100)
    return (micros - minutes.fill_null(0) * 60_000_000).cast(dtype)


def _notations() -> Iterator[Notation]:
    yield Notation(pl.Date(), _iso_days)
    yield Notation(pl.Datetime("us"), _iso_moments)
    for order in (None, *_ORDERS):
        layouts = _UNMISTAKABLE + (_ORDERS[order] if order else ())
        answer = ("dates", order) if order else None
        yield Notation(pl.Date(), partial(_days, layouts), answer)
        for dtype in (pl.Datetime("us"), pl.Datetime("us", "UTC")):
            yield Notation(dtype, partial(_moments, layouts, dtype), answer)


DATES = tuple(_notations())
TIME = Notation(pl.Time(), _times)
