"""Lists of rows grouped by node, and the sorted attribute lists of SLIQ and SPRINT.

An entry packs a row into one word: the rank of its value, its class and its number. A scan then
reads nothing but consecutive words, and sorting them sorts the rows.
"""

from typing import NamedTuple

import numpy as np

from pilah.arrays import Array, Floats, Ints
from pilah.kernels import frozen, kernel, step

ROW_BITS, LABEL_BITS = 26, 11
RANK_SHIFT = ROW_BITS + LABEL_BITS
MOST_ROWS = (1 << ROW_BITS) - 1
MISSING_RANK = 0
_MISSING_KEY = -(1 << 63)
UNWEIGHTED = np.empty(0, np.int64)


class Segments(NamedTuple):
    """Entries grouped by node: those of node i are `entries[starts[i] : starts[i + 1]]`."""

    entries: Ints
    starts: Ints


@step
def row_of(entry: int) -> int:
    return entry & MOST_ROWS


@step
def label_of(entry: int) -> int:
    return (entry >> ROW_BITS) & ((1 << LABEL_BITS) - 1)


@step
def weight_at(weights: Ints, entry: int) -> int:
    return weights[row_of(entry)] if len(weights) else 1


def row_list(labels: Array) -> Ints:
    """Entries for rows in their own order. Their ranks say where their codes are stored."""
    entries = np.empty(len(labels), np.int64)
    _number(frozen(labels, np.uint16), entries)
    return entries


@kernel
def _number(labels: Array, entries: Ints) -> None:
    for row in range(len(labels)):
        entries[row] = row << RANK_SHIFT | labels[row] << ROW_BITS | row


def whole(entries: Ints) -> Segments:
    return Segments(entries, np.array([0, len(entries)]))


def attribute_list(values: Floats, labels: Array) -> Ints:
    """Entries by ascending value, with the missing ones first."""
    values, words = frozen(values), np.empty(len(values), np.int64)
    # Sorting words that hold a value's leading bits and its row is several times quicker than
    # an argsort. It leaves out of order only values that agree in all those bits.
    _pack(values, words)
    words.sort()
    unsettled = np.flatnonzero(_disordered_runs(words, values))
    tied = words[unsettled]
    words[unsettled] = tied[np.argsort(values[tied & MOST_ROWS])]
    _rank(words, values, frozen(labels))
    return words


@kernel
def _pack(values: Floats, words: Ints) -> None:
    bits = values.view(np.int64)
    for row in range(len(values)):
        magnitude = bits[row] & 0x7FFFFFFFFFFFFFFF
        key = -magnitude if bits[row] < 0 else magnitude
        words[row] = (_MISSING_KEY if values[row] != values[row] else key) & ~MOST_ROWS | row


@kernel
def _disordered_runs(words: Ints, values: Floats) -> Array:
    """Mark each run of words with the same leading bits whose values are out of order."""
    marked, start, disordered = np.zeros(len(words), np.bool_), 0, False
    for place in range(1, len(words) + 1):
        if place < len(words) and words[place] >> ROW_BITS == words[start] >> ROW_BITS:
            disordered |= values[row_of(words[place])] < values[row_of(words[place - 1])]
            continue
        for member in range(start, place if disordered else start):
            marked[member] = True
        start, disordered = place, False
    return marked


@kernel
def _rank(words: Ints, values: Floats, labels: Array) -> None:
    rank, previous = MISSING_RANK, _MISSING_KEY
    for place, word in enumerate(words):
        row = row_of(word)
        rank += word >> ROW_BITS != previous >> ROW_BITS or values[row] > values[row_of(previous)]
        words[place], previous = rank << RANK_SHIFT | labels[row] << ROW_BITS | row, word


@kernel
def _deal(
    segments: Segments, branch: Array, first_child: Ints, places: Ints, moving: Ints, out: Ints
) -> None:
    """Copy each entry to its child's segment of `out`, keeping their order.

    `branch` is by row, `first_child` by node (-1 if it is not split), the rest by child. Entries
    of a child that is not `moving` all land on one spare place, which spares a test per entry.
    """
    entries, starts = segments
    for node in range(len(first_child)):
        first = first_child[node]
        if first >= 0:
            for entry in entries[starts[node] : starts[node + 1]]:
                child = np.uint64(first + branch[np.uint64(row_of(entry))])
                out[np.uint64(places[child])] = entry
                places[child] += moving[child]


@kernel
def _deal_in_two(
    segments: Segments, bits: Array, first_child: Ints, places: Ints, moving: Ints, out: Ints
) -> None:
    """`_deal` where every split is binary. At a bit a row, the branches stay in the cache."""
    entries, starts = segments
    for node in range(len(first_child)):
        first = first_child[node]
        if first >= 0 and moving[first] | moving[first + 1]:
            left, right = places[first], places[first + 1]
            left_step, right_step = moving[first], moving[first + 1]
            for place in range(starts[node], starts[node + 1]):
                entry = entries[np.uint64(place)]
                row = row_of(entry)
                goes_right = -((bits[np.uint64(row >> 3)] >> (row & 7)) & 1)
                out[np.uint64(left + ((right - left) & goes_right))] = entry
                left += left_step & ~goes_right
                right += right_step & goes_right


@kernel
def child_sizes(segments: Segments, branch: Array, first_child: Ints, children: int) -> Ints:
    entries, starts = segments
    sizes = np.zeros(children, np.int64)
    for node in range(len(first_child)):
        if first_child[node] >= 0:
            for entry in entries[starts[node] : starts[node + 1]]:
                sizes[first_child[node] + branch[row_of(entry)]] += 1
    return sizes


class Move:
    """How one level's segments become the next one's."""

    def __init__(self, branch: Array, first_child: Ints, sizes: Ints, chosen: Array) -> None:
        """Keep the `chosen` children, given the number of entries in every child."""
        moving = chosen.astype(np.int64)
        ends = np.cumsum(sizes * moving)
        self.starts = np.concatenate([[0], ends[chosen]])
        self._first_child, self._moving = first_child, moving
        self._places = np.where(chosen, ends - sizes, self.starts[-1])
        self._binary = len(chosen) == 2 * np.count_nonzero(first_child >= 0)
        self._branch = frozen(np.packbits(branch, bitorder="little") if self._binary else branch)

    def apply(self, segments: Segments, out: Ints | None = None) -> Segments:
        """The moved segments, in `out` if that has room for them and one spare place."""
        if out is None or len(out) <= self.starts[-1]:
            out = np.empty(self.starts[-1] + 1, np.int64)
        deal = _deal_in_two if self._binary else _deal
        deal(segments, self._branch, self._first_child, self._places.copy(), self._moving, out)
        return Segments(out, self.starts)


def regroup(segments: Segments, branch: Array, first_child: Ints, chosen: Array) -> Segments:
    """The segments of the chosen children, where their sizes are not yet known."""
    sizes = child_sizes(segments, frozen(branch), first_child, len(chosen))
    return Move(branch, first_child, sizes, chosen).apply(segments)
