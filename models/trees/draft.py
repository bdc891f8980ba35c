"""A tree while it is being grown and pruned: nodes in any order, joined by `first_child`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from pilah.arrays import Array, Floats, Ints, Mask
from pilah.columns import Spec
from pilah.models.trees.criteria import masses
from pilah.models.trees.search import Rules
from pilah.models.trees.tree import Tree, levels_of

_BY_KEY = ("keys", "highs", "branches")


@dataclass(frozen=True)
class Draft:
    """The arrays mean what they do in `Tree`.

    While growing, tests are in the terms of the attributes: a sorted one has the values on both
    sides of its cut in `keys` and `highs`, and a coded one lists every code that occurred.
    Until `Storage.with_values`, row numbers may stand in for those values.
    """

    counts: Ints
    column: Ints
    first_child: Ints
    fanout: Ints
    default: Ints
    bits: Floats
    """What it takes to name the node's test among those that its column offered."""
    key_count: Ints
    keys: Floats
    highs: Floats
    branches: Ints

    @classmethod
    def leaves(cls, counts: Ints) -> "Draft":
        first_child, fanout, default, key_count = np.zeros((4, len(counts)), np.int64)
        column, bits, none = np.full(len(counts), -1), np.zeros(len(counts)), np.empty(0)
        no_branches = np.empty(0, np.int64)
        return cls(
            counts, column, first_child, fanout, default, bits, key_count, none, none, no_branches
        )

    @classmethod
    def concat(cls, drafts: Sequence["Draft"]) -> "Draft":
        """The nodes of all, one draft after another. Their `first_child` is not adjusted."""
        return cls(*(np.concatenate([getattr(d, f.name) for d in drafts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.column)

    @cached_property
    def key_start(self) -> Ints:
        return np.concatenate([[0], np.cumsum(self.key_count)])

    @cached_property
    def key_owner(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.key_count)

    @cached_property
    def sizes(self) -> Ints:
        return np.einsum("ij->i", self.counts)  # type: ignore[no-any-return]

    @cached_property
    def levels(self) -> list[slice]:
        """The nodes at each depth, once they are arranged."""
        return levels_of(self.fanout)

    def arranged(
        self, link: Ints | None = None, split: Mask | None = None, roots: int = 1
    ) -> "Draft":
        """What the first nodes reach, in breadth-first order.

        `link` names the node that stands in for each, and nodes not marked `split` become leaves.
        """
        link = np.arange(len(self)) if link is None else link
        inner = self.column >= 0 if split is None else split & (self.column >= 0)
        fanout, levels = self.fanout * inner, [link[:roots]]
        while len(nodes := levels[-1]):
            levels.append(link[spans(self.first_child[nodes], fanout[nodes])])
        order = np.concatenate(levels)
        key_count = (self.key_count * inner)[order]
        keyed = spans(self.key_start[order], key_count)
        return Draft(
            self.counts[order],
            np.where(inner, self.column, -1)[order],
            np.cumsum(fanout[order]) - fanout[order] + roots,
            fanout[order],
            (self.default * inner)[order],
            self.bits[order],
            key_count,
            *(getattr(self, name)[keyed] for name in _BY_KEY),
        )

    def with_keys(self, kept: Mask) -> "Draft":
        key_count = np.bincount(self.key_owner[kept], minlength=len(self))
        return replace(self, key_count=key_count, **{n: getattr(self, n)[kept] for n in _BY_KEY})

    def over_children(self, values: Array, nodes: slice = slice(None)) -> Array:
        """For each inner node among `nodes` of an arranged draft, the sum of its children's."""
        inner = self.fanout[nodes] > 0
        first = self.first_child[nodes][inner]
        if not len(first):
            return values[:0]
        children = values[first[0] : first[-1] + self.fanout[nodes][inner][-1]]
        return np.add.reduceat(children, first - first[0])

    def gains(self, criterion: int) -> Floats:
        """The fall in mass at each node of an arranged draft."""
        mass, gains = masses(criterion, self.counts), np.zeros(len(self))
        gains[self.fanout > 0] = mass[self.fanout > 0] - self.over_children(mass)
        return np.maximum(gains, 0)

    def to_tree(self, spec: Spec, rules: Rules) -> Tree:
        row = rules.layout.row
        return Tree(
            spec=spec,
            column=self.column,
            fanout=self.fanout,
            default=self.default,
            key_count=self.key_count,
            keys=self.keys,
            branches=self.branches,
            counts=self.counts / row,
            # Logarithms differ in their last digit between machines, and model files should not.
            gain=np.round(self.gains(rules.criterion) / row, 6),
            min_leaf=rules.settings.min_leaf,
        )


def spans(starts: Ints, lengths: Ints) -> Ints:
    """`range(start, start + length)` for each pair, joined."""
    ends = lengths.cumsum()
    return np.asarray((starts - ends + lengths).repeat(lengths) + np.arange(lengths.sum()))
