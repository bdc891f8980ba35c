"""Turning the winning findings into tests, and sending a level's rows through them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pilah.arrays import Array, Floats, Ints
from pilah.kernels import frozen, kernel
from pilah.models.trees.attributes import Attribute, Layout
from pilah.models.trees.criteria import HIGH, LOW, MISSING_LEFT, TRIED
from pilah.models.trees.draft import Draft, spans
from pilah.models.trees.lists import MISSING_RANK, RANK_SHIFT, Segments, label_of, row_of, weight_at
from pilah.models.trees.search import Finding, Search

UNDECIDED = -1
"""The default branch of a node that saw no missing cell. Its sizes will decide."""

_MOST_EMPTY_BRANCHES = 256

Keys = tuple[Array, Array, Array, Array]
"""The node, key, high value and branch of each key."""


def make_splits(search: Search, findings: Sequence[Finding], winners: Ints) -> Draft:
    """The level's open nodes with their tests. Children are numbered from 0."""
    splits = replace(Draft.leaves(search.totals), column=winners)
    parts: list[Keys] = []
    for index in np.unique(winners[winners >= 0]):
        attribute, finding = search.rules.layout.attributes[index], findings[index]
        nodes = np.flatnonzero(winners == index)
        tried = finding.found[nodes, TRIED]
        splits.bits[nodes] = tried if attribute.shape == "subsets" else np.log2(tried)
        if attribute.shape == "sorted":
            parts.append(_cut(splits, nodes, finding.found[nodes]))
        else:
            parts.append(_list(splits, nodes, attribute, finding, search.rules.settings.quinlan))
    if not parts:
        return splits
    owner, keys, highs, branches = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(owner, kind="stable")
    return replace(
        splits,
        first_child=np.where(winners >= 0, np.cumsum(splits.fanout) - splits.fanout, -1),
        key_count=np.bincount(owner, minlength=len(splits)),
        keys=keys[order].astype(np.float64),
        highs=highs[order].astype(np.float64),
        branches=branches[order].astype(np.int64),
    )


def _cut(splits: Draft, nodes: Ints, found: Floats) -> Keys:
    parts_missing = found[:, LOW] == -np.inf
    default = np.where(found[:, MISSING_LEFT] < 0, UNDECIDED, 1 - found[:, MISSING_LEFT])
    splits.fanout[nodes], splits.default[nodes] = 2, np.where(parts_missing, 1, default)
    lows = np.where(parts_missing, np.inf, found[:, LOW])
    return nodes, lows, found[:, HIGH], np.zeros_like(nodes)


def _list(
    splits: Draft, nodes: Ints, attribute: Attribute, finding: Finding, quinlan: bool
) -> Keys:
    won = splits.column[finding.nodes] == attribute.place
    owner, codes, branches = finding.nodes[won], finding.codes[won], finding.branches[won]
    if attribute.shape == "values" and quinlan and attribute.width <= _MOST_EMPTY_BRANCHES:
        owner, codes, branches = _every_value(nodes, owner, codes, branches, attribute.width)
    fanout = np.maximum.reduceat(branches, np.searchsorted(owner, nodes)) + 1
    if attribute.shape == "values":
        splits.fanout[nodes], splits.default[nodes] = fanout + 1, fanout
    else:
        splits.fanout[nodes], splits.default[nodes] = fanout, UNDECIDED
    if attribute.shape not in ("values", "subsets"):
        missing = codes == attribute.missing_code
        splits.default[owner[missing]] = branches[missing]
    return owner, codes, codes, branches


def _every_value(
    nodes: Ints, owner: Array, codes: Array, branches: Array, width: int
) -> tuple[Array, Array, Array]:
    """A branch for every code, as in C4.5, where raising a subtree can fill the empty ones."""
    table = np.tile(np.arange(width), (len(nodes), 1))
    missing = codes == width - 1
    # Each present value has its own branch, in order, so a branch number finds its code.
    joined = np.searchsorted(owner, owner[missing]) + branches[missing]
    table[np.searchsorted(nodes, owner[missing]), -1] = codes[joined]
    return nodes.repeat(width), np.tile(np.arange(width), len(nodes)), table.ravel()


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
    last = counts.shape[1] - 1
    for node in nodes:
        children = counts[first_child[node] :]
        for entry in segments.entries[segments.starts[node] : segments.starts[node + 1]]:
            child = np.uint64(branch[np.uint64(row_of(entry))])
            children[child, np.uint64(label_of(entry))] += weight_at(weights, entry)
            if len(weights):
                children[child, last] += 1
