"""A tree as it is displayed: empty leaves hidden, and sibling leaves that say the same merged.

Leaves say the same when they give one class and much the same probabilities. The model keeps all.
"""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from heapq import heappop, heappush
from itertools import count
from math import inf

import numpy as np

from pilah.arrays import Array, Floats
from pilah.models.conditions import Among, Condition, Range, merge
from pilah.models.fitted import Fitted
from pilah.models.trees.tree import Tree
from pilah.report import phrases
from pilah.report.origins import Origins

_ALIKE_GAP = 0.1
"""How far a class's probability may differ between leaves that are shown as one."""
_ALIKE_PART = 0.5
"""For a class that is rarer than a fifth, the gap is this part of its share of all the rows."""


@dataclass(eq=False, repr=False)
class Branch:
    """A displayed node. One without children stands for `leaves` leaves of the model."""

    node: int
    condition: Condition | None
    counts: Floats
    label: int
    leaves: int
    least: Floats
    most: Floats
    """The range of each class's share among those leaves."""
    children: list["Branch"] = field(default_factory=list)

    @property
    def size(self) -> float:
        return float(self.counts.sum())

    @property
    def confidence(self) -> float:
        return float(self.counts[self.label]) / self.size


class Outline:
    def __init__(self, fitted: Fitted, tree: Tree, every_leaf: bool = False) -> None:
        self.tree = tree
        self._origins = Origins(fitted)
        self.spec = self._origins.spec
        self.classes = phrases.class_names(self.spec)
        self._labels = decided(fitted, tree.shares)
        self._merging = not every_leaf
        self._gaps = np.minimum(_ALIKE_GAP, _ALIKE_PART * tree.shares[0])
        self.root = self._build()
        self._narrow()

    def walk(self, opened: Container[Branch] | None = None) -> Iterator[tuple[Branch, int, bool]]:
        """Each branch from top to bottom, with its depth and whether it is its parent's last."""
        pending = [(self.root, 0, True)]
        while pending:
            branch, depth, last = pending.pop()
            yield branch, depth, last
            if opened is None or branch in opened:
                children = enumerate(reversed(branch.children))
                pending.extend((child, depth + 1, place == 0) for place, child in children)

    def paths(self) -> Iterator[tuple[tuple[Condition, ...], Branch]]:
        """Each displayed leaf with the conditions that lead to it, one per column."""
        above: list[tuple[Condition, ...]] = []
        for branch, depth, _ in self.walk():
            above[depth:] = [
                merge([*above[depth - 1], branch.condition]) if branch.condition else ()
            ]
            if not branch.children:
                yield above[depth], branch

    def top(self, leaves: float = inf, max_depth: int | None = None) -> set[Branch]:
        """The branches to open so that about this many leaves show, those with most rows first."""
        opened: set[Branch] = set()
        shown, ties = 1, count()
        closed = [(0.0, next(ties), 0, self.root)]
        while closed:
            *_, depth, branch = heappop(closed)
            fits = shown + len(branch.children) - 1 <= leaves or not opened
            if branch.children and fits and depth != max_depth:
                shown += len(branch.children) - 1
                opened.add(branch)
                for child in branch.children:
                    heappush(closed, (-child.size, next(ties), depth + 1, child))
        return opened

    def test(self, branch: Branch, listed: int | None = phrases.LISTED_VALUES) -> str:
        if branch.condition is None:
            return "all rows"
        return phrases.condition_text(branch.condition, self.spec, listed)

    def evidence(self, branch: Branch) -> str:
        """What stands behind a branch's label, such as `93% of 120 rows`."""
        text = f"{phrases.percent(branch.confidence)} of {phrases.counted(branch.size, 'row')}"
        return "; ".join(filter(None, [text, self.spread(branch)]))

    def spread(self, branch: Branch) -> str:
        """How the leaves that were merged into a branch differ, if they do."""
        least, most = (phrases.percent(end[branch.label]) for end in (branch.least, branch.most))
        if branch.children or least == most:
            return ""
        return f"{branch.leaves:,} leaves, {least} to {most}"

    def below(self, branch: Branch) -> str:
        return f"{phrases.counted(branch.leaves, 'leaf', 'leaves')} below"

    def notes(self, starred: bool) -> list[str]:
        """What a reader needs in order to follow any row through the display."""
        notes = [phrases.STAR_NOTE] if starred else []
        if (self.tree.sizes == 0).any():
            notes.append("A row that fits no branch of a node gets that node's answer.")
        return notes

    @property
    def hides_differences(self) -> bool:
        """Whether leaves with different probabilities were merged."""
        return any(self.spread(branch) for branch, _, _ in self.walk())

    def _build(self) -> Branch:
        tree, built = self.tree, dict[int, Branch]()
        for node in np.flatnonzero(tree.sizes > 0)[::-1].tolist():
            children = [built.pop(child) for child in tree.children(node) if child in built]
            built[node] = self._branch(node, children)
        return built[0]

    def _narrow(self) -> None:
        """Take out of each test the values, and the missing cells, that cannot get that far."""
        above: list[dict[str, Condition]] = []
        for branch, depth, _ in self.walk():
            above[depth:] = [dict(above[depth - 1]) if depth else {}]
            if (own := branch.condition) is not None:
                [both] = merge([above[depth].get(own.column, own), own])
                above[depth][own.column] = branch.condition = both
                if isinstance(own, Range) and isinstance(both, Range):
                    branch.condition = replace(own, missing=both.missing)

    def _branch(self, node: int, children: list[Branch]) -> Branch:
        tree, label = self.tree, int(self._labels[node])
        condition = self._origins.condition(tree.condition(node)) if node else None
        shares, leaves = tree.shares[node], sum(child.leaves for child in children) or 1
        shown = self._merge_siblings(children) if self._merging else children
        if len(shown) == 1 and not shown[0].children and self._merging:
            return replace(shown[0], condition=condition)
        return Branch(node, condition, tree.counts[node], label, leaves, shares, shares, shown)

    def _merge_siblings(self, siblings: list[Branch]) -> list[Branch]:
        """Leaves that say the same become one: any sets of values, but only ranges that touch."""
        groups: list[list[Branch]] = []
        least, most = np.empty((2, len(siblings), len(self.classes)))
        labels = np.full(len(siblings), -1)
        for branch in siblings:
            made = slice(len(groups))
            low, high = np.minimum(least[made], branch.least), np.maximum(most[made], branch.most)
            alike = (labels[made] == branch.label) & (high - low <= self._gaps).all(axis=1)
            joinable = (n for n in np.flatnonzero(alike) if _can_join(groups[n][-1], branch))
            place = next(joinable, len(groups))
            if place < len(groups):
                groups[place].append(branch)
                least[place], most[place] = low[place], high[place]
            else:
                groups.append([branch])
                least[place], most[place] = branch.least, branch.most
                labels[place] = -1 if branch.children else branch.label
        return [group[0] if len(group) == 1 else _fused(group) for group in groups]


