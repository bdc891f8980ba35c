"""Cutting continuous columns into ranges once, before a model is built."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, get_args

import numpy as np

from pilah.arrays import Floats, Ints
from pilah.columns import Batch
from pilah.rows import Rows

Method = Literal["width", "frequency", "cluster", "entropy"]
METHOD_NAMES: tuple[Method, ...] = get_args(Method)

_SAMPLE_ROWS = 100_000
_SAMPLE_CELLS = 10_000_000
_COUNTS_PER_ROW = 1024
"""Weights are counted in these fractions of a row."""


def static_cuts(rows: Rows, method: Method, bins: int) -> dict[str, Floats]:
    """Ascending cuts for each continuous column: range i holds cuts[i - 1] < x <= cuts[i].

    Equal widths span all the rows; the other methods see a sample of a large table. `entropy`
    decides the number of ranges itself.
    """
    names = [column.name for column in rows.spec.columns if column.kind == "continuous"]
    if not names:
        return {}
    if method == "width":
        return {name: _even_cuts(*span, bins) for name, span in spans(rows, names).items()}
    sample = rows.select(names).sample(min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // len(names), 5_000)))
    cut = partial(_cut, sample.load(), len(rows.spec.classes), method, bins)
    return dict(zip(names, sample.resources.workers.map(cut, names), strict=True))


def spans(rows: Rows, names: Sequence[str]) -> dict[str, tuple[float, float]]:
    """Each continuous column's least and greatest cell, or (inf, -inf) if it has none."""
    found = zip(*rows.map(_extremes, names), strict=True)
    return {
        name: (float(min(low for low, _ in parts)), float(max(high for _, high in parts)))
        for name, parts in zip(names, found, strict=True)
    }


def _extremes(batch: Batch) -> list[tuple[float, float]]:
    return [
        (np.fmin.reduce(cells, initial=np.inf), np.fmax.reduce(cells, initial=-np.inf))
        for cells in batch.columns.values()
    ]


def _even_cuts(low: float, high: float, bins: int) -> Floats:
    if not low < high:
        return np.empty(0)
    shares = np.arange(1, bins) / bins
    return np.unique([float(f"{cut:.15g}") for cut in low * (1 - shares) + high * shares])


def _cut(batch: Batch, classes: int, method: Method, bins: int, name: str) -> Floats:
    from pilah.models.trees.ranges import METHODS  # Naming a method needs no compiler.
    from pilah.models.trees.thresholds import readable_midpoints

    values, counts = _count_values(batch, name, classes if method == "entropy" else 1)
    begins = np.zeros(len(values), np.int64)
    if len(values) > 1:
        row = 1.0 if batch.weights is None else float(_COUNTS_PER_ROW)
        METHODS[METHOD_NAMES.index(method)](values, counts, bins, row, begins)
    places = np.flatnonzero(begins)
    return readable_midpoints(values[places - 1], values[places])


def _count_values(batch: Batch, name: str, classes: int) -> tuple[Floats, Ints]:
    """The column's distinct values, and their weights by class."""
    from pilah.models.trees import lists

    cells = batch.columns[name]
    entries = lists.attribute_list(cells, batch.labels)
    ranks, rows = entries >> lists.RANK_SHIFT, entries & lists.MOST_ROWS
    size = int(ranks.max(initial=0)) + 1
    values = np.empty(size)
    values[ranks] = cells[rows]
    keys = ranks * classes + batch.labels[rows] if classes > 1 else ranks
    weights = None if batch.weights is None else np.ceil(batch.weights[rows] * _COUNTS_PER_ROW)
    counts = np.bincount(keys, weights, size * classes).astype(np.int64).reshape(size, classes)
    return values[1:], counts[1:]
