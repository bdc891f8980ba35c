"""A fitted tree, as flat arrays in breadth-first order."""

from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from pydantic import PositiveInt, model_validator

from pilah.arrays import Floats, Ints, Mask, StoredFloats, StoredInts
from pilah.columns import Batch
from pilah.models.base import ShareClassifier
from pilah.models.conditions import Among, Condition, Conjunction, Range, Rule, merge

if TYPE_CHECKING:
    from pilah.models.trees.routing import Shortcuts, Tests

_CELLS_PER_BLOCK = 1 << 17


class Tree(ShareClassifier):
    """Node 0 is the root. A node's children are consecutive, and follow those of earlier nodes.

    On a continuous column a node's keys are ascending cuts: a cell takes the branch numbered by
    the cuts below it. On a coded column they are ascending codes, each with its entry in
    `branches`. Missing numbers and unlisted codes take the `default` branch. Where no training
    row did, that branch is an empty leaf, which answers with its parent's class shares.
    """

    form: ClassVar[str] = "tree"

    column: StoredInts
    """The place in the spec of the column that each node tests, or -1 at a leaf."""
    fanout: StoredInts
    default: StoredInts
    key_count: StoredInts
    keys: StoredFloats
    branches: StoredInts
    counts: StoredFloats
    """Training weight by node and class."""
    gain: StoredFloats
    """The fall in impurity at each node, times its weight."""
    min_leaf: PositiveInt = 1
    """The limit that it was grown with, which validation may have chosen."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Everything that routing relies on to stay in bounds and to end."""
        size = len(self.column)
        per_node = (self.column, self.fanout, self.default, self.key_count, self.gain)
        if any(array.shape != (size,) for array in per_node) or not size:
            raise ValueError("the tree's arrays differ in length")
        if self.counts.shape != (size, len(self.spec.classes)) or (self.counts < 0).any():
            raise ValueError("the tree needs a count of 0 or more for each node and class")
        inner = self.column >= 0
        if (self.column < -1).any() or (self.column >= len(self.spec.columns)).any():
            raise ValueError("the tree tests a column that is not in the model")
        if (
            (np.where(inner, self.fanout < 2, self.fanout != 0) | (self.fanout > size)).any()
            or self.fanout.sum() != size - 1
            or (self.first_child <= np.arange(size))[inner].any()
        ):
            raise ValueError("the tree's nodes do not form a tree")
        if not self.sizes[0] or not self.sizes[inner].all():
            raise ValueError("the tree splits a node that has no rows")
        self._check_tests(inner)
        return self

    def _check_tests(self, inner: Mask) -> None:
        if (
            ((self.key_count < 0) | (self.key_count > len(self.keys))).any()
            or self.keys.shape != (self.key_count.sum(),)
            or self.branches.shape != self.keys.shape
        ):
            raise ValueError("the tree's tests do not match its nodes")
        owner = np.repeat(np.arange(len(inner)), self.key_count)
        is_code = (self.keys % 1 == 0) & (self.keys >= 0) & (self.keys < self._codes[owner])
        if (
            ((self.default < 0) | (self.default >= self.fanout))[inner].any()
            or ((self.branches < 0) | (self.branches >= self.fanout[owner])).any()
            or (self.key_count >= self.fanout)[inner & ~self._coded].any()
            or (np.diff(self.keys) <= 0)[np.diff(owner) == 0].any()
            or (self._coded[owner] & ~is_code).any()
            or any(self.spec[name].kind == "text" for name in self.used)
        ):
            raise ValueError("the tree has a test that leads nowhere")

    @cached_property
    def first_child(self) -> Ints:
        return np.cumsum(self.fanout) - self.fanout + 1

    @cached_property
    def key_start(self) -> Ints:
        return np.concatenate([[0], np.cumsum(self.key_count)])

    @cached_property
    def parent(self) -> Ints:
        """Each node's parent. The root is its own."""
        return np.concatenate([[0], np.repeat(np.arange(len(self.fanout)), self.fanout)])

    @cached_property
    def levels(self) -> list[slice]:
        """The nodes at each depth."""
        return levels_of(self.fanout)

    @cached_property
    def sizes(self) -> Floats:
        return np.asarray(self.counts.sum(axis=1))

    @cached_property
    def shares(self) -> Floats:
        """Each node's answer, by node and class."""
        source = np.where(self.sizes > 0, np.arange(len(self.sizes)), self.parent)
        return self.counts[source] / self.sizes[source, None]

    @property
    def leaf_count(self) -> int:
        """Leaves that hold training rows."""
        return int(np.count_nonzero((self.column < 0) & (self.sizes > 0)))

    @property
    def depth(self) -> int:
        return len(self.levels) - 1

    @cached_property
    def used(self) -> tuple[str, ...]:
        return tuple(self.spec.columns[place].name for place in self._used_places)

    @cached_property
    def _used_places(self) -> Ints:
        return np.unique(self.column[self.column >= 0])

    @cached_property
    def _coded(self) -> Mask:
        return np.array([*(column.coded for column in self.spec.columns), False])[self.column]

    @cached_property
    def _codes(self) -> Ints:
        """How many codes each node's column has."""
        return np.array([*(column.bin_count for column in self.spec.columns), 0])[self.column]

    @cached_property
    def tests(self) -> "Tests":
        """The tests over a cell matrix with one row for each of `used`."""
        from pilah.models.trees.routing import Tests  # Showing a tree needs no compiler.

        slot = np.where(self.column < 0, -1, np.searchsorted(self._used_places, self.column))
        arrays = (self.first_child, self.default, self.key_start, self.keys, self.branches)
        return Tests(slot, self._coded, *arrays)

    @cached_property
    def _shortcuts(self) -> "Shortcuts":
        from pilah.models.trees.routing import shortcuts

        return shortcuts(self.tests, self._codes)

    def leaves(self, batch: Batch) -> Ints:
        """The leaf that each row reaches."""
        from pilah.models.trees.routing import descend

        nodes = np.zeros(batch.height, np.int64)
        block = max(1024, _CELLS_PER_BLOCK // max(len(self.used), 1))
        cells = np.empty((len(self.used), min(block, batch.height)))
        for start in range(0, batch.height, block):
            rows = slice(start, start + block)
            for slot, name in enumerate(self.used):
                cells[slot, : len(nodes[rows])] = batch.columns[name][rows]
            descend(self.tests, self._shortcuts, cells, nodes[rows])
        return nodes

    def posteriors(self, batch: Batch) -> Floats:
        return self._shares_by_class.take(self.leaves(batch), axis=1)

    @cached_property
    def _shares_by_class(self) -> Floats:
        return np.ascontiguousarray(self.shares.T)

    def importances(self) -> dict[str, float]:
        inner = self.column >= 0
        gains = np.bincount(self.column[inner], self.gain[inner])[self._used_places]
        return dict(zip(self.used, (gains / (gains.sum() or 1)).tolist(), strict=True))

    def views(self) -> tuple[object, ...]:
        return (self,)

    def children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node] + self.fanout[node])

    def condition(self, node: int) -> Condition:
        """What sends a row from the node's parent to the node."""
        parent = self.parent[node]
        column, branch = self.spec.columns[self.column[parent]], node - self.first_child[parent]
        span = slice(self.key_start[parent], self.key_start[parent + 1])
        is_default = bool(branch == self.default[parent])
        if column.coded:
            listed = self.keys[span][(self.branches[span] == branch) != is_default]
            return Among(column.name, frozenset(listed.astype(int).tolist()), is_default)
        bounds = [-inf, *self.keys[span].tolist(), inf]
        low, high = bounds[branch : branch + 2] if branch + 1 < len(bounds) else (inf, inf)
        return Range(column.name, low, high, is_default)

    def path(self, node: int) -> list[Condition]:
        """The conditions from the root down to the node."""
        conditions = []
        while node:
            conditions.append(self.condition(node))
            node = self.parent[node]
        return conditions[::-1]

    def rules(self) -> dict[int, Rule]:
        """The rule of every leaf, the empty ones too, from left to right."""
        rules = {}
        pending: list[tuple[int, Conjunction]] = [(0, ())]
        while pending:
            node, path = pending.pop()
            if self.column[node] < 0:
                rules[node] = Rule(path, self.counts[node], self.shares[node])
            for child in reversed(self.children(node)):
                pending.append((child, merge([*path, self.condition(child)])))
        return rules


def levels_of(fanout: Ints) -> list[slice]:
    """The nodes at each depth of a tree in breadth-first order."""
    levels, ends = [slice(0, 1)], np.cumsum(fanout) + 1
    while (start := levels[-1].stop) < len(fanout):
        levels.append(slice(start, int(ends[start - 1])))
    return levels
