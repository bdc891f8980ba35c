"""Sets of training rows as bits, 64 rows to a word, and the weight of each class in them."""

import numpy as np
from numpy.typing import NDArray

from pilah.arrays import Floats, Ints, Mask
from pilah.columns import Batch
from pilah.kernels import kernel
from pilah.models.conditions import Condition, Conjunction

Bits = NDArray[np.uint64]

# Multiplying a single bit by this de Bruijn sequence leaves its place in the top six bits.
_DE_BRUIJN = np.uint64(0x03F79D71B4CB0A89)
_PLACES = np.argsort((_DE_BRUIJN << np.arange(64, dtype=np.uint64)) >> np.uint64(58))


class Covers:
    """The rows of one batch that conditions hold for."""

    def __init__(self, batch: Batch, classes: int) -> None:
        self._batch, self._known = batch, dict[Condition, Bits]()
        self._labels = batch.labels.astype(np.int64)
        self._weights = batch.row_weights()
        self.everything = _pack(np.ones(batch.height, bool))
        self.classes = [_pack(batch.labels == label) for label in range(classes)]

    def of(self, conditions: Conjunction) -> Bits:
        cover = self.everything
        for condition in conditions:
            if condition not in self._known:
                cells = self._batch.columns[condition.column]
                self._known[condition] = _pack(condition.holds(cells))
            cover = cover & self._known[condition]
        return cover

    def lacking_one(self, conditions: Conjunction) -> Bits:
        """For each condition, the rows that only it keeps out. Shape (conditions, words)."""
        each = np.array([self.of((condition,)) for condition in conditions])
        failed = np.bitwise_or.accumulate(~each)
        twice = np.bitwise_or.reduce(failed[:-1] & ~each[1:])
        return np.asarray(~each & ~twice & self.everything)

    def counts(self, sets: Bits, among: Bits) -> Floats:
        """The weight of each class in each set's rows that are `among` these: (sets, classes)."""
        counts = np.zeros((len(sets), len(self.classes)))
        _tally(sets, among, self._labels, self._weights, counts)
        return counts

    def count(self, rows: Bits) -> Floats:
        return np.asarray(self.counts(rows[None], rows)[0])


def _pack(mask: Mask) -> Bits:
    return np.packbits(np.pad(mask, (0, -len(mask) % 64)), bitorder="little").view("<u8")


@kernel
def _tally(sets: Bits, among: Bits, labels: Ints, weights: Floats, counts: Floats) -> None:
    for index in range(len(sets)):
        for word in range(len(among)):
            left = sets[index, word] & among[word]
            while left:
                rest = left & (left - np.uint64(1))
                row = 64 * word + _PLACES[((left ^ rest) * _DE_BRUIJN) >> np.uint64(58)]
                counts[index, labels[row]] += weights[row]
                left = rest
