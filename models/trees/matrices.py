"""Count matrices: for each node, the weight of every class at every value of a coded column.

Large nodes are counted by polars group-bys, whose results add up across chunks and workers.
Small nodes are tallied in a kernel, where a query's overhead would dominate.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from pilah.arrays import Array, Ints
from pilah.kernels import frozen, kernel, lean_kernel, step
from pilah.models.counting import Counts
from pilah.models.trees.criteria import weight_of
from pilah.models.trees.lists import (
    RANK_SHIFT,
    Segments,
    label_of,
    row_list,
    row_of,
    weight_at,
)

_COUNTS_PER_BATCH = 1 << 16


class Matrices(NamedTuple):
    """The values that occur in some consecutive nodes. Missing, the highest code, comes last."""

    first_node: int
    starts: Ints
    """Where each of those nodes starts in `codes` and `counts`, and then the end."""
    codes: Ints
    counts: Ints
    """(values, classes)"""


@step
def span(matrices: Matrices, index: int) -> tuple[int, int, int]:
    """The number of the batch's `index`th node, and the start and end of its values."""
    return matrices.first_node + index, matrices.starts[index], matrices.starts[index + 1]


class Cells(NamedTuple):
    """What is tallied: rows grouped by node, or the groups that a query has already made."""

    segments: Segments
    codes: Array
    weights: Ints


@kernel
def row_groups(segments: Segments, classes: int, height: int) -> Array:
    """Each row's group: node × classes + class. Rows in no segment get one node past the last."""
    nodes = len(segments.starts) - 1
    groups = np.full(height, nodes * classes, np.uint32)
    for node in range(nodes):
        for entry in segments.entries[segments.starts[node] : segments.starts[node + 1]]:
            groups[row_of(entry)] = node * classes + label_of(entry)
    return groups


def counted_cells(counts: Counts, nodes: int, classes: int, width: int) -> Cells:
    """Cells from what group-bys found over `row_groups`."""
    order = np.argsort(counts.keys)
    node, label, codes = np.unravel_index(counts.keys[order], (nodes, classes, width))
    segments = Segments(row_list(label), np.searchsorted(node, np.arange(nodes + 1)))
    return Cells(segments, codes.astype(np.min_scalar_type(width - 1)), counts.weights[order])


def count_matrices(
    cells: Cells, classes: int, width: int, *, whole: bool = False
) -> Iterator[Matrices]:
    """The matrices of every node: `whole`, or in cache-sized batches that overwrite each other."""
    nodes = len(cells.segments.starts) - 1
    most = nodes * width if whole else _COUNTS_PER_BATCH // classes
    capacity = width + min(most, int(cells.segments.starts[-1]))
    starts, codes = np.zeros(nodes + 1, np.int64), np.empty(capacity, np.int64)
    counts, dense = np.empty((capacity, classes), np.int64), np.zeros((width, classes), np.int64)
    first, seen = 0, np.zeros(width // 64 + 1, np.int64)
    while first < nodes:
        batch = Matrices(first, starts, codes, counts)
        done = _tally(cells.segments, frozen(cells.codes), cells.weights, dense, seen, batch)
        yield Matrices(first, starts[: done + 1], codes[: starts[done]], counts[: starts[done]])
        first += done


@lean_kernel
def _tally(
    segments: Segments, codes: Array, weights: Ints, dense: Ints, seen: Ints, out: Matrices
) -> int:
    """Fill `out` with the nodes that fit, and say how many.

    `dense` is (width, classes) and `seen` has a bit for each code. Both start and end as zeros.
    """
    node, size = out.first_node, 0
    while node + 1 < len(segments.starts) and size + len(dense) <= len(out.codes):
        entries = segments.entries[segments.starts[node] : segments.starts[node + 1]]
        # Noting the codes as they come pays only where most of the table stays empty.
        if len(entries) < dense.size:
            for place in range(len(entries)):
                code = _count(entries[place], codes, weight_at(weights, entries[place]), dense)
                seen[np.uint64(code >> 6)] |= 1 << (code & 63)
        else:
            if len(weights):
                for place in range(len(entries)):
                    _count(entries[place], codes, weight_at(weights, entries[place]), dense)
            else:
                for place in range(len(entries)):
                    _count(entries[place], codes, 1, dense)
            for code in range(len(dense)):
                seen[code >> 6] |= (weight_of(dense[code]) > 0) << (code & 63)
        for word in range(len(seen)):
            while seen[word]:
                code = 64 * word + trailing_zeros(seen[word])  # type: ignore[call-arg]
                seen[word] &= seen[word] - 1
                out.codes[size], found, counts = code, dense[code], out.counts[size]
                for label in range(len(found)):
                    counts[label], found[label] = found[label], 0
                size += 1
        node += 1
        out.starts[node - out.first_node] = size
    return node - out.first_node


@step
def _count(entry: int, codes: Array, weight: int, dense: Ints) -> int:
    code: int = codes[np.uint64(entry >> RANK_SHIFT)]
    dense[code, np.uint64(label_of(entry))] += weight
    return code
