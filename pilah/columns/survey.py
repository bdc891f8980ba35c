"""Deciding what kind each column is, from a sample of the training rows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pilah import limits
from pilah.columns.column import Column, ColumnKind
from pilah.columns.numbers import EXACT_INTEGERS, to_numbers
from pilah.columns.values import Value, conform, named_type, nameless, type_name
from pilah.errors import InputError, listing

_DRIFT_BINS = 10
_ROWS_TO_JUDGE = 20
_ID_SHARE = 0.95
# A sample overstates the share of distinct values, so it alone needs a higher one.
_ID_SHARE_IN_SAMPLE = 0.995
_ID_NAME = re.compile(r"(?i:(^|[\W_])id)$|[a-z]I[Dd]$")
_ID_LIKE = "it looks like an id: nearly every row has its own value"


@dataclass(frozen=True)
class Verdict:
    """A column's kind, or None if it is left out, and the reason in words."""

    kind: ColumnKind | None
    reason: str


def judge(sample: pl.Series, declared: ColumnKind | None) -> Verdict:
    """The kind of a column that has at least one value."""
    name = type_name(sample.dtype)
    if name is None:
        return Verdict(None, f"its type, {sample.dtype}, has no meaning as a feature")
    if declared:
        return Verdict(declared, "declared")
    family = named_type(name)[1]
    if isinstance(sample.dtype, pl.Enum):
        return Verdict("ordinal", "an ENUM gives its values an order")
    if family == "boolean":
        return Verdict("nominal", "true or false")
    if family == "text" or (family == "integer" and _ID_NAME.search(sample.name)):
        present = nameless(sample).drop_nulls()
        distinct = present.n_unique()
        if family == "text" and _is_prose(present, distinct):
            return Verdict("text", "varied cells of several words")
        if _is_id_like(distinct, len(present), _ID_SHARE_IN_SAMPLE):
            return Verdict(None, _ID_LIKE)
    if family == "text":
        return Verdict("nominal", "its values are names, not numbers")
    return Verdict("continuous", f"its values are of type {family}")


def review(verdict: Verdict, counts: Mapping[Value | None, int]) -> Verdict:
    """The verdict on a coded column, now that all its values are counted."""
    present = [count for value, count in counts.items() if value is not None]
    if verdict.reason != "declared" and _is_id_like(len(present), sum(present), _ID_SHARE):
        return Verdict(None, _ID_LIKE)
    return verdict


def left_out(verdicts: Mapping[str, Verdict]) -> list[str]:
    """A sentence for each reason why columns are not features."""
    reasons: dict[str, list[str]] = {}
    for name, verdict in verdicts.items():
        if verdict.kind is None:
            reasons.setdefault(verdict.reason, []).append(name)
    return [f"Left out {listing(names)}: {reason}." for reason, names in reasons.items()]


def sampled_column(sample: pl.Series, kind: ColumnKind, expression: str | None) -> Column:
    """A continuous or text column, with the sample's histogram for drift checks."""
    name = type_name(sample.dtype) or "String"
    if kind == "text":
        counts = (sample.count(), sample.null_count(), 0)
        return Column(
            name=sample.name, kind=kind, type="String", expression=expression, counts=counts
        )
    name = "Float64" if name == "String" else name
    family = named_type(name)[1]
    numbers, origin = to_numbers(sample, family), 0
    ordered = np.sort(numbers[~np.isnan(numbers)])
    if family == "integer" and len(ordered) and abs(ordered[len(ordered) // 2]) >= EXACT_INTEGERS:
        present = nameless(sample).drop_nulls()
        origin = int(present.sort()[len(ordered) // 2])
        ordered = np.sort(to_numbers(present, family, origin))
    quantiles = np.arange(1, _DRIFT_BINS) * len(ordered) // _DRIFT_BINS
    edges = np.unique(ordered[quantiles]) + 0.0 if len(ordered) else ordered
    sizes = np.diff(np.searchsorted(ordered, edges, "right"), prepend=0, append=len(ordered))
    return Column(
        name=sample.name,
        kind=kind,
        type=name,
        expression=expression,
        origin=origin,
        edges=edges.tolist(),
        counts=(*sizes.tolist(), len(sample) - len(ordered), 0),
    )


def counted_column(
    sample: pl.Series,
    kind: ColumnKind,
    counts: Mapping[Value | None, int],
    order: Sequence[Value] = (),
    expression: str | None = None,
) -> Column:
    """A nominal or ordinal column. Values are sorted unless an ordinal's order is given."""
    name = type_name(sample.dtype) or "String"
    values = sorted(value for value in counts if value is not None)
    if kind == "ordinal" and not order and isinstance(sample.dtype, pl.Enum):
        order = sample.dtype.categories.to_list()
    if kind == "ordinal" and order:
        declared = list(dict.fromkeys(conform(value, named_type(name)[1]) for value in order))
        if unplaced := sorted(set(values) - set(declared)):
            raise InputError(
                f"The order given for {sample.name!r} leaves out {listing(unplaced)}. "
                "List every value."
            )
        values = declared
    elif kind == "ordinal" and name == "String":
        raise InputError(f"Ordinal column {sample.name!r} needs its order: list its values.")
    return Column(
        name=sample.name,
        kind=kind,
        type=name,
        expression=expression,
        values=tuple(values),
        counts=(*(counts.get(value, 0) for value in values), counts.get(None, 0), 0),
    )


def check_distinct(name: str, distinct: int) -> None:
    if distinct > limits.DISTINCT_VALUES:
        raise InputError(
            f"Column {name!r} has more than {limits.DISTINCT_VALUES:,} distinct values, the limit "
            "for a nominal column. Leave it out with --ignore, or group its values."
        )


def _is_id_like(distinct: int, rows: int, share: float) -> bool:
    return rows >= _ROWS_TO_JUDGE and distinct >= share * rows


def _is_prose(present: pl.Series, distinct: int) -> bool:
    if distinct < max(_ROWS_TO_JUDGE, len(present) / 10):
        return False
    words = present.cast(pl.String).str.count_matches(r"\p{L}{2,}(\s|[.,!?]*$|[.,!?]\s)")
    return bool(words.sum() >= 4 * len(present))
