"""The one tree builder: breadth first, a level at a time, over any storage."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Protocol

import numpy as np

from pilah.arrays import Floats, Ints, Mask
from pilah.models.trees.choice import choose, merits
from pilah.models.trees.criteria import masses
from pilah.models.trees.draft import Draft
from pilah.models.trees.search import Finding, Rules, Search
from pilah.models.trees.splitting import make_splits


class Storage(Protocol):
    """The rows of a level's open nodes."""

    def search(self, search: Search) -> list[Finding]:
        """Each attribute's best split at every open node."""

    def split(self, splits: Draft) -> Ints:
        """Send rows to children. Gives each child's class counts and, last, its number of rows."""

    def hand_off(self, children: Mask, counts: Ints, depth: int) -> Iterator[tuple[Ints, Draft]]:
        """Finish some of these children elsewhere. Gives them, and a draft rooted at them."""

    def advance(self, children: Mask) -> None:
        """Make these children the open nodes."""

    def with_values(self, draft: Draft) -> Draft:
        """What was grown here, with the values on both sides of each sorted attribute's cuts."""


def can_split(rules: Rules, counts: Ints, depth: int) -> Mask:
    sizes, settings = np.einsum("ij->i", counts), rules.settings
    deep = depth == settings.max_depth or depth + 1 == settings.max_leaves
    mixed = np.einsum("ij->i", np.sign(counts)) > 1
    return np.asarray(mixed & (sizes >= 2 * rules.least) & (not deep))


def build(storage: Storage, rules: Rules, totals: Ints, depth: int = 0) -> Draft:
    """Grow from open roots with these class counts, which become the draft's first nodes.

    A node is written first as a leaf and again when it is split; the last version stands.
    """
    drafts, size = [Draft.leaves(totals)], len(totals)
    versions: list[tuple[Ints, Ints]] = []
    nodes, budget = np.arange(size), _Budget(rules, size)

    def append(draft: Draft, replaces: Ints, children_from: int) -> None:
        nonlocal size
        drafts.append(replace(draft, first_child=draft.first_child + size + children_from))
        versions.append((replaces, size + np.arange(len(replaces))))
        size += len(draft)

    while len(nodes):
        search = Search(rules, totals)
        findings = storage.search(search)
        splits = make_splits(search, findings, choose(rules, merits(search, findings)))
        if not splits.fanout.any():
            break
        counts, depth = storage.split(splits), depth + 1
        totals = np.ascontiguousarray(counts[:, :-1])
        append(splits, nodes, children_from=len(splits))
        children = size + np.arange(len(totals))
        append(Draft.leaves(totals), children[:0], children_from=0)
        opened = can_split(rules, totals, depth) & budget.within_reach(splits, totals)
        for finished, subtrees in storage.hand_off(opened.copy(), counts, depth):
            append(subtrees, children[finished], children_from=0)
            opened[finished] = False
        if opened.any():
            storage.advance(opened)
        nodes, totals = children[opened], totals[opened]
        budget.keep(opened)

    link = np.arange(size)
    for earlier, later in versions:
        link[earlier] = later
    return storage.with_values(Draft.concat(drafts).arranged(link, roots=len(drafts[0])))


class _Budget:
    """Stops growth below splits that `max_leaves` is sure to drop.

    Splits are kept best first, so one waits for every split whose path gains more all the way.
    """

    def __init__(self, rules: Rules, roots: int) -> None:
        settings = rules.settings
        binary = settings.splits == "binary" and not settings.dynamic
        self._criterion, self._leaves = rules.criterion, settings.max_leaves if binary else None
        self._weakest_link: Floats = np.full(roots, np.inf)
        self._best = np.empty(0)

    def within_reach(self, splits: Draft, totals: Ints) -> Mask | bool:
        if not self._leaves:
            return True
        split = splits.fanout > 0
        after = masses(self._criterion, totals).reshape(-1, 2).sum(axis=1)
        gains = np.maximum(masses(self._criterion, splits.counts)[split] - after, 0)
        reach = np.minimum(self._weakest_link[split], gains)
        self._best = np.sort(np.concatenate([self._best, reach]))[-self._leaves :]
        self._weakest_link = reach.repeat(2)
        return len(self._best) < self._leaves or self._weakest_link >= self._best[0]

    def keep(self, opened: Mask) -> None:
        if self._leaves:
            self._weakest_link = self._weakest_link[opened]
