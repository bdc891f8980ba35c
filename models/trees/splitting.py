"""Turning the winning findings into the tests of a level's nodes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pilah.arrays import Array, Floats, Ints
from pilah.models.trees.attributes import Attribute
from pilah.models.trees.criteria import HIGH, LOW, MISSING_LEFT, TRIED
from pilah.models.trees.draft import Draft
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
    """Fill in these nodes' thresholds. A cut below every value parts off the missing rows."""
    parts_missing = found[:, LOW] == -np.inf
    default = np.where(found[:, MISSING_LEFT] < 0, UNDECIDED, 1 - found[:, MISSING_LEFT])
    splits.fanout[nodes], splits.default[nodes] = 2, np.where(parts_missing, 1, default)
    lows = np.where(parts_missing, np.inf, found[:, LOW])
    return nodes, lows, found[:, HIGH], np.zeros_like(nodes)


def _list(
    splits: Draft, nodes: Ints, attribute: Attribute, finding: Finding, quinlan: bool
) -> Keys:
    """Fill in these nodes' tests on a coded attribute, which list each code's branch."""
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
