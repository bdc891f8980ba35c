"""Sending a level's rows through its new tests while a tree grows, and counting the children."""

from collections.abc import Mapping

import numpy as np

from pilah.arrays import Array, Floats, Ints
from pilah.kernels import frozen, kernel
from pilah.models.trees.attributes import Layout
from pilah.models.trees.draft import Draft, spans
from pilah.models.trees.lists import MISSING_RANK, RANK_SHIFT, Segments, label_of, row_of, weight_at


def send_rows(
    splits: Draft,
    layout: Layout,
    segments: Segments,
    columns: Mapping[str, Array | Segments],
    weights: Ints,
    branch: Array,
    nodes: Ints,
) -> Ints:
    """Set `branch` for the rows of these nodes, and count the children.

    A sorted column is given as its values or, if its cuts are row numbers, as its attribute list.
    The result has a row per child: its weight in each class, and then its number of rows.
    """
    counts = np.zeros((splits.fanout.sum(), layout.classes + 1), np.int64)
    for index in np.unique(splits.column[nodes]):
        attribute, mine = layout.attributes[index], nodes[splits.column[nodes] == index]
        cells, cuts = columns[attribute.key], splits.keys[splits.key_start[mine]]
        if isinstance(cells, Segments):
            _walk(cells, mine, cuts, splits.default[mine], branch)
        elif attribute.shape == "sorted":
            _compare(segments, mine, frozen(cells), cuts, splits.default[mine], branch)
        else:
            keyed = spans(splits.key_start[mine], splits.key_count[mine])
            listed = splits.key_count[mine], splits.keys[keyed], splits.branches[keyed]
            table = np.empty(attribute.width, branch.dtype)
            _look_up(segments, mine, frozen(cells), *listed, table, branch)
    _count(segments, nodes, splits.first_child, frozen(branch), weights, counts)
    if not len(weights):
        counts[:, -1] = np.einsum("ij->i", counts)
    return counts


@kernel
def _walk(listed: Segments, nodes: Ints, last_left: Floats, defaults: Ints, branch: Array) -> None:
    """In a sorted list, the rows after number `last_left` go right. `branch` is by row."""
    for index, node in enumerate(nodes):
        last, missing_right, passed = last_left[index], defaults[index] == 1, False
        for entry in listed.entries[listed.starts[node] : listed.starts[node + 1]]:
            missing = entry >> RANK_SHIFT == MISSING_RANK
            branch[np.uint64(row_of(entry))] = missing_right if missing else passed
            passed |= row_of(entry) == last


@kernel
def _compare(
    segments: Segments, nodes: Ints, values: Floats, cuts: Floats, defaults: Ints, branch: Array
) -> None:
    """`values` and `branch` are by row; `cuts` and `defaults` go with `nodes`."""
    for index, node in enumerate(nodes):
        cut, missing_right = cuts[index], defaults[index] == 1
        for entry in segments.entries[segments.starts[node] : segments.starts[node + 1]]:
            row = np.uint64(row_of(entry))
            branch[row] = (values[row] > cut) | (missing_right & (values[row] != values[row]))


@kernel
def _look_up(
    segments: Segments, nodes: Ints, codes: Array, key_count: Ints, keys: Floats, branches: Ints,
    table: Array, branch: Array,
) -> None:  # fmt: skip
    """`keys` and `branches` come node after node. `table` is room for a branch for each code."""
    start = 0
    for index, node in enumerate(nodes):
        for place in range(start, start + key_count[index]):
            table[int(keys[place])] = branches[place]
        start += key_count[index]
        for entry in segments.entries[segments.starts[node] : segments.starts[node + 1]]:
            branch[np.uint64(row_of(entry))] = table[codes[np.uint64(entry >> RANK_SHIFT)]]


@kernel
def _count(
    segments: Segments, nodes: Ints, first_child: Ints, branch: Array, weights: Ints, counts: Ints
) -> None:
    """`counts` is (children, classes + 1). Without weights, its last column is left at 0."""
    last = counts.shape[1] - 1
    for node in nodes:
        children = counts[first_child[node] :]
        for entry in segments.entries[segments.starts[node] : segments.starts[node + 1]]:
            child = np.uint64(branch[np.uint64(row_of(entry))])
            children[child, np.uint64(label_of(entry))] += weight_at(weights, entry)
            if len(weights):
                children[child, last] += 1
