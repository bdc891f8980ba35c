"""Reading one side of a split from a table's parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from pilah.arrays import Array, Floats, Ints
from pilah.columns import Batch, Column, Spec
from pilah.errors import InputError
from pilah.rows.lottery import Lottery
from pilah.rows.rows import keep_draws, on_grid
from pilah.rows.table import Part, pick

POSITION = "position"
"""A row's place among its part's labelled rows."""


@dataclass(frozen=True)
class Side:
    """Which of a table's rows belong here: those with a label, some weight and a draw in range."""

    target: Column
    lottery: Lottery
    span: tuple[float, float] = (0.0, 1.0)
    weight: str | None = None
    rescued: tuple[int, ...] = ()
    """Classes that train whatever their draws, since training would otherwise lack them."""
    test_size: float = 0.0

    def read(self, part: Part, earlier: Ints, names: Sequence[str]) -> tuple[pl.DataFrame, Batch]:
        """The side's rows of the part, and a batch with their labels, draws and `POSITION`."""
        roles = [self.target.name, *self.lottery.columns, *filter(None, [self.weight])]
        frame = part.read(list(dict.fromkeys([*names, *roles])))
        labels = self.target.encode(frame.get_column(self.target.name))
        labelled = labels < self.target.missing_code
        if not labelled.all():
            frame, labels = frame.filter(labelled), labels[labelled]
        weights = _weights(frame.get_column(self.weight)) if self.weight else None
        draw = partial(self._draws, pick(frame, self.lottery.columns), labels, earlier)
        batch = Batch(len(labels), {POSITION: np.arange(len(labels))}, labels, weights, draw)
        if weights is not None:
            batch = batch.take(np.flatnonzero(weights))
        if self.span != (0.0, 1.0):
            batch = keep_draws([self.span], batch)
        return (frame if batch.height == len(labels) else frame[batch.columns[POSITION]]), batch

    def _draws(self, cells: pl.DataFrame, labels: Array, earlier: Ints) -> Floats:
        draws = self.lottery.draws(cells, labels, earlier)
        if not self.rescued:
            return draws
        moved = self.test_size + draws * (1 - self.test_size)
        return np.where(np.isin(labels, self.rescued), moved, draws)


@dataclass(frozen=True)
class Scale:
    """Turns a weight column into the weights that learners count with."""

    factor: float = 1.0
    most: float = 1.0

    def apply(self, batch: Batch) -> Batch:
        if batch.weights is None:
            return batch
        return replace(batch, weights=on_grid(batch.weights * self.factor, self.most))


def read_batch(
    side: Side, spec: Spec, scale: Scale, part: Part, earlier: Ints, names: Sequence[str]
) -> Batch:
    frame, batch = side.read(part, earlier, spec.inputs(names))
    return scale.apply(replace(batch, columns=spec.encode(frame, names).columns))


def _weights(cells: pl.Series) -> Floats:
    if not cells.dtype.is_numeric():
        raise InputError(f"The weight column {cells.name!r} must be numeric, not {cells.dtype}.")
    weights: Floats = cells.cast(pl.Float64).to_numpy()
    unusable = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if len(unusable):
        raise InputError(
            f"The weight column {cells.name!r} holds {cells[int(unusable[0])]}. "
            "Every labelled row needs a finite weight of 0 or more."
        )
    return weights
