"""Sets of training rows as bits, 64 rows to a word, and the weight of each class in them."""

from functools import reduce
from operator import and_
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from pilah.arrays import Floats, Ints, Mask
from pilah.columns import Batch
from pilah.kernels import kernel, lean_kernel, step
from pilah.models.conditions import Condition, Conjunction

Bits = NDArray[np.uint64]

_COVERS_KEPT = 2_500


class _Rows(NamedTuple):
    """Rows sorted by class and weight, so that most words hold rows that count alike."""

    labels: Ints
    weights: Floats
    bounds: Ints
    """Where each stretch of words starts, and then the end."""
    alike: Mask
    """Whether all the rows of each stretch have one class and one weight."""


class Covers:
    """The rows of one batch that conditions hold for."""

    def __init__(self, batch: Batch, classes: int) -> None:
        self._batch = batch.take(np.lexsort((batch.row_weights(), batch.labels)))
        self._rows = _stretches(self._batch.labels.astype(np.int64), self._batch.row_weights())
        self._known, self._recent = dict[Condition, Bits](), dict[Conjunction, Bits]()
        self.everything = _pack(np.ones(batch.height, bool))
        self.classes = [_pack(self._batch.labels == label) for label in range(classes)]

    def of(self, conditions: Conjunction) -> Bits:
        if (cover := self._recent.get(conditions)) is None:
            if len(self._recent) == _COVERS_KEPT:
                self._recent.clear()
            cover = reduce(and_, map(self._holding, conditions), self.everything)
            self._recent[conditions] = cover
        return cover

    def lacking_one(self, conditions: Conjunction) -> Bits:
        """For each condition, the rows that only it keeps out. Shape (conditions, words)."""
        sets = np.array([self._holding(condition) for condition in conditions])
        _keep_lone_failures(sets, self.everything.copy(), self.everything.copy())
        return sets

    def counts(self, sets: Bits, among: Bits) -> Floats:
        """The weight of each class in each set's rows that are `among` these: (sets, classes)."""
        counts = np.zeros((len(sets), len(self.classes)))
        _tally(sets, among, self._rows, counts)
        return counts

    def count(self, rows: Bits) -> Floats:
        return np.asarray(self.counts(rows[None], rows)[0])

    def _holding(self, condition: Condition) -> Bits:
        if (known := self._known.get(condition)) is None:
            cells = self._batch.columns[condition.column]
            known = self._known[condition] = _pack(condition.holds(cells))
        return known


def _pack(mask: Mask) -> Bits:
    words = np.zeros(-(-len(mask) // 64), "<u8")
    words.view(np.uint8)[: -(-len(mask) // 8)] = np.packbits(mask, bitorder="little")
    return words


def _stretches(labels: Ints, weights: Floats) -> _Rows:
    changes = (np.diff(labels, prepend=0) != 0) | (np.diff(weights, prepend=0) != 0)
    run = np.cumsum(changes)  # By row. Everything after it is by word.
    first = np.arange(0, len(labels), 64)
    last = np.minimum(first + 63, len(labels) - 1)
    alike = run[first] == run[last]
    stretch = np.where(alike, run[first], -1)
    starts = np.flatnonzero(np.diff(stretch, prepend=-2))
    return _Rows(labels, weights, np.append(starts, len(first)), alike[starts])


@lean_kernel
def _keep_lone_failures(sets: Bits, in_all: Bits, in_all_but_one: Bits) -> None:
    """Turn each set into the rows that are in every set but it. The others start full."""
    for index in range(len(sets)):
        for word in range(len(in_all)):
            in_all_but_one[word] &= in_all[word] | sets[index, word]
            in_all[word] &= sets[index, word]
    for index in range(len(sets)):
        for word in range(len(in_all)):
            sets[index, word] = in_all_but_one[word] & ~sets[index, word]


@kernel
def _tally(sets: Bits, among: Bits, rows: _Rows, counts: Floats) -> None:
    """`sets` is (sets, words), `among` is (words,) and `counts` is (sets, classes)."""
    for index in range(len(sets)):
        for stretch in range(len(rows.alike)):
            start, end = rows.bounds[stretch], rows.bounds[stretch + 1]
            own, wanted = sets[index, start:end], among[start:end]
            if rows.alike[stretch]:
                size = np.int64(0)
                for word in range(len(own)):
                    size += _ones(own[word] & wanted[word])
                counts[index, rows.labels[64 * start]] += size * rows.weights[64 * start]
                continue
            for word in range(len(own)):
                left = own[word] & wanted[word]
                while left:
                    row = 64 * (start + word) + np.int64(trailing_zeros(left))  # type: ignore[call-arg]
                    counts[index, rows.labels[row]] += rows.weights[row]
                    left &= left - np.uint64(1)


@step
def _ones(word: np.uint64) -> np.int64:
    """The bits that are set. Compilers know this form, and use the processor's instruction."""
    pairs, nibbles = np.uint64(0x3333333333333333), np.uint64(0x0F0F0F0F0F0F0F0F)
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & nibbles
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))
