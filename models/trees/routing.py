"""Sending rows down a tree."""

from typing import NamedTuple

import numpy as np

from pilah.arrays import Array, Floats, Ints
from pilah.kernels import kernel, step

_BLOCK = 64


class Tests(NamedTuple):
    """The test at each node, laid out for kernels. `Tree` documents the arrays."""

    slot: Ints
    """The row of the cell matrix that the node reads, or -1 at a leaf."""
    coded: Array
    first_child: Ints
    default: Ints
    key_start: Ints
    keys: Floats
    branches: Ints


@step
def branch_of(tests: Tests, node: int, cell: float) -> int:
    """The branch that a cell takes at an inner node."""
    start, end = tests.key_start[node], tests.key_start[node + 1]
    # A binary search written so that the processor has no outcome to guess.
    place, span = start, end - start
    while span > 1:
        half = span >> 1
        place += half * (tests.keys[place + half - 1] < cell)
        span -= half
    if span == 0:
        return int(tests.default[node] if cell != cell or tests.coded[node] else 0)
    if tests.coded[node]:
        listed, otherwise = tests.branches[place], tests.default[node]
        return int(otherwise + (listed - otherwise) * (tests.keys[place] == cell))
    return int(tests.default[node] if cell != cell else place - start + (tests.keys[place] < cell))


@kernel
def descend(tests: Tests, cells: Floats, nodes: Ints) -> None:
    """Move each row from its entry in `nodes` down to a leaf. `cells` is (slots, rows)."""
    moving = np.empty(_BLOCK, np.int64)
    # Rows advance a level at a time in blocks, so that their waits for memory overlap.
    for start in range(0, len(nodes), _BLOCK):
        count = 0
        for row in range(start, min(start + _BLOCK, len(nodes))):
            moving[count] = row
            count += tests.slot[nodes[row]] >= 0
        while count:
            still = 0
            for index in range(count):
                row = moving[index]
                node = nodes[row]
                node = tests.first_child[node] + branch_of(
                    tests, node, cells[tests.slot[node], row]
                )
                nodes[row] = node
                moving[still] = row
                still += tests.slot[node] >= 0
            count = still
