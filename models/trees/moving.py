"""Moving a list's entries from their nodes to the children, keeping their order."""

import numpy as np

from pilah.arrays import Array, Ints, Mask
from pilah.kernels import frozen, kernel
from pilah.models.trees.lists import Segments, row_of


class Move:
    """How one level's segments become the next one's."""

    def __init__(self, branch: Array, first_child: Ints, sizes: Ints, chosen: Mask) -> None:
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


def regroup(segments: Segments, branch: Array, first_child: Ints, chosen: Mask) -> Segments:
    """The segments of the chosen children, where their sizes are not yet known."""
    sizes = _child_sizes(segments, frozen(branch), first_child, len(chosen))
    return Move(branch, first_child, sizes, chosen).apply(segments)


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
def _child_sizes(segments: Segments, branch: Array, first_child: Ints, children: int) -> Ints:
    entries, starts = segments
    sizes = np.zeros(children, np.int64)
    for node in range(len(first_child)):
        if first_child[node] >= 0:
            for entry in entries[starts[node] : starts[node + 1]]:
                sizes[first_child[node] + branch[row_of(entry)]] += 1
    return sizes
