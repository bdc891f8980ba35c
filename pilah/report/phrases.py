"""Names, values and conditions in words, the same wherever they are shown."""

import re
from collections.abc import Sequence
from math import inf

import numpy as np
import polars as pl

from pilah.arrays import Floats
from pilah.columns import Column, Spec
from pilah.columns.values import as_text
from pilah.models.conditions import Among, Condition, Range

LISTED_VALUES = 12
STAR = " *"
STAR_NOTE = "* also takes new values, and missing cells of a column that had none in training."

_JOINERS = "\u200c\u200d"  # Invisible, but part of the spelling in several scripts.
_EITHER = re.compile(r"^(.* or (?:missing|new))(?=( \*)?$)")
_AMBIGUOUS = re.compile(r'^$|^[\s"]|[\s*]$|[,;{}]|^missing$| or (missing|new)$| AND | THEN ')


def plain(text: str) -> str:
    """The text on one line, with the characters that a terminal would obey spelled out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in _JOINERS else ascii(c)[1:-1] for c in text)


def quoted(value: str) -> str:
    """A value, in quotes where it could be taken for part of the sentence around it."""
    return (
        '"' + plain(value).replace('"', '\\"') + '"' if _AMBIGUOUS.search(value) else plain(value)
    )


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def amount(weight: float) -> str:
    """A count of rows, which weights can make fractional."""
    return f"{weight:,.0f}" if weight == round(weight) or weight >= 100 else f"{weight:.3g}"


def counted(weight: float, noun: str, plural: str = "") -> str:
    return f"{amount(weight)} {noun if weight == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    """A share, never rounded to all or none."""
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}".replace(".0%", "%")


def threshold(column: Column, number: float) -> str:
    """A cut in the column's own terms, with every digit that it needs to decide the same."""
    native = column.native(number)
    return as_text(native) if isinstance(native, float) else str(native)


def class_names(spec: Spec) -> list[str]:
    return [quoted(name) for name in spec.classes]


def condition_text(condition: Condition, spec: Spec, listed: int | None = LISTED_VALUES) -> str:
    """All that a condition lets through, with a star for what training never saw."""
    column = spec[condition.column]
    usual = usual_text(condition, column, listed)
    missing, unseen = _takes(condition, column)
    if usual is None:
        sorts = [sort for sort, taken in (("missing", missing), ("new", unseen)) if taken]
        return f"{plain(column.name)} is {' or '.join(sorts) or 'impossible'}"
    if column.counts and column.counts[column.missing_code]:
        return usual + (" or missing" if missing else "") + (STAR if unseen else "")
    if missing == unseen or not column.coded:
        return usual + STAR if missing else usual
    return usual + (" or missing" if missing else " or new")


def clauses(conditions: Sequence[Condition], spec: Spec, listed: int | None) -> tuple[str, ...]:
    """The conditions as they are joined by AND, with brackets around any that has an `or`."""
    texts = tuple(condition_text(condition, spec, listed) for condition in conditions)
    return tuple(_EITHER.sub(r"(\1)", text) for text in texts) if len(texts) > 1 else texts


def usual_text(
    condition: Condition, column: Column, listed: int | None = LISTED_VALUES
) -> str | None:
    """What a condition says of cells that are neither missing nor new. None if it takes none."""
    if isinstance(condition, Range):
        return _range_text(condition, column)
    return _among_text(condition, column, listed)


def range_texts(column: Column, low: Floats, high: Floats) -> pl.Series:
    """The `usual_text` of many ranges at once."""
    name = pl.lit(plain(column.name))
    above, below = _thresholds(column, low), _thresholds(column, high)
    return pl.select(
        pl.when(pl.Series(low >= high))
        .then(pl.lit(""))
        .otherwise(
            pl.coalesce(
                pl.format("{} < {} <= {}", above, name, below),
                pl.format("{} <= {}", name, below),
                pl.format("{} > {}", name, above),
                pl.format("{} is present", name),
            )
        )
    ).to_series()


def _thresholds(column: Column, cuts: Floats) -> pl.Series:
    """Each cut's `threshold`, or null for no cut."""
    cuts, places = np.unique(cuts, return_inverse=True)
    texts = pl.Series(cuts).cast(pl.String).str.strip_suffix(".0")
    # Polars writes a number as Python does, as long as neither uses an exponent.
    numeric = column.family in ("float", "integer") and not column.origin
    special = np.flatnonzero(~(numeric & (abs(cuts) >= 1e-4) & (abs(cuts) < 1e15)))
    written = [threshold(column, cut) if abs(cut) < inf else None for cut in cuts[special].tolist()]
    return texts.scatter(special, pl.Series(written, dtype=pl.String)).gather(places)


def _takes(condition: Condition, column: Column) -> tuple[bool, bool]:
    """Whether missing cells pass, and whether unseen values do."""
    if isinstance(condition, Range):
        return condition.missing, False
    codes, negated = condition.codes, condition.negated
    return (column.missing_code in codes) != negated, (column.unseen_code in codes) != negated


def _range_text(span: Range, column: Column) -> str | None:
    name = plain(column.name)
    if span.low >= span.high:
        return None
    if span.high == inf:
        return (
            f"{name} is present" if span.low == -inf else f"{name} > {threshold(column, span.low)}"
        )
    upper = f"{name} <= {threshold(column, span.high)}"
    return upper if span.low == -inf else f"{threshold(column, span.low)} < {upper}"


def _among_text(among: Among, column: Column, listed: int | None) -> str | None:
    name, size = plain(column.name), len(column.values)
    named = sorted(code for code in among.codes if code < size)
    taken = size - len(named) if among.negated else len(named)
    if taken == 0:
        return None
    if taken == size > 1:
        return f"{name} is any known value"
    # Say whichever side is shorter, preferring the values that pass.
    positive = taken <= max(size - taken, 3) or (column.kind == "ordinal" and size <= 1000)
    codes = sorted(set(range(size)) - among.codes) if positive == among.negated else named
    if positive and column.kind == "ordinal" and codes[-1] - codes[0] + 1 == taken > 1:
        return _run_text(name, column, codes[0], codes[-1])
    if len(codes) == 1:
        return f"{name} {'=' if positive else '!='} {quoted(column.texts[codes[0]])}"
    return f"{name} {'in' if positive else 'not in'} {{{_listing(column, codes, listed)}}}"


def _run_text(name: str, column: Column, first: int, last: int) -> str:
    low, high = quoted(column.texts[first]), quoted(column.texts[last])
    if last == len(column.values) - 1:
        return f"{name} >= {low}"
    return f"{name} <= {high}" if first == 0 else f"{low} <= {name} <= {high}"


def _listing(column: Column, codes: Sequence[int], listed: int | None) -> str:
    shown = [quoted(column.texts[code]) for code in codes[:listed]]
    rest = len(codes) - len(shown)
    return ", ".join(shown) + (f", … {rest:,} more" if rest else "")
