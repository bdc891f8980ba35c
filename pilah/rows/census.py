"""Learning the spec of the features from the training side, and from nothing else."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import fsum

import numpy as np
import polars as pl

from pilah.arrays import Floats, Ints
from pilah.columns import Column, ColumnKind, Value, derived, survey
from pilah.columns.survey import Verdict
from pilah.columns.values import count_values
from pilah.resources import Workers
from pilah.rows.hashing import one_in
from pilah.rows.sides import POSITION, Scale, Side
from pilah.rows.table import Part
from pilah.tallies import count_each

_SAMPLE_ROWS = 20_000
_SAMPLE_CELLS = 5_000_000

Placed = tuple[Part, Ints]
"""A part, and the labelled rows of each class that come before it."""


@dataclass(frozen=True)
class Features:
    """The candidate features: source columns and derived ones, with what the user declared."""

    names: tuple[str, ...]
    expressions: Mapping[str, str]
    kinds: Mapping[str, ColumnKind]
    orders: Mapping[str, Sequence[Value]]

    def inputs(self, names: Sequence[str]) -> list[str]:
        sources = (
            derived.inputs(self.expressions[name]) if name in self.expressions else [name]
            for name in names
        )
        return list(dict.fromkeys(name for source in sources for name in source))

    def cells(self, frame: pl.DataFrame, name: str) -> pl.Series:
        if name in self.expressions:
            return derived.derive(frame, name, self.expressions[name])
        return frame.get_column(name)


@dataclass(frozen=True)
class Glimpse:
    """What one pass over the training side finds."""

    sample: pl.DataFrame
    sample_weights: Floats
    sample_lots: Floats
    share: float
    """The share of rows sampled. With a key, they are those whose draws, the lots, are below it."""
    class_sizes: Ints
    present: Ints
    heaviest: float

    @property
    def lopsided(self) -> bool:
        """Whether the sample is far from its due size, as when many rows draw the same lot."""
        due = min(self.share, 1) * int(self.class_sizes.sum())
        return not due / 2 <= len(self.sample_lots) <= due * 2

    @property
    def repeats_lots(self) -> bool:
        return len(np.unique(self.sample_lots)) < len(self.sample_lots)

    def scale(self) -> Scale:
        """Weights count as copies of a row, after any that average under 1 are brought up to it."""
        mean = fsum(self.sample_weights) / len(self.sample_weights) if self.heaviest else 1.0
        factor = 1 / min(mean, 1.0)
        return Scale(factor, factor * self.heaviest * int(self.class_sizes.sum()))


def glimpse(
    side: Side, parts: Sequence[Placed], features: Features, labelled: int, workers: Workers
) -> Glimpse:
    size = min(_SAMPLE_ROWS, max(2_000, _SAMPLE_CELLS // max(len(features.names), 1)))
    share = size / (labelled * (side.span[1] - side.span[0]))
    found = list(workers.map(partial(_glimpse_part, side, features, share), parts))
    return Glimpse(
        pl.concat([part.sample for part in found], rechunk=True),
        np.concatenate([part.sample_weights for part in found]),
        np.concatenate([part.sample_lots for part in found]),
        share,
        np.sum([part.class_sizes for part in found], axis=0),
        np.sum([part.present for part in found], axis=0),
        max(part.heaviest for part in found),
    )


def learn_columns(
    side: Side, parts: Sequence[Placed], features: Features, seen: Glimpse, workers: Workers
) -> tuple[list[Column], dict[str, Verdict]]:
    """The usable columns, and the verdict on every candidate."""
    verdicts = {
        name: survey.judge(seen.sample[name], features.kinds.get(name))
        if present
        else Verdict(None, "it has no values in the training rows")
        for name, present in zip(features.names, seen.present, strict=True)
    }
    coded = [name for name, verdict in verdicts.items() if verdict.kind in ("nominal", "ordinal")]
    counts: dict[str, Counter[Value | None]] = {name: Counter() for name in coded}
    for found in workers.map(partial(_count_part, side, features, coded), parts if coded else ()):
        for name, part_counts in zip(coded, found, strict=True):
            counts[name].update(part_counts)
            survey.check_distinct(name, len(counts[name]))
    verdicts |= {name: survey.review(verdicts[name], counts[name]) for name in coded}

    def describe(name: str, kind: ColumnKind) -> Column:
        sample, expression = seen.sample[name], features.expressions.get(name)
        if name not in counts:
            return survey.sampled_column(sample, kind, expression)
        order = features.orders.get(name, ())
        return survey.counted_column(sample, kind, counts[name], order, expression)

    return [describe(name, found.kind) for name, found in verdicts.items() if found.kind], verdicts


def _glimpse_part(side: Side, features: Features, share: float, placed: Placed) -> Glimpse:
    part, earlier = placed
    frame, batch = side.read(part, earlier, features.inputs(features.names))
    if side.lottery.keyed:
        rows = np.flatnonzero(batch.draws < share)
        lots = batch.draws[rows]
    else:
        stride, positions = max(round(1 / share), 1), batch.columns[POSITION]
        wanted = one_in(stride, int(earlier.sum()), int(positions[-1]) + 1 if batch.height else 0)
        places = np.searchsorted(positions, wanted)
        rows, lots = places[positions[places] == wanted], np.empty(0)
    cells = pl.DataFrame([features.cells(frame, name) for name in features.names])
    weights = np.empty(0) if batch.weights is None else batch.weights
    sample = cells[rows]
    return Glimpse(
        sample.cast({pl.Categorical: pl.String}),
        weights[rows] if len(weights) else weights,
        lots,
        share,
        count_each(batch.labels, len(side.target.values)),
        np.array([len(column) - column.null_count() for column in cells], np.int64),
        float(weights.max(initial=0.0)),
    )


def _count_part(
    side: Side, features: Features, names: Sequence[str], placed: Placed
) -> list[dict[Value | None, int]]:
    frame, _ = side.read(*placed, features.inputs(names))
    return [count_values(features.cells(frame, name)) for name in names]
