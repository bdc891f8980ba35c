"""Counting only the smaller of two siblings: the other's counts are their parent's less its."""

from typing import NamedTuple

import numpy as np

from pilah.arrays import Ints, Mask
from pilah.kernels import lean_kernel
from pilah.models.trees.criteria import weight_of
from pilah.models.trees.lists import Segments
from pilah.models.trees.matrices import Matrices


class Siblings(NamedTuple):
    """Where the counts of each open node come from."""

    source: Ints
    """The place among the counted nodes of the node itself, or else of its sibling."""
    parent: Ints
    """Its parent in the level above, or -1 if it is counted itself."""

    @classmethod
    def of(cls, first_child: Ints, fanout: Ints, sizes: Ints, opened: Mask) -> "Siblings":
        """`sizes` and `opened` are by child, and the others by parent."""
        parents = np.flatnonzero(fanout == 2)
        parents = parents[opened[first_child[parents]] & opened[first_child[parents] + 1]]
        left = first_child[parents]
        right_is_larger = sizes[left + 1] > sizes[left]
        larger, smaller = left + right_is_larger, left + ~right_is_larger
        parent = np.full(len(opened), -1)
        parent[larger] = parents
        source = np.cumsum(opened & (parent < 0)) - 1
        source[larger] = source[smaller]
        return cls(source[opened], parent[opened])

    def counted(self, rows: Segments) -> Segments:
        """The segments of the nodes that have to be counted."""
        starts, ends = rows.starts[:-1][self.parent < 0], rows.starts[1:][self.parent < 0]
        stretches = [rows.entries[start:end] for start, end in zip(starts, ends, strict=True)]
        return Segments(np.concatenate(stretches), np.append(0, np.cumsum(ends - starts)))

    def completed(self, counted: Matrices, above: Matrices) -> Matrices:
        """Every open node's matrix, from those that were counted and those of the level above."""
        room = len(counted.codes) + len(above.codes)
        starts, codes = np.zeros(len(self.source) + 1, np.int64), np.empty(room, np.int64)
        counts = np.empty((room, above.counts.shape[1]), np.int64)
        _complete(self, counted, above, Matrices(0, starts, codes, counts))
        return Matrices(0, starts, codes[: starts[-1]], counts[: starts[-1]])


@lean_kernel
def _complete(siblings: Siblings, counted: Matrices, above: Matrices, out: Matrices) -> None:
    """A sibling's codes are among its parent's, and both ascend, so one walk pairs them."""
    size, classes = 0, out.counts.shape[1]
    for node in range(len(siblings.source)):
        source, parent = siblings.source[node], siblings.parent[node]
        own, own_end = counted.starts[source], counted.starts[source + 1]
        if parent < 0:
            for value in range(own, own_end):
                out.codes[size] = counted.codes[value]
                for label in range(classes):
                    out.counts[size, label] = counted.counts[value, label]
                size += 1
        else:
            for value in range(above.starts[parent], above.starts[parent + 1]):
                shared = own < own_end and counted.codes[own] == above.codes[value]
                out.codes[size] = above.codes[value]
                for label in range(classes):
                    taken = counted.counts[own, label] if shared else 0
                    out.counts[size, label] = above.counts[value, label] - taken
                own += shared
                size += weight_of(out.counts[size]) > 0  # A value with no rows is written over.
        out.starts[node + 1] = size
