"""How well one class's probability ranks its rows, from a table of rows by score.

The table is exact until it has too many distinct scores. It then drops low bits from every
score until it is small. The outcome depends only on the set of scores, never on the batches.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pilah.arrays import Array, Floats, Ints, Mask, Record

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


class Run(NamedTuple):
    """Distinct words in ascending order, and the rows that have each.

    A word is a key that sorts as the score does, then one bit that is set for a positive row.
    Scores are mostly distinct, so sorting them is several times faster than a group-by.
    """

    words: Array
    rows: Ints

    @classmethod
    def of(cls, scores: Floats, positive: Mask) -> "Run":
        # Doubles are as fine near 1 as near 0 once the upper half is mirrored, which is exact.
        bits = np.abs(np.minimum(scores, 1 - np.minimum(scores, 1))).view(np.int64)
        keys = (_HALF + (bits - _HALF) * np.where(scores < 0.5, 1, -1)).view(np.uint64)
        return cls(*np.unique(keys << 1 | positive, return_counts=True))

    @classmethod
    def merged(cls, runs: "Sequence[Run]", dropped_bits: int) -> "Run":
        """The sum of the runs, with the lowest bits of every key cleared."""
        if len(runs) == 1 and not dropped_bits:
            return runs[0]
        words, rows = map(np.concatenate, zip(*runs, strict=True))
        words &= (2**64 - 2 ** (dropped_bits + 1)) | 1
        order = np.argsort(words, kind="stable")  # Which merges sorted stretches in one pass.
        words = words[order]
        last = _last_of_each(words)
        return cls(words[last], np.diff(rows[order].cumsum()[last], prepend=0))

    def bits_to_drop(self, room: int) -> int:
        """The fewest key bits whose loss leaves at most `room` words."""
        sides = [self.words[self.words & 1 == side] >> 1 for side in (0, 1)]
        # Two neighbours stay apart for as long as their highest differing bit is kept.
        differences = np.sort(np.concatenate([keys[1:] ^ keys[:-1] for keys in sides]))
        gaps_allowed = room - sum(len(keys) > 0 for keys in sides)
        return int(differences[-gaps_allowed - 1]).bit_length()


@dataclass
class ScoreTable:
    """Adds up runs in bounded memory."""

    capacity: int
    """The most words that are kept exactly."""
    dropped_bits: int = 0
    runs: list[Run] = field(default_factory=list)

    def add(self, run: Run) -> None:
        self.runs.append(run)
        if sum(len(waiting.words) for waiting in self.runs[1:]) > self._room:
            self._merge()

    def absorb(self, other: "ScoreTable") -> None:
        self.dropped_bits = max(self.dropped_bits, other.dropped_bits)
        for run in other.runs:
            self.add(run)

    @property
    def _room(self) -> int:
        return self.capacity // _COARSER if self.dropped_bits else self.capacity

    def _merge(self) -> None:
        run = Run.merged(self.runs, self.dropped_bits)
        if len(run.words) > self._room:
            self.dropped_bits = run.bits_to_drop(self.capacity // _COARSER)
            run = Run.merged([run], self.dropped_bits)
        self.runs = [run]

    def ranking(self) -> "Ranking":
        self._merge()
        words, rows = (array[::-1] for array in self.runs[0])
        keys = (words >> 1).view(np.int64)
        last = _last_of_each(keys)
        found, taken = (rows * (words & 1 > 0)).cumsum()[last], rows.cumsum()[last]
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


def _last_of_each(ordered: Array) -> Ints:
    return np.append(np.flatnonzero(ordered[1:] != ordered[:-1]), len(ordered) - 1)
