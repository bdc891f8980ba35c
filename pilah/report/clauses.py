"""The rules of a tree or a list as numbered clauses, so that arrays can join them into sentences.

Clause 0 is no clause. It pads the shorter rules.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import inf

import numpy as np
import polars as pl

from pilah.arrays import Array, Floats, Ints
from pilah.models.conditions import Condition, merge
from pilah.models.trees.tree import Tree
from pilah.models.views import RuleList
from pilah.report import phrases
from pilah.report.origins import Origins
from pilah.rows.hashing import mix


@dataclass(frozen=True)
class Clauses:
    of_rule: Array
    """Shape (rules, most clauses): each rule's clauses, one per column, by first mention."""
    column: Ints
    """The place in the classifier's spec of the column that each clause tests, or -1."""
    write: Callable[[Ints], pl.Series]
    """What these clauses say of cells that are neither missing nor new."""


def list_clauses(origins: Origins, rule_list: RuleList) -> Clauses:
    conditions = [condition for rule in rule_list.rules for condition in rule.conditions]
    lengths = np.array([len(rule.conditions) for rule in rule_list.rules])
    of_rule = np.zeros((len(lengths), max(lengths.max(), 1)), np.int64)
    of_rule[np.arange(of_rule.shape[1]) < lengths[:, None]] = np.arange(len(conditions)) + 1
    places = {name: place for place, name in enumerate(origins.columns)}
    column = np.array([-1, *(places[condition.column] for condition in conditions)])
    texts = pl.Series([None, *(_text(origins, each) for each in conditions)], dtype=pl.String)
    return Clauses(of_rule, column, texts.gather)


def tree_clauses(origins: Origins, tree: Tree) -> Clauses:
    paths = _Paths(origins, tree)
    return Clauses(paths.of_node, paths.column, paths.write)


class _Paths:
    """Clause n is all that the path to node n says of the column that it last tests."""

    def __init__(self, origins: Origins, tree: Tree) -> None:
        self._origins, self._tree = origins, tree
        self._set_text = cache(self._write_set)
        self.column = np.append(-1, tree.column[tree.parent[1:]])
        width = max(min(tree.depth, len(tree.used)), 1)
        self.of_node = np.zeros((len(self.column), width), np.int32)
        self._earlier = np.zeros(len(self.column), np.int64)
        """The clause on the same column that each one narrows."""
        self._low, self._high = _bounds(tree)
        signatures = _signatures(tree)
        for level in tree.levels[1:]:
            self._descend(level)
            signatures[level] = mix(signatures[level] ^ mix(signatures[self._earlier[level]]))
        _, first, group = np.unique(signatures, return_index=True, return_inverse=True)
        self._twin = first[group]
        """The first clause that is made of the same tests."""

    def _descend(self, level: slice) -> None:
        clauses = self.of_node[self._tree.parent[level]]
        fits = (self.column[clauses] == self.column[level, None]) | (clauses == 0)
        slots = np.arange(len(clauses)), fits.argmax(axis=1)
        earlier = self._earlier[level] = clauses[slots]
        clauses[slots] = np.arange(level.start, level.stop)
        self.of_node[level] = clauses
        self._low[level] = np.maximum(self._low[level], self._low[earlier])
        self._high[level] = np.minimum(self._high[level], self._high[earlier])

    def write(self, nodes: Ints) -> pl.Series:
        order = np.argsort(self.column[nodes], kind="stable")
        groups = np.split(nodes[order], np.flatnonzero(np.diff(self.column[nodes[order]])) + 1)
        return pl.concat(map(self._write_column, groups)).gather(np.argsort(order))

    def _write_column(self, nodes: Ints) -> pl.Series:
        if nodes[0] == 0:
            return pl.Series([None] * len(nodes), dtype=pl.String)
        tested = self._tree.spec.columns[self.column[nodes[0]]]
        if tested.coded:
            twins, twin = np.unique(self._twin[nodes], return_inverse=True)
            return pl.Series(list(map(self._set_text, twins.tolist()))).gather(twin)
        cuts = self._origins.cuts(tested.name, np.stack([self._low[nodes], self._high[nodes]]))
        return phrases.range_texts(self._origins.columns[tested.name], *cuts).alias("")

    def _write_set(self, node: int) -> str:
        conditions = []
        while node:
            conditions.append(self._tree.condition(node))
            node = self._earlier[node]
        return _text(self._origins, *merge(conditions))


def _text(origins: Origins, condition: Condition) -> str:
    column = origins.columns[condition.column]
    return phrases.usual_text(origins.condition(condition), column) or ""


def _bounds(tree: Tree) -> tuple[Floats, Floats]:
    """The cuts on either side of each node's branch, where its parent tests a number."""
    parent = tree.parent[1:]
    branch = np.arange(1, len(tree.column)) - tree.first_child[parent]
    cuts, upper = tree.key_count[parent], tree.key_start[parent] + branch
    keys = np.append(tree.keys, inf)
    low = np.where(branch > cuts, inf, keys.take(upper - 1, mode="clip"))
    high = np.where(branch >= cuts, inf, keys.take(upper, mode="clip"))
    return np.append(-inf, np.where(branch == 0, -inf, low)), np.append(inf, high)


def _signatures(tree: Tree) -> Array:
    """A 64-bit hash of the test that leads to each node: its column and the keys that it takes."""
    owner = np.repeat(np.arange(len(tree.column)), tree.key_count)
    keys, branches = mix(tree.keys.view(np.uint64)), tree.branches
    signatures = mix(tree.column[tree.parent].astype(np.uint64))
    np.add.at(signatures, tree.first_child[owner] + branches, keys)
    # The default branch takes every key that the others do not.
    others = branches != tree.default[owner]
    inner = np.flatnonzero(tree.column >= 0)
    signatures[(tree.first_child + tree.default)[inner]] = ~tree.column[inner].astype(np.uint64)
    np.add.at(signatures, (tree.first_child + tree.default)[owner[others]], keys[others])
    signatures[0] = 0
    return signatures
