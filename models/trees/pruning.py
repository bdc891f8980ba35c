"""Cutting a grown tree back: the subtree of least cost, by reduced error or description length."""

from functools import partial, reduce
from math import lgamma, log, log2, pi

import numpy as np

from pilah.arrays import Floats, Mask
from pilah.columns import Batch
from pilah.models.trees import criteria
from pilah.models.trees.draft import Draft
from pilah.models.trees.growth import grow
from pilah.models.trees.search import Rules
from pilah.models.trees.tree import Tree
from pilah.rows import Rows

_ROUNDING = 1e-9
_REDUCED_ERROR_SHARE = 1 / 3


def cheapest(draft: Draft, as_leaf: Floats, to_split: Floats | float = 0.0) -> Mask:
    """The nodes that the subtree of least cost splits; a tie goes to the leaf.

    Costs are by node, or by node and trial to solve several problems in one pass.
    """
    cost, split = as_leaf.copy(), np.zeros(as_leaf.shape, np.bool_)
    extra = np.broadcast_to(to_split, cost.shape)
    for level in reversed(draft.levels[:-1]):
        inner = level.start + np.flatnonzero(draft.fanout[level])
        below = draft.over_children(cost, level) + extra[inner]
        split[inner] = below < cost[inner] - _ROUNDING * np.abs(cost[inner])
        cost[inner] = np.where(split[inner], below, cost[inner])
    return split


def errors(counts: np.ndarray) -> Floats:
    return np.asarray(counts.sum(axis=1) - counts.max(axis=1), np.float64)


def reduced_error(rows: Rows, rules: Rules) -> Draft:
    """Quinlan's (1987): grow on two thirds, and keep the splits that help on the other third."""
    growing, validation = rows.holdout(_REDUCED_ERROR_SHARE)
    if not growing.height:
        return grow(rows, rules)
    draft = grow(growing, rules)
    tree = draft.to_tree(rows.spec, rules)
    held_out = node_counts(draft, tree, validation)
    right = held_out[np.arange(len(draft)), tree.shares.argmax(axis=1)]
    return draft.arranged(split=cheapest(draft, held_out.sum(axis=1) - right))


def description_length(rows: Rows, rules: Rules) -> Draft:
    """The subtree that describes itself and its labels in the fewest bits.

    A leaf's labels cost their stochastic complexity (Mehta, Rissanen and Agrawal, 1995), and a
    split costs naming its column and its test. Each node takes one bit to say which it is.
    """
    draft, layout = grow(rows, rules), rules.layout
    sizes, classes = draft.sizes / layout.row, layout.classes
    labels = criteria.masses(criteria.ENTROPY, draft.counts) / layout.row
    parameters = (classes - 1) / 2 * np.log2(np.maximum(sizes / (2 * pi), 1e-300))
    parameters += (classes / 2 * log(pi) - lgamma(classes / 2)) / log(2)
    as_leaf = np.where(sizes > 0, 1 + labels + np.maximum(parameters, log2(classes)), 0)
    to_split = 1 + log2(len(layout.attributes)) + draft.bits
    return draft.arranged(split=cheapest(draft, as_leaf, to_split))


def node_counts(draft: Draft, tree: Tree, rows: Rows) -> Floats:
    """The weight of these rows at every node, by class."""
    counts: Floats = reduce(np.add, rows.map(partial(_leaf_counts, tree), tree.used))
    for level in reversed(draft.levels[:-1]):
        counts[level][draft.fanout[level] > 0] = draft.over_children(counts, level)
    return counts


def _leaf_counts(tree: Tree, batch: Batch) -> Floats:
    cells = tree.leaves(batch) * tree.counts.shape[1] + batch.labels
    counts = np.bincount(cells, batch.weights, tree.counts.size)
    return counts.reshape(tree.counts.shape).astype(np.float64)