def decided(fitted: Fitted, shares: Floats) -> Array:
    """The class that the model's decision rule gives for each row of class shares."""
    return fitted.decision.decide(fitted.decision.adjust(np.ascontiguousarray(shares.T)))


def _fused(alike: list[Branch]) -> Branch:
    return replace(
        alike[0],
        condition=_union(alike),
        counts=np.sum([branch.counts for branch in alike], axis=0),
        leaves=sum(branch.leaves for branch in alike),
        least=np.min([branch.least for branch in alike], axis=0),
        most=np.max([branch.most for branch in alike], axis=0),
    )


def _can_join(leaf: Branch, sibling: Branch) -> bool:
    left, right = leaf.condition, sibling.condition
    if sibling.children:
        return False
    if isinstance(left, Range) and isinstance(right, Range):
        return left.high == right.low or right.low == right.high
    return True


def _union(siblings: list[Branch]) -> Condition:
    ranges = [branch.condition for branch in siblings if isinstance(branch.condition, Range)]
    if ranges:
        high = max((span.high for span in ranges if span.low < span.high), default=inf)
        return replace(ranges[0], high=high, missing=any(span.missing for span in ranges))
    sets = [branch.condition for branch in siblings if isinstance(branch.condition, Among)]
    listed = frozenset[int]().union(*(among.codes for among in sets if not among.negated))
    default = next((among for among in sets if among.negated), None)
    return (
        replace(default, codes=default.codes - listed)
        if default
        else replace(sets[0], codes=listed)
    )
