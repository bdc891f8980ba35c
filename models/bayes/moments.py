"""Means, variances and covariances by class, summed so that order and chunking change no bit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from math import frexp, ldexp
from operator import iadd

import numpy as np

from pilah.arrays import Array, Floats, Ints
from pilah.columns import Batch, Column
from pilah.models.products import cross
from pilah.rows import Rows

Design = Callable[[Batch, Array], Floats]
"""Gives the numbers (columns, rows) that moments describe, for some rows of a batch."""

_FLOOR = 1e-9
"""The least variance of a class, as a share of its column's."""
_NOISE = 2.0**-46
"""A variance below this share of the mean square is only the rounding of the squares."""
_CELLS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Moments:
    """Weighted moments of the cells that are present. Arrays have the shape (columns, classes).

    Sums are taken of (cell - centre) / unit, so that neither an offset nor a unit costs precision.
    """

    columns: tuple[Column, ...]
    counts: Floats
    offsets: Floats
    """Each class's mean, in units from the centre. A class with no cells has its column's."""
    squares: Floats
    """Sums of squared distances from the class's mean, in squared units."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def means(self) -> Floats:
        centres, units = _frames(self.columns)
        return _scaled(centres / 2 + _scaled(self.offsets / 2, units), 2.0)

    def deviations(self, *, sample: bool = True, pooled: bool = False) -> Floats:
        """Standard deviations: over n - 1 if `sample`, and the same for all classes if `pooled`.

        A class with a single cell takes the pooled one. None is below the column's floor.
        """
        # Fractional weights can leave n - 1 near zero, so it is never less than n / 2.
        freedom = np.maximum(self.counts - 1, self.counts / 2) if sample else self.counts
        own = self.counts > 1
        overall = self._overall_variances()
        counted = freedom * (own | (not sample))
        shared = _ratio(_total(self.squares), _total(counted), overall)
        variances = np.where(own & (not pooled), _ratio(self.squares, freedom, 0.0), shared)
        # One outlier can make the overall variance huge, but not the spread of the middle cells.
        robust = np.array([[1.0 if len(column.edges) > 1 else np.inf] for column in self.columns])
        floor = _FLOOR * np.minimum(overall, robust.reshape(-1, 1))
        return _scaled(np.sqrt(np.maximum(variances, floor)), _frames(self.columns)[1])

    def varying(self) -> "Moments":
        """Without the columns that hold one value or none, which say nothing about the class."""
        keep = np.flatnonzero(self._overall_variances())
        columns = tuple(self.columns[index] for index in keep)
        return Moments(columns, self.counts[keep], self.offsets[keep], self.squares[keep])

    def beside(self, other: "Moments") -> "Moments":
        """These columns and then the other's."""
        return Moments(
            self.columns + other.columns,
            np.vstack([self.counts, other.counts]),
            np.vstack([self.offsets, other.offsets]),
            np.vstack([self.squares, other.squares]),
        )

    def _overall_variances(self) -> Floats:
        total = _total(self.counts)
        mean = _ratio(_total(self.counts * self.offsets), total, 0.0)
        squares = _total(self.squares + self.counts * (self.offsets - mean) ** 2)
        variances = _ratio(squares, total, 0.0)
        return np.where(variances > _NOISE * mean**2, variances, 0.0)


def class_moments(rows: Rows, names: Sequence[str]) -> Moments:
    """The moments of these continuous columns, in one pass."""
    columns, classes = tuple(rows.spec[name] for name in names), len(rows.spec.classes)
    if not columns:
        return Moments(columns, *np.zeros((3, 0, classes)))
    from pilah.models.bayes.kernels import LIMB_VALUES

    total = ldexp(1.0, frexp(rows.class_totals.sum())[1])  # A power of two divides exactly.
    limbs = reduce(iadd, rows.map(partial(_power_sums, columns, classes, total), names))
    missing, firsts, seconds = np.moveaxis((limbs * LIMB_VALUES).sum(axis=-1) * total, -1, 0)
    counts = rows.class_totals - missing
    offsets = _ratio(firsts, counts, _ratio(_total(firsts), _total(counts), 0.0))
    squares = seconds - firsts * offsets
    return Moments(columns, counts, offsets, np.where(squares > _NOISE * seconds, squares, 0.0))


