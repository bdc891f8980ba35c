"""Count tables: the weight of each class at each combination of values, by polars group-bys."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import prod
from types import MappingProxyType

import numpy as np
import polars as pl

from pilah.arrays import Array, Floats
from pilah.columns import Batch, Column
from pilah.errors import InputError, listing
from pilah.rows import Rows

Cuts = Mapping[str, Floats]
"""For each continuous column, the ascending upper bounds of all its ranges but the last."""

MOST_CELLS = 20_000_000
"""The largest table that is counted."""
_KEYS_PER_GROUP_BY = 8_000
"""Up to here a group-by costs much the same per row, so small tables share one."""
_GROUP_BYS_AT_ONCE = 16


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
    from pilah.models.bayes.kernels import find_ranges, frozen

    codes = np.empty(len(cells), np.uint32)
    find_ranges(frozen(cells), frozen(cuts), codes)
    return codes


def weigh_groups(keys: Mapping[str, Array | pl.Series], weights: Floats | None) -> pl.LazyFrame:
    """A group-by that gives the `weight` of each combination of keys."""
    if weights is None:
        return pl.LazyFrame(keys).group_by(*keys).agg(weight=pl.len())
    return pl.LazyFrame({**keys, "weight": weights}).group_by(*keys).agg(pl.sum("weight"))


def _count(
    families: Sequence[Sequence[str]],
    sizes: Mapping[str, int],
    cuts: Cuts,
    classes: int,
    batch: Batch,
) -> list[Floats]:
    codes = {name: codes_of(batch.columns[name], cuts.get(name)) for name in sizes}
    shapes = [[sizes[name] for name in family] for family in families]
    packs = _pack([prod(shape) for shape in shapes], _KEYS_PER_GROUP_BY // classes)

    def query(pack: Sequence[int]) -> pl.LazyFrame:
        key = batch.labels.astype(np.uint32)
        for name in (name for index in pack for name in families[index]):
            key *= sizes[name]
            np.add(key, codes[name], out=key, casting="unsafe")
        return weigh_groups({"key": key}, batch.weights)

    tables: dict[int, Floats] = {}
    for start in range(0, len(packs), _GROUP_BYS_AT_ONCE):
        some = packs[start : start + _GROUP_BYS_AT_ONCE]
        answers = pl.collect_all(map(query, some), engine="streaming")
        for pack, groups in zip(some, answers, strict=True):
            joint = np.zeros((classes, *(prod(shapes[index]) for index in pack)))
            joint.ravel()[groups["key"].to_numpy()] = groups["weight"].to_numpy()
            for axis, index in enumerate(pack, 1):
                others = tuple(other for other in range(1, joint.ndim) if other != axis)
                tables[index] = joint.sum(axis=others).reshape(classes, *shapes[index])
    return [tables[index] for index in range(len(families))]


def _pack(sizes: Sequence[int], room: int) -> list[list[int]]:
    """Share out the items so that each pack's sizes multiply to at most `room`, where they can."""
    waiting = sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True)
    packs, first = [], 0
    while first < len(waiting):
        pack, first = [waiting[first]], first + 1
        while first < len(waiting) and prod(sizes[i] for i in [*pack, waiting[-1]]) <= room:
            pack.append(waiting.pop())
        packs.append(pack)
    return packs
