"""Sending rows down a tree."""

from typing import NamedTuple

import numpy as np

from pilah.arrays import Array, Floats, Ints
from pilah.kernels import kernel, lean_kernel, step

_BLOCK = 128
_MOST_SHORTCUTS = 4_000_000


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


class Shortcuts(NamedTuple):
    """`branch_of`, worked out beforehand for every answer that a node's test can give."""

    start: Ints
    """Where the node's answers start in `children`, or -1 if it has too many."""
    cut: Floats
    children: Array
    """By code or, on a continuous column, for a cell up to the cut, above it, and missing."""


def shortcuts(tests: Tests, codes: Ints) -> Shortcuts:
    """`codes` has the number of codes of each node's column."""
    single_cut = np.diff(tests.key_start) == 1
    answers = np.where(tests.coded, codes, 3 * single_cut) * (tests.slot >= 0)
    answers[np.cumsum(answers) > _MOST_SHORTCUTS] = 0
    start = np.where(answers > 0, np.cumsum(answers) - answers, -1)
    cut = np.append(tests.keys, 0.0)[tests.key_start[:-1]]
    found = Shortcuts(start, cut, np.empty(answers.sum(), np.int32))
    _fill(tests, answers, found)
    return found


@lean_kernel
def _fill(tests: Tests, answers: Ints, found: Shortcuts) -> None:
    for node in range(len(answers)):
        if not answers[node]:
            continue
        first, children = tests.first_child[node], found.children[found.start[node] :]
        if tests.coded[node]:
            for code in range(answers[node]):
                children[code] = first + tests.default[node]
            for key in range(tests.key_start[node], tests.key_start[node + 1]):
                children[int(tests.keys[key])] = first + tests.branches[key]
        else:
            for answer, cell in enumerate((found.cut[node], np.inf, np.nan)):
                children[answer] = first + branch_of(tests, node, cell)


@kernel
def descend(tests: Tests, known: Shortcuts, cells: Floats, nodes: Ints) -> None:
    """Move each row from its entry in `nodes` down to a leaf. `cells` is (slots, rows)."""
    moving = np.empty(_BLOCK, np.uint64)
    # Rows advance a level at a time in blocks, so that their waits for memory overlap.
    for start in range(0, len(nodes), _BLOCK):
        count = 0
        for first in range(start, min(start + _BLOCK, len(nodes))):
            moving[count] = first
            count += tests.slot[nodes[first]] >= 0
        while count:
            still = np.uint64(0)
            for index in range(count):
                row = moving[index]
                node = np.uint64(nodes[row])
                cell = cells[np.uint64(tests.slot[node]), row]
                if known.start[node] < 0:
                    child = tests.first_child[node] + branch_of(tests, nodes[row], cell)
                else:
                    side = (cell > known.cut[node]) + 2 * (cell != cell)
                    code = int(min(max(0.0, cell), _MOST_SHORTCUTS))  # Defined for any number.
                    answer = side + ((code - side) & -int(tests.coded[node]))
                    child = known.children[np.uint64(known.start[node] + answer)]
                nodes[row], moving[still] = child, row
                still += np.uint64(tests.slot[np.uint64(child)] >= 0)
            count = np.int64(still)  # type: ignore[assignment]
