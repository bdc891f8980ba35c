"""How each column is presented to the builder: sorted, or as codes to be counted."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from math import frexp, ldexp
from typing import Literal

import numpy as np

from pilah.arrays import Array, Floats
from pilah.columns import Batch, Column
from pilah.models.binning import range_codes
from pilah.models.discretise import static_cuts
from pilah.models.trees.settings import TreeSettings
from pilah.resources import Threads
from pilah.rows import Rows

Shape = Literal["sorted", "ordered", "subsets", "values", "bins", "ranges"]
"""A threshold on sorted rows or on ordered codes; two subsets; a branch for each value, each
fixed bin, or each range that is cut at the node."""

FEW_VALUES = 64
_MOST_RANGE_VALUES = 65_000

LABELS, WEIGHTS = "labels", "weights"


@dataclass(frozen=True)
class Attribute:
    place: int
    """Its column's place in the spec."""
    column: Column
    shape: Shape
    bounds: Floats | None = None
    """For a continuous column that is coded, the greatest value of each code."""
    exact: bool = True
    """Whether each of those codes stands for one value."""

    @property
    def key(self) -> str:
        return str(self.place)

    @property
    def missing_code(self) -> int:
        return self.column.missing_code if self.bounds is None else len(self.bounds)

    @property
    def width(self) -> int:
        return self.missing_code + 1

    def encode(self, cells: Array) -> Array:
        if self.shape == "sorted":
            return cells
        if self.bounds is not None:
            return range_codes(cells, self.bounds[:-1])
        dtype = np.min_scalar_type(self.missing_code)
        return np.minimum(cells, self.missing_code).astype(dtype, copy=False)


@dataclass(frozen=True)
class Layout:
    attributes: tuple[Attribute, ...]
    classes: int
    row: float
    """Counts are integers, and this is the count of a row that weighs 1."""

    @property
    def bytes_per_row(self) -> int:
        """What growing in memory takes: lists or codes, and working room."""
        shared, per_thread = 24, 12 * min(Threads().count, len(self.attributes) + 1)
        return shared + per_thread + sum(8 if a.shape == "sorted" else 3 for a in self.attributes)

    def encode(self, batch: Batch) -> dict[str, Array]:
        arrays = {a.key: a.encode(batch.columns[a.column.name]) for a in self.attributes}
        if batch.weights is not None:
            arrays[WEIGHTS] = (batch.weights * self.row).astype(np.int64)
        return arrays | {LABELS: batch.labels}


def lay_out(rows: Rows, settings: TreeSettings) -> Layout:
    if settings.dynamic:
        few = most = settings.max_bins or _MOST_RANGE_VALUES
    else:
        few, most = min(FEW_VALUES, settings.max_bins or FEW_VALUES), settings.max_bins or 0
    cuts, values = {}, {}
    if settings.discretise and not settings.dynamic:
        cuts = static_cuts(rows, settings.discretise, settings.bins)
    else:
        values = _few_values(rows, few)
        if most:
            others = [name for name in rows.spec.names if name not in values]
            cuts = static_cuts(rows.select(others), "frequency", most)
    attributes = (
        _attribute(place, column, settings, values, cuts)
        for place, column in enumerate(rows.spec.columns)
    )
    return Layout(tuple(attributes), len(rows.spec.classes), _row_count(rows))


def _attribute(
    place: int,
    column: Column,
    settings: TreeSettings,
    values: Mapping[str, Floats],
    cuts: Mapping[str, Floats],
) -> Attribute:
    multiway = settings.splits == "multiway"
    if column.coded:
        binary: Shape = "ordered" if column.kind == "ordinal" else "subsets"
        return Attribute(place, column, "values" if multiway else binary)
    shape: Shape = "ordered"
    if settings.dynamic or (settings.discretise and multiway):
        shape = "ranges" if settings.dynamic else "bins"
    if column.name in values:
        return Attribute(place, column, shape, values[column.name])
    if column.name in cuts:
        edges = cuts[column.name]
        top = np.nextafter(edges[-1], np.inf) if len(edges) else 0.0
        return Attribute(place, column, shape, np.append(edges, top), exact=False)
    return Attribute(place, column, "sorted")


def _few_values(rows: Rows, most: int) -> dict[str, Floats]:
    """The distinct values of the continuous columns that have at most this many."""
    names = [column.name for column in rows.spec.columns if column.kind == "continuous"]
    found = {name: np.empty(0) for name in names}
    for chunk in rows.map(partial(_distinct, most), names) if names else ():
        merged = {name: np.union1d(found[name], chunk[name]) for name in found.keys() & chunk}
        found = {name: values for name, values in merged.items() if len(values) <= most}
        if not found:
            break
    return {name: values if len(values) else np.zeros(1) for name, values in found.items()}


def _distinct(most: int, batch: Batch) -> dict[str, Floats]:
    """Each column's values, unless a glance at its first cells already shows too many."""
    return {
        name: _present(cells)
        for name, cells in batch.columns.items()
        if len(_present(cells[: 8 * most])) <= most
    }


def _present(cells: Floats) -> Floats:
    values = np.unique(cells, sorted=True)
    return np.asarray(values[~np.isnan(values)] + 0.0)  # Adding turns -0.0 into 0.0.


def _row_count(rows: Rows) -> float:
    """The least power of two that makes every weight an integer."""
    if not rows.weighted:
        return 1.0
    finest = ldexp(1.0, 61 - frexp(float(rows.class_totals.sum()))[1])
    bits = int(np.bitwise_or.reduce(list(rows.map(partial(_weight_bits, finest), ()))))
    lowest_bit = bits & -bits
    return finest / lowest_bit


def _weight_bits(scale: float, batch: Batch) -> int:
    assert batch.weights is not None
    return int(np.bitwise_or.reduce((batch.weights * scale).astype(np.int64)))
