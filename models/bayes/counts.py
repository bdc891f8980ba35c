"""Count tables: the weight of each class at each combination of values, by polars group-bys."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import prod
from types import MappingProxyType

import numpy as np

from pilah.arrays import Array, Floats
from pilah.columns import Batch, Column
from pilah.errors import InputError, listing
from pilah.models.counting import count_codes
from pilah.rows import Rows

Cuts = Mapping[str, Floats]
"""For each continuous column, the ascending upper bounds of all its ranges but the last."""

MOST_CELLS = 20_000_000
"""The largest table that is counted."""
_FAMILIES_AT_ONCE = 64


def count_tables(
    rows: Rows, families: Sequence[Sequence[str]], cuts: Cuts = MappingProxyType({})
) -> list[Floats]:
    """For each family of columns, its table (classes, codes of the first, of the second, ...).

    The last two codes on each axis are for missing and unseen cells.
    """
    classes = len(rows.spec.classes)
    sizes = {name: code_count(rows.spec[name], cuts.get(name)) for f in families for name in f}
    for family in families:
        if (cells := classes * prod(sizes[name] for name in family)) > MOST_CELLS:
            raise InputError(
                f"Counting {listing(family)} by class needs a table of {cells:,} cells; the limit "
                f"is {MOST_CELLS:,}. Group rare values, or leave a column out."
            )
    tables = [np.zeros((classes, *(sizes[name] for name in family))) for family in families]
    if families:
        task = partial(_count, families, sizes, dict(cuts), classes)
        for found in rows.map(task, list(sizes)):
            for table, part in zip(tables, found, strict=True):
                table += part
    return tables


def code_count(column: Column, cuts: Floats | None) -> int:
    """How many codes the column's cells can have, those for missing and unseen among them."""
    return column.bin_count if cuts is None else len(cuts) + 3


def codes_of(cells: Array, cuts: Floats | None) -> Array:
    """Coded cells as they are, and continuous ones as their range or the code for missing."""
    if cuts is None:
        return cells
    from pilah.models.binning import range_codes  # Showing a model needs no compiler.

    return range_codes(cells, cuts)


def _count(
    families: Sequence[Sequence[str]],
    sizes: Mapping[str, int],
    cuts: Cuts,
    classes: int,
    batch: Batch,
) -> list[Floats]:
    codes = {name: codes_of(batch.columns[name], cuts.get(name)) for name in sizes}

    def joint(family: Sequence[str]) -> Array:
        combined = codes[family[0]] if family else np.zeros(batch.height, np.uint8)
        for name in family[1:]:
            combined = combined.astype(np.uint32) * sizes[name] + codes[name]
        return combined

    shapes = [[sizes[name] for name in family] for family in families]
    tables = []
    for start in range(0, len(families), _FAMILIES_AT_ONCE):
        some = slice(start, start + _FAMILIES_AT_ONCE)
        columns, widths = list(map(joint, families[some])), list(map(prod, shapes[some]))
        counted = count_codes(batch.labels, classes, columns, widths, batch.weights)
        for (keys, weights), shape in zip(counted, shapes[some], strict=True):
            cells = np.bincount(keys, weights, classes * prod(shape)).astype(np.float64)
            tables.append(cells.reshape(classes, *shape))
    return tables
