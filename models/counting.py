"""Counting rows by group and value, with polars group-bys. Trees and Bayes models share it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from pilah.arrays import Array, Ints

_KEYS_PER_GROUP_BY = 8_000
"""Up to here a group-by costs much the same per row, so narrow columns share one."""
_GROUP_BYS_AT_ONCE = 16
_KEYS_LEFT_REPEATED = 50_000
"""Merging so few would cost more in a query's overhead than it saved."""


class Counts(NamedTuple):
    """Weights by key, which is group × width + code. A key may occur more than once."""

    keys: Ints
    weights: Array

    def merged(self, other: "Counts") -> "Counts":
        keys, weights = map(np.concatenate, zip(self, other, strict=True))
        if len(keys) <= _KEYS_LEFT_REPEATED:
            return Counts(keys, weights)
        return _counts(weigh_groups({"key": keys}, weights).collect())


def weigh_groups(
    cells: Mapping[str, Array | pl.Series], weights: Array | None, by: pl.Expr | None = None
) -> pl.LazyFrame:
    """A group-by that gives the `weight` of each combination of cells, or each value of `by`."""
    keys = list(cells) if by is None else by
    if weights is None or not len(weights):
        return pl.LazyFrame(cells).group_by(keys).agg(weight=pl.len().cast(pl.Int64))
    return pl.LazyFrame({**cells, "weight": weights}).group_by(keys).agg(pl.sum("weight"))


def count_codes(
    groups: Array,
    group_count: int,
    columns: Sequence[Array],
    widths: Sequence[int],
    weights: Array | None,
) -> list[Counts]:
    """For each column of codes below its width, the weight of every group at every code."""
    dtype = pl.UInt32 if group_count * max(widths, default=1) < 2**32 else pl.UInt64

    def query(pack: Sequence[int]) -> pl.LazyFrame:
        key = pl.col("group").cast(dtype)
        for index in pack:
            key = key * widths[index] + pl.col(str(index))
        cells = {"group": groups, **{str(index): columns[index] for index in pack}}
        return weigh_groups(cells, weights, by=key.alias("key"))

    packs, counted = _pack(widths, _KEYS_PER_GROUP_BY // group_count), dict[int, Counts]()
    for start in range(0, len(packs), _GROUP_BYS_AT_ONCE):
        some = packs[start : start + _GROUP_BYS_AT_ONCE]
        answers = pl.collect_all(map(query, some), engine="streaming")
        for pack, joint in zip(some, map(_counts, answers), strict=True):
            group, *codes = np.unravel_index(joint.keys, (group_count, *(widths[i] for i in pack)))
            for index, code in zip(pack, codes, strict=True):
                counted[index] = Counts(group * widths[index] + code, joint.weights)
    return [counted[index] for index in range(len(columns))]


def _counts(answer: pl.DataFrame) -> Counts:
    return Counts(answer["key"].to_numpy().astype(np.int64), answer["weight"].to_numpy())


def _pack(sizes: Sequence[int], room: int) -> list[list[int]]:
    """Share out the items so that each pack's sizes multiply to at most `room`, where they can."""
    waiting = sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True)
    packs, first = [], 0
    while first < len(waiting):
        pack, size, first = [waiting[first]], sizes[waiting[first]], first + 1
        while first < len(waiting) and size * max(sizes[waiting[-1]], 2) <= room:
            size *= max(sizes[waiting[-1]], 2)
            pack.append(waiting.pop())
        packs.append(pack)
    return packs
