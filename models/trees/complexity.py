"""Cost-complexity pruning, on the Brier score, since error counts would flatten a rare class."""

from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np

from pilah.arrays import Floats, Mask
from pilah.models.trees import criteria
from pilah.models.trees.draft import Draft
from pilah.models.trees.growth import grow
from pilah.models.trees.pruning import cheapest, node_counts
from pilah.models.trees.search import Rules
from pilah.notices import progress
from pilah.rows import Rows

_ROUNDING = 1e-9
_ALPHAS = np.concatenate([[0.0], np.geomspace(1e-8, 1, 97)])
_ALPHAS_AT_ONCE = 14
_FOLDS = ((2_000, 10), (100_000, 5))
"""Up to this many rows, this many folds. Larger tables validate on a single fifth."""
_RARE = 0.05
_RARE_ROWS_PER_LEAF = 2
_LEAST_LEAVES = 20
_HALF_A_MISS = 1.0
"""A row that is given no chance at all adds 2 to the summed Brier score."""


def cost_complexity(rows: Rows, rules: Rules) -> Draft:
    draft = grow(rows, rules)
    return draft.arranged(split=_splits_at(draft, np.array([rules.settings.alpha]))[:, 0])


def validated(rows: Rows, rules: Rules) -> Rules:
    """The rules with the alpha, and any leaf size left open, that do best on held-out rows."""
    progress("Choosing how far to prune the tree")
    count = next((folds for most, folds in _FOLDS if rows.height <= most), None)
    folds = rows.folds(count) if count else [rows.holdout(0.2)]
    # Small folds are quickest side by side; large ones each use every worker.
    apply = rows.resources.workers.map if count and rows.in_memory else map
    losses = {}
    for size in _leaf_sizes(rows, rules):
        by_fold = apply(partial(_validation_losses, _with(rules, min_leaf=size)), folds)
        losses[size] = _smoothed(np.sum(list(by_fold), axis=0))
    least, alpha, min_leaf = min((loss.min(), _best_alpha(loss), n) for n, loss in losses.items())
    if len(losses) > 1 and rows.class_totals.max() > (1 - _RARE) * rows.class_totals.sum():
        # A handful of rare rows can seldom prove a split, yet large leaves rank them well and
        # overfit little. So those are pruned only as far as validation clearly asks.
        close = _ALPHAS[losses[max(losses)] <= least + _HALF_A_MISS]
        if len(close):
            alpha, min_leaf = float(close[0]), max(losses)
    return _with(rules, alpha=alpha, min_leaf=min_leaf)


def _with(rules: Rules, **settings: float) -> Rules:
    return replace(rules, settings=rules.settings.model_copy(update=settings))


def _leaf_sizes(rows: Rows, rules: Rules) -> set[int]:
    """With a rare class, the purest split often cuts off one lucky row and hides a real trend.

    So leaves large enough to expect a few rows of that class are tried as well.
    """
    totals, asked = rows.class_totals, rules.settings.min_leaf
    rarest = totals[totals > 0].min() / totals.sum()
    if rarest >= _RARE or "min_leaf" in rules.settings.model_fields_set:
        return {asked}
    return {asked, ceil(min(_RARE_ROWS_PER_LEAF / rarest, totals.sum() / _LEAST_LEAVES))}


def _splits_at(draft: Draft, alphas: Floats) -> Mask:
    """By node and alpha. Gini mass is the Brier score summed over a leaf's training rows."""
    brier = criteria.masses(criteria.GINI, draft.counts) / draft.sizes[0]
    return cheapest(draft, brier[:, None] + (draft.sizes > 0)[:, None] * alphas)


def _validation_losses(rules: Rules, fold: tuple[Rows, Rows]) -> Floats:
    """The summed Brier score on the fold's own rows of the tree that each alpha gives."""
    growing, validation = fold
    if not growing.height or not validation.height:
        return np.zeros(len(_ALPHAS))
    draft = grow(growing.cached() if growing.in_memory else growing, rules)
    tree = draft.to_tree(growing.spec, rules)
    counts, shares = node_counts(draft, tree, validation), tree.shares
    as_leaf = counts.sum(axis=1) * (1 + (shares**2).sum(axis=1)) - 2 * (counts * shares).sum(axis=1)
    change = np.zeros(len(draft))
    change[draft.fanout > 0] = draft.over_children(as_leaf) - as_leaf[draft.fanout > 0]
    losses = []
    for alphas in np.split(_ALPHAS, len(_ALPHAS) // _ALPHAS_AT_ONCE):
        split = _splits_at(draft, alphas)
        for level in draft.levels[1:]:
            split[level] &= split[tree.parent[level]]
        losses.append(as_leaf[0] + (change[:, None] * split).sum(axis=0))
    return np.concatenate(losses)


def _smoothed(losses: Floats) -> Floats:
    """Each alpha's loss averaged with its neighbours', so that a lucky dip does not win."""
    return np.convolve(np.pad(losses, 2, mode="edge"), [1, 2, 3, 2, 1], "valid") / 9


def _best_alpha(losses: Floats) -> float:
    best = np.flatnonzero(losses <= losses.min() * (1 + _ROUNDING))
    return float(_ALPHAS[best[len(best) // 2]])