def class_correlations(
    rows: Rows, moments: Moments, *, pooled: bool, design: Design | None = None
) -> Floats:
    """Correlations within classes: (classes, columns, columns), or one matrix if `pooled`.

    A missing cell counts as its class's mean, which weakens correlations but keeps them valid.
    """
    deviations = moments.deviations(sample=False, pooled=pooled)
    # Standardised squares add up to about the total weight, which leaves this much for digits.
    grid = ldexp(1.0, (50 - frexp(max(rows.class_totals.sum(), rows.height))[1]) // 2)
    task = partial(
        _product_sums,
        design or partial(_stack, moments.names),
        moments.means,
        deviations,
        grid,
        pooled,
    )
    high, mixed, low = reduce(iadd, rows.map(task, list(dict.fromkeys(moments.names))))
    products = high + (mixed + mixed.mT + low / grid) / grid
    lengths = np.sqrt(np.diagonal(products, axis1=1, axis2=2))
    correlations = _ratio(products, lengths[:, :, None] * lengths[:, None, :], 0.0)
    return np.where(np.eye(len(moments.names), dtype=bool), 1.0, correlations)


def _frames(columns: Sequence[Column]) -> tuple[Floats, Floats]:
    """Each column's centre and unit, from the deciles in its spec. Shapes (columns, 1)."""
    frames = np.empty((2, len(columns), 1))
    for index, column in enumerate(columns):
        edges = column.edges or (0.0,)
        centre = edges[(len(edges) - 1) // 2]
        spread = edges[-1] / 2 - edges[0] / 2 or abs(centre) or 1.0
        frames[:, index, 0] = centre, max(spread, 1e-300)
    return frames[0], frames[1]


def _power_sums(columns: Sequence[Column], classes: int, total: float, batch: Batch) -> Ints:
    from pilah.kernels import frozen
    from pilah.models.bayes.kernels import LIMB_VALUES, add_powers

    order = np.argsort(batch.labels, kind="stable").astype(np.uint32)
    ends = np.searchsorted(batch.labels[order], np.arange(classes), "right")
    weights = (np.ones(batch.height) if batch.weights is None else batch.weights[order]) / total
    limbs = np.zeros((len(columns), classes, 3, len(LIMB_VALUES)), np.int64)
    room = np.empty((3, 520))
    for column, centre, unit, sums in zip(columns, *_frames(columns), limbs, strict=True):
        cells = frozen(batch.columns[column.name])
        add_powers(cells, centre[0], 1 / unit[0], order, ends, weights, room, sums)
    return limbs


def _stack(names: Sequence[str], batch: Batch, rows: Array) -> Floats:
    return np.stack([batch.columns[name][rows] for name in names])


@np.errstate(over="ignore")
def _product_sums(
    design: Design, means: Floats, deviations: Floats, grid: float, pooled: bool, batch: Batch
) -> Floats:
    """Products of the standardised cells' high and low digits: (3, matrices, columns, columns).

    Digits are whole numbers small enough that no product or sum of them is ever rounded.
    """
    width, classes = means.shape
    sums = np.zeros((3, 1 if pooled else classes, width, width))
    step = max(_CELLS_AT_ONCE // width, 1024)
    for label in range(classes):
        members = np.flatnonzero(batch.labels == label)
        for start in range(0, len(members), step):
            chosen = members[start : start + step]
            low = design(batch, chosen)
            low -= means[:, label, None]
            low /= deviations[:, label, None]
            low *= grid if batch.weights is None else grid * np.sqrt(batch.weights[chosen])
            np.copyto(low, 0.0, where=np.isnan(low))
            low.clip(-(2.0**26), 2.0**26, out=low)
            high = np.rint(low)
            low = np.rint((low - high) * grid)
            sums[:, 0 if pooled else label] += cross(high, high), cross(high, low), cross(low, low)
    return sums


@np.errstate(over="ignore")
def _scaled(numbers: Floats, factors: Floats | float) -> Floats:
    """The products, kept finite: some tables mark an unknown with the largest double."""
    return np.nan_to_num(numbers * factors)


def _total(by_class: Floats) -> Floats:
    total: Floats = by_class.sum(axis=1, keepdims=True)
    return total


def _ratio(numerators: Floats, denominators: Floats, otherwise: Floats | float) -> Floats:
    defined = denominators > 0
    return np.where(defined, numerators / np.where(defined, denominators, 1.0), otherwise)
