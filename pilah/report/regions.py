"""A model's decisions over two columns, with the others held at typical values."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from pilah.arrays import Array
from pilah.columns import Batch, Column
from pilah.models.fitted import Fitted
from pilah.notices import collecting
from pilah.report import contents, profile

_CANDIDATES, _COARSE, _FINE, _MOST_VALUES = 5, 16, 150, 14
_MOST_CELLS = 4_000_000


@dataclass(frozen=True)
class Regions:
    columns: tuple[Column, Column]
    steps: tuple[Array, Array]
    """The encoded cells along each axis."""
    decided: Array
    """Shape (second column's steps, first column's steps), as is `sureness`."""
    sureness: Array
    """The probability of the class decided."""


def decision_regions(fitted: Fitted) -> Regions | None:
    """Over the most important pair of columns across which the decision really changes."""
    ranked = [name for name, _ in contents.ranked_importances(fitted)]
    sources = (source for name in ranked for source in fitted.preparation.needs([name]))
    columns = (fitted.spec[name] for name in dict.fromkeys([*sources, *fitted.features]))
    drawable = [column for column in columns if profile.typical(column) is not None]
    pairs = list(combinations(drawable[:_CANDIDATES], 2))
    if not pairs:
        return None
    best = max(pairs, key=lambda pair: _axes_that_matter(_score(fitted, pair, _COARSE).decided))
    affordable = (_MOST_CELLS / max(len(fitted.features), len(fitted.spec.classes))) ** 0.5
    return _score(fitted, best, min(_FINE, int(affordable)))


def _axes_that_matter(decided: Array) -> int:
    return int((decided != decided[0]).any()) + int((decided[:, 0] != decided.T).any())


def _score(fitted: Fitted, pair: tuple[Column, Column], resolution: int) -> Regions:
    steps = _steps(pair[0], resolution), _steps(pair[1], resolution)
    across, up = np.meshgrid(*steps)
    cells = {name: _held(fitted.spec[name], across.size) for name in fitted.features}
    cells |= {pair[0].name: across.ravel(), pair[1].name: up.ravel()}
    with collecting():  # These rows are made up, so warnings about them would only mislead.
        scored = fitted.score(Batch(across.size, cells))
    sureness = scored.posteriors[scored.decided, np.arange(across.size)]
    return Regions(pair, steps, scored.decided.reshape(up.shape), sureness.reshape(up.shape))


def _steps(column: Column, resolution: int) -> Array:
    if column.coded:
        counts = np.array(column.counts[: column.missing_code])
        return np.sort(np.argsort(-counts, kind="stable")[:_MOST_VALUES])
    # The spec knows the tenths of a column, and its tails lie a little beyond them.
    low, high = column.edges[0], column.edges[-1]
    margin = (high - low) * 0.3 or max(abs(low), 1)
    start = max(low - margin, 0) if low >= 0 else low - margin
    return np.linspace(start, high + margin, resolution)


def _held(column: Column, height: int) -> Array:
    cells, typical = column.encode(pl.repeat(None, height, eager=True)), profile.typical(column)
    return cells if typical is None else np.full_like(cells, typical)
