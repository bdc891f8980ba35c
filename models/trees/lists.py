"""Lists of rows grouped by node, and the sorted attribute lists of SLIQ and SPRINT.

An entry packs a row into one word: the rank of its value, its class and its number. A scan then
reads nothing but consecutive words, and sorting them sorts the rows.
"""

from typing import NamedTuple

import numpy as np

from pilah.arrays import Array, Floats, Ints
from pilah.kernels import kernel, step

ROW_BITS, LABEL_BITS = 26, 11
RANK_SHIFT = ROW_BITS + LABEL_BITS
MOST_ROWS = (1 << ROW_BITS) - 1
MISSING_RANK = 0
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


def frozen(array: Array) -> Array:
    """A read-only view. Kernels compile anew for writable arrays, so inputs are all made alike."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def row_list(labels: Array) -> Ints:
    """Entries for rows in their own order."""
    return labels.astype(np.int64) << ROW_BITS | np.arange(len(labels))


def whole(entries: Ints) -> Segments:
    return Segments(entries, np.array([0, len(entries)]))


def attribute_list(values: Floats, rows: Ints) -> Ints:
    """The entries of a `row_list` by ascending value, with the missing ones first."""
    values = frozen(values)
    # Sorting words that hold a value's leading bits and its row is several times quicker than
    # an argsort. It leaves out of order only values that agree in all those bits.
    entries = _leading_bits(values)
    entries.sort()
    ordered = np.empty(len(values))
    unsettled = np.flatnonzero(_gather(entries, values, ordered))
    settled = unsettled[np.argsort(ordered[unsettled])]
    entries[unsettled], ordered[unsettled] = entries[settled], ordered[settled]
    _rank(entries, ordered, rows)
    return entries


@kernel
def _leading_bits(values: Floats) -> Ints:
    words = np.empty(len(values), np.int64)
    bits = values.view(np.int64)
    for row in range(len(values)):
        magnitude = bits[row] & 0x7FFFFFFFFFFFFFFF
        key = -magnitude if bits[row] < 0 else magnitude
        words[row] = (-(1 << 63) if values[row] != values[row] else key) & ~MOST_ROWS | row
    return words


@kernel
def _gather(words: Ints, values: Floats, ordered: Floats) -> Array:
    """Fill in the values, and mark each run of equal leading bits that is out of order."""
    unsettled = np.zeros(len(words), np.bool_)
    for place in range(len(words)):
        ordered[place] = values[row_of(words[place])]
    for place in range(1, len(words)):
        if ordered[place] < ordered[place - 1] and not unsettled[place]:
            leading, member = words[place] >> ROW_BITS, place
            while member > 0 and words[member - 1] >> ROW_BITS == leading:
                member -= 1
            while member < len(words) and words[member] >> ROW_BITS == leading:
                unsettled[member] = True
                member += 1
    return unsettled


@kernel
def _rank(words: Ints, ordered: Floats, rows: Ints) -> None:
    rank, previous = MISSING_RANK, -np.inf
    for place in range(len(words)):
        if ordered[place] == ordered[place]:
            rank += ordered[place] != previous
            previous = ordered[place]
        words[place] = rank << RANK_SHIFT | rows[row_of(words[place])]


@kernel
def deal(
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
def child_sizes(segments: Segments, branch: Array, first_child: Ints, children: int) -> Ints:
    entries, starts = segments
    sizes = np.zeros(children, np.int64)
    for node in range(len(first_child)):
        if first_child[node] >= 0:
            for entry in entries[starts[node] : starts[node + 1]]:
                sizes[first_child[node] + branch[row_of(entry)]] += 1
    return sizes


class Move(NamedTuple):
    """How one level's segments become the next one's."""

    first_child: Ints
    places: Ints
    moving: Ints
    starts: Ints

    @classmethod
    def plan(cls, first_child: Ints, sizes: Ints, chosen: Array) -> "Move":
        """Keep the `chosen` children, given the number of entries in every child."""
        moving = chosen.astype(np.int64)
        ends = np.cumsum(sizes * moving)
        starts = np.concatenate([[0], ends[chosen]])
        return cls(first_child, np.where(chosen, ends - sizes, starts[-1]), moving, starts)

    def apply(self, segments: Segments, branch: Array, out: Ints | None = None) -> Segments:
        """The moved segments, in `out` if it is given. It needs one spare place at the end."""
        out = np.empty(self.starts[-1] + 1, np.int64) if out is None else out
        deal(segments, frozen(branch), self.first_child, self.places.copy(), self.moving, out)
        return Segments(out, self.starts)


def regroup(segments: Segments, branch: Array, first_child: Ints, chosen: Array) -> Segments:
    """The segments of the chosen children, where their sizes are not yet known."""
    sizes = child_sizes(segments, frozen(branch), first_child, len(chosen))
    return Move.plan(first_child, sizes, chosen).apply(segments, branch)
