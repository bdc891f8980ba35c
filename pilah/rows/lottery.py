"""Giving each labelled row a draw in [0, 1).

Every split is a range of draws: the test rows, each fold, each validation set. So one rule
keeps keys stable, groups together, classes in proportion or time in order at every level.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from pilah.arrays import Array, Floats, Ints
from pilah.columns.numbers import to_numbers
from pilah.columns.values import Family
from pilah.rows.hashing import hash_rows, shuffle, unit_interval


class Lottery(Protocol):
    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that `draws` is given."""

    @property
    def keyed(self) -> bool:
        """Whether each row has a key of its own, from which alone its draw comes."""

    def draws(self, cells: pl.DataFrame, labels: Array, earlier: Ints) -> Floats:
        """Draws for a part's labelled rows, given the rows of each class in earlier parts."""


@dataclass(frozen=True)
class ByHash:
    """A row's draw depends on its key or group and the seed, and on no other row."""

    columns: tuple[str, ...]
    seed: int
    keyed: bool

    def draws(self, cells: pl.DataFrame, labels: Array, earlier: Ints) -> Floats:
        return unit_interval(hash_rows(cells, self.seed))


@dataclass(frozen=True)
class Stratified:
    """Each class is shuffled by position and spread evenly over the interval."""

    class_sizes: tuple[int, ...]
    seed: int
    columns: tuple[str, ...] = ()
    keyed: bool = False

    def draws(self, cells: pl.DataFrame, labels: Array, earlier: Ints) -> Floats:
        draws = np.empty(len(labels))
        ends = np.cumsum(np.bincount(labels))
        for label, rows in enumerate(np.split(np.argsort(labels, kind="stable"), ends[:-1])):
            if len(rows):
                size, seed = self.class_sizes[label], self.seed * len(self.class_sizes) + label
                places = shuffle(earlier[label] + np.arange(len(rows)), size, seed)
                draws[rows] = (places + 0.5) / size
        return draws


@dataclass(frozen=True)
class ByTime:
    """A draw is the share of rows that are later, so the newest rows are held out first."""

    columns: tuple[str, ...]
    family: Family
    moments: Floats
    """The distinct times, ascending."""
    share_later: Floats
    keyed: bool = False

    def draws(self, cells: pl.DataFrame, labels: Array, earlier: Ints) -> Floats:
        times = to_numbers(cells.to_series(), self.family)
        return self.share_later[np.searchsorted(self.moments, times)]
