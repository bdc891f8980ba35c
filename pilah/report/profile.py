"""The training table as the spec remembers it."""

from collections.abc import Iterator, Mapping

import numpy as np

from pilah.columns import Column
from pilah.columns.survey import Verdict
from pilah.models.fitted import Fitted
from pilah.models.views import Exhibit
from pilah.report import phrases
from pilah.report.exhibits import cell_text

_COMMONEST = 3


def columns(fitted: Fitted, verdicts: Mapping[str, Verdict]) -> Exhibit:
    used = set(fitted.features)
    kept = (
        (c.name, c.kind, "yes" if c.name in used else "no", _missing(c), _contents(c))
        for c in fitted.spec.columns
    )
    left = ((n, "left out", "no", None, v.reason) for n, v in verdicts.items() if v.kind is None)
    return Exhibit("Columns", ("column", "kind", "used", "missing", "values"), (*kept, *left))


def typical(column: Column) -> float | None:
    """The commonest code, or about the median number. None if nothing is known."""
    if not sum(column.counts[: column.missing_code]) or column.kind == "text":
        return None
    if column.coded:
        return int(np.argmax(column.counts[: column.missing_code]))
    return _quantile(column, 0.5) if column.edges else None


def number_text(column: Column, number: float) -> str:
    """A cell in the column's own terms, rounded for reading."""
    native = column.native(number)
    return f"{native:,.6g}" if isinstance(native, float) else str(native).partition(".")[0]


def _quantile(column: Column, share: float) -> float:
    below = np.cumsum(column.counts[: column.missing_code])
    place = int(np.searchsorted(below, share * below[-1]))
    return column.edges[min(place, len(column.edges) - 1)]


def _missing(column: Column) -> str | None:
    total = sum(column.counts)
    return phrases.percent(column.counts[column.missing_code] / total) if total else None


def _contents(column: Column) -> str:
    if typical(column) is None:
        return ""
    if column.coded:
        return f"{cell_text(len(column.values))} in all: {', '.join(_commonest(column))}"
    low, middle, high = (number_text(column, _quantile(column, at)) for at in (0.1, 0.5, 0.9))
    return f"mostly {low} to {high}, median about {middle}"


def _commonest(column: Column) -> Iterator[str]:
    counts = np.array(column.counts[: column.missing_code])
    for code in np.argsort(-counts, kind="stable")[:_COMMONEST]:
        value = phrases.shortened(phrases.quoted(column.texts[code]), 30)
        yield f"{value} ({phrases.percent(counts[code] / sum(column.counts))})"
