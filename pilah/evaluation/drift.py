"""How far a batch has moved from the training rows, by the population stability index (PSI).

A small batch has a large PSI by chance alone, so a shift counts only if a G-test also finds it.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pilah.arrays import Array, Floats, Ints, Record
from pilah.columns import Batch, Column, Spec
from pilah.models.fitted import Fitted
from pilah.rows.hashing import one_in
from pilah.tallies import count_each

_SAMPLE = 20_000
_LEAST_BIN_SHARE = 0.02
_EMPTY_BIN_SHARE = 1e-4
_FALSE_ALARM_RATE = 1e-4
_BLANK_SHARE = 0.99
_LEAST_BROKEN_ROWS = 20


class Drift(Record):
    """One column of a batch, or its predictions, against training."""

    column: str
    psi: float
    significant: bool
    """Whether the shift is more than sampling noise."""
    missing: float = 0.0
    """The share of cells that are missing."""
    missing_in_training: float = 0.0
    unseen: int = 0
    """The cells that hold a value which training never saw."""

    def exceeds(self, threshold: float) -> bool:
        return self.significant and self.psi >= threshold


@dataclass(frozen=True)
class Tally:
    """The counts that drift is judged by. Those of a table's parts add up."""

    bins: dict[str, Ints]
    """Sampled rows in each of a column's bins."""
    unseen: dict[str, int]
    """Over every row."""
    decided: Ints

    @staticmethod
    def of(spec: Spec, batch: Batch, decided: Array, sample: Array | slice) -> "Tally":
        bins, unseen = {}, {}
        for name, cells in batch.columns.items():
            column = spec[name]
            bins[name] = column.histogram(cells[sample])
            unseen[name] = int(np.count_nonzero(cells == column.unseen_code)) if column.coded else 0
        return Tally(bins, unseen, count_each(decided, len(spec.classes)))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            {name: counts + other.bins[name] for name, counts in self.bins.items()},
            {name: count + other.unseen[name] for name, count in self.unseen.items()},
            self.decided + other.decided,
        )


def sampled_rows(offset: int, height: int, total: int) -> Array | slice:
    """A part's share of the rows that a batch is judged on."""
    stride = total // _SAMPLE
    return slice(None) if stride < 2 else one_in(stride, offset, height)


def column_drift(spec: Spec, tally: Tally) -> list[Drift]:
    """The drift of each tallied column, the largest first."""
    drifts = []
    for name, found in tally.bins.items():
        column = spec[name]
        if not any(column.counts):
            continue
        psi, significant = _compare(*_pooled(_expected(column), found, column.missing_code))
        drift = Drift(
            column=name,
            psi=psi,
            significant=significant,
            missing=found[column.missing_code] / found.sum(),
            missing_in_training=column.counts[column.missing_code] / sum(column.counts),
            unseen=tally.unseen[name],
        )
        drifts.append(drift)
    return sorted(drifts, key=lambda drift: -drift.psi)


def prediction_drift(training_counts: Sequence[int], tally: Tally) -> Drift:
    psi, significant = _compare(np.array(training_counts, float), tally.decided.astype(float))
    return Drift(column="prediction", psi=psi, significant=significant)


def broken_columns(fitted: Fitted, tally: Tally) -> list[str]:
    """Columns that arrived all missing or unseen, if they carry half of the model's power."""
    if tally.decided.sum() < _LEAST_BROKEN_ROWS:
        return []
    spec, power = fitted.spec, _power(fitted)
    blank = [
        name
        for name in power
        if _blank_share(spec[name], tally.bins[name]) >= _BLANK_SHARE
        and _blank_share(spec[name], _expected(spec[name])) < 0.5
    ]
    return blank if 2 * sum(power[name] for name in blank) >= sum(power.values()) else []


def _power(fitted: Fitted) -> Mapping[str, float]:
    """The classifier's importances, shared out among the columns that its features came from."""
    power = dict.fromkeys(fitted.features, 0.0)
    for feature, importance in fitted.classifier.importances().items():
        sources = fitted.preparation.needs([feature]) if importance else ()
        for name in sources:
            power[name] += importance / len(sources)
    return power if any(power.values()) else dict.fromkeys(power, 1.0)


def _blank_share(column: Column, counts: Array) -> float:
    return float(counts[column.missing_code :].sum() / max(counts.sum(), 1))


def _expected(column: Column) -> Floats:
    """Training counts as new rows would repeat them.

    Values seen once stand for the values not seen at all (Good and Turing), or else every batch
    would drift on a column with a long tail.
    """
    counts = np.array(column.counts or [0] * column.bin_count, float)
    if column.coded:
        values = counts[: column.missing_code]
        once = np.count_nonzero(values == 1)
        values *= 1 - once / max(values.sum(), 1)
        counts[column.unseen_code] = once
    return counts


def _pooled(expected: Floats, found: Array, missing_code: int) -> tuple[Array, Array]:
    """Both counts with neighbouring rare bins merged. Missing and unseen stay on their own."""
    values = expected[:missing_code]
    shares = values / max(values.sum(), 1)
    groups = ((np.cumsum(shares) - shares) / _LEAST_BIN_SHARE).astype(np.int64)
    groups = np.append(groups, groups.max(initial=0) + np.array([1, 2]))
    return np.bincount(groups, expected), np.bincount(groups, found)


def _compare(expected: Floats, found: Floats) -> tuple[float, bool]:
    """The PSI between two sets of counts, and whether they differ beyond chance."""
    table = np.stack([expected, found])[:, expected + found > 0]
    shares = np.maximum(table / table.sum(axis=1, keepdims=True), _EMPTY_BIN_SHARE)
    psi = float(((shares[1] - shares[0]) * np.log(shares[1] / shares[0])).sum())

    independent = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    filled = table > 0
    statistic = 2 * (table[filled] * np.log(table[filled] / independent[filled])).sum()
    # The chi-squared tail bound of Laurent and Massart (2000).
    freedom, surprise = table.shape[1] - 1, -math.log(_FALSE_ALARM_RATE)
    return psi, bool(statistic > freedom + 2 * math.sqrt(freedom * surprise) + 2 * surprise)
