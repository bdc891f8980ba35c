"""How well one class's probability ranks its rows, from a table of rows by score.

The table is exact until it has too many distinct scores. It then drops low bits from every
score until it is small. The outcome depends only on the set of scores, never on the batches.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from pilah.arrays import Floats, Ints, Mask, Record

LIFT_SHARE = 0.1
_CURVE_POINTS = 200
_COARSER = 8
_HALF = int(np.float64(0.5).view(np.int64))


class Curve(Record):
    """One class's curves, thinned. Each point takes the rows that score at least its threshold."""

    label: str
    thresholds: tuple[float, ...]
    taken: tuple[float, ...]
    """The share of all rows."""
    recall: tuple[float, ...]
    false_positive_rate: tuple[float, ...]
    precision: tuple[float, ...]


def count_scores(scores: Floats, positive: Mask) -> pl.DataFrame:
    """The rows with each `word`: a key that sorts as the score does, then a bit for positives."""
    # Doubles are as fine near 1 as near 0 once the upper half is mirrored, which is exact.
    bits = np.abs(np.minimum(scores, 1 - np.minimum(scores, 1))).view(np.int64)
    keys = np.where(scores < 0.5, bits, 2 * _HALF - bits).view(np.uint64)
    words = pl.DataFrame({"word": keys << np.uint64(1) | positive})
    return words.group_by("word").agg(rows=pl.len().cast(pl.Int64))


@dataclass
class ScoreTable:
    """Adds up the tables of `count_scores` in bounded memory."""

    capacity: int
    """The most entries that are kept exactly."""
    dropped_bits: int = 0
    tables: list[pl.DataFrame] = field(default_factory=list)

    def add(self, table: pl.DataFrame) -> None:
        self.tables.append(_drop(table, self.dropped_bits) if self.dropped_bits else table)
        if sum(map(len, self.tables[1:])) > self._room:
            self._merge()

    def absorb(self, other: "ScoreTable") -> None:
        if other.dropped_bits > self.dropped_bits:
            self.dropped_bits = other.dropped_bits
            self.tables = [_drop(table, self.dropped_bits) for table in self.tables]
        for table in other.tables:
            self.add(table)

    @property
    def _room(self) -> int:
        return self.capacity // _COARSER if self.dropped_bits else self.capacity

    def _merge(self) -> None:
        table = _summed(pl.concat(self.tables)) if len(self.tables) > 1 else self.tables[0]
        if len(table) > self._room:
            words, room = np.sort(table["word"].to_numpy()), self.capacity // _COARSER
            self.dropped_bits = _bits_to_drop(words, room)
            table = _drop(table, self.dropped_bits)
        self.tables = [table]

    def ranking(self) -> "Ranking":
        self._merge()
        table = self.tables[0].sort("word", descending=True)
        words, rows = table["word"].to_numpy(), table["rows"].to_numpy()
        keys, positive = (words >> np.uint64(1)).view(np.int64), words & np.uint64(1) > 0
        last = np.append(keys[1:] != keys[:-1], True)
        found, taken = (rows * positive).cumsum()[last], rows.cumsum()[last]
        return Ranking(keys[last], found.astype(np.float64), taken.astype(np.float64))


@dataclass(frozen=True)
class Ranking:
    """Running totals down the distinct scores, from the highest."""

    keys: Ints
    found: Floats
    """Positive rows."""
    taken: Floats
    """All rows."""

    @cached_property
    def _gains(self) -> Floats:
        return np.diff(self.found, prepend=0)

    @property
    def _defined(self) -> bool:
        return bool(0 < self.found[-1] < self.taken[-1])

    def roc_auc(self) -> float | None:
        """The chance that a positive row outranks a negative one, with ties counting half."""
        if not self._defined:
            return None
        negatives = np.diff(self.taken - self.found, prepend=0)
        pairs = self.found[-1] * (self.taken[-1] - self.found[-1])
        return float((negatives * (self.found - self._gains / 2)).sum() / pairs)

    def average_precision(self) -> float | None:
        if not self.found[-1]:
            return None
        return float((self._gains * self.found / self.taken).sum() / self.found[-1])

    def lift(self) -> float | None:
        """How many times richer in positives the top tenth is. Tied rows share their places."""
        if not self.found[-1]:
            return None
        taken, found = np.append(0, self.taken), np.append(0, self.found)
        return float(np.interp(LIFT_SHARE * taken[-1], taken, found) / found[-1] / LIFT_SHARE)

    def curve(self, label: str) -> Curve | None:
        """The points that are evenly spaced along the ROC curve."""
        if not self._defined:
            return None
        recall, wrong = self.found / self.found[-1], self.taken - self.found
        length = recall + wrong / wrong[-1]
        kept = np.arange(len(length))
        if len(kept) > _CURVE_POINTS:
            kept = np.unique(np.searchsorted(length, np.linspace(0, 2, _CURVE_POINTS)))
        keys, taken = self.keys[kept], self.taken[kept]
        mirrored = 1 - (2 * _HALF - keys).view(np.float64)
        points = {
            "thresholds": np.where(keys < _HALF, keys.view(np.float64), mirrored),
            "taken": taken / self.taken[-1],
            "recall": recall[kept],
            "false_positive_rate": wrong[kept] / wrong[-1],
            "precision": self.found[kept] / taken,
        }
        return Curve(label=label, **{k: tuple(v.round(6).tolist()) for k, v in points.items()})


def _mask(bits: int) -> int:
    """Clears a word's lowest key bits, and keeps its positive bit."""
    return (2**64 - 2 ** (bits + 1)) | 1


def _drop(table: pl.DataFrame, bits: int) -> pl.DataFrame:
    return _summed(table.with_columns(pl.col("word") & pl.lit(_mask(bits), pl.UInt64)))


def _summed(table: pl.DataFrame) -> pl.DataFrame:
    return table.group_by("word").agg(pl.col("rows").sum())


def _bits_to_drop(words: np.ndarray, room: int) -> int:
    """The fewest key bits whose loss leaves at most `room` of these sorted words."""
    sides = [words[words & np.uint64(1) == side] >> np.uint64(1) for side in (0, 1)]
    # Two neighbours stay apart for as long as their highest differing bit is kept.
    differences = np.sort(np.concatenate([keys[1:] ^ keys[:-1] for keys in sides]))
    gaps_allowed = room - sum(len(keys) > 0 for keys in sides)
    return int(differences[-gaps_allowed - 1]).bit_length()
