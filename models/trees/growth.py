"""Growing a tree from labelled rows, in whichever storage their size calls for."""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from pilah.arrays import Array, Ints
from pilah.models.trees.attributes import Attribute, Layout, lay_out
from pilah.models.trees.builder import Storage, build, can_split
from pilah.models.trees.disk import DiskStorage, rows_that_fit
from pilah.models.trees.draft import Draft
from pilah.models.trees.finishing import finish
from pilah.models.trees.memory import MemoryStorage
from pilah.models.trees.search import Rules
from pilah.models.trees.settings import TreeSettings
from pilah.resources.spill import Spill
from pilah.rows import Rows


def rules_for(rows: Rows, settings: TreeSettings) -> Rules:
    return Rules(settings, lay_out(rows, settings), rows.height)


def grow(rows: Rows, rules: Rules) -> Draft:
    """The unpruned tree. It is the same in every storage."""
    totals = root_totals(rows, rules)
    if not can_split(rules, totals, 0).all():
        return Draft.leaves(totals)
    with storage_for(rows, rules) as storage:
        draft = build(storage, rules, totals)
    if rules.settings.max_leaves:
        draft = _best_first(draft, rules.criterion, rules.settings.max_leaves)
    return finish(draft, rules, rows)


def root_totals(rows: Rows, rules: Rules) -> Ints:
    return (rows.class_totals * rules.layout.row).astype(np.int64)[None]


@contextmanager
def storage_for(rows: Rows, rules: Rules) -> Iterator[Storage]:
    shared = rules.settings.partitioned or rows.resources.workers.remote
    if not shared and rows.height <= rows_that_fit(rules.layout, rows.resources.memory_limit):
        yield MemoryStorage(rules.layout, partial(_read, rows, rules.layout), rows.height)
        return
    with rows.resources.scratch.borrowed() as folder:
        yield DiskStorage(rows, rules, Spill(folder), shared)


def _read(
    rows: Rows, layout: Layout, attributes: Sequence[Attribute]
) -> Iterator[dict[str, Array]]:
    chosen = replace(layout, attributes=tuple(attributes))
    return rows.map(chosen.encode, [attribute.column.name for attribute in attributes])


def _best_first(draft: Draft, criterion: int, max_leaves: int) -> Draft:
    """Keep the splits that growing best first would make, while their leaves fit the budget."""
    gains, split = draft.gains(criterion), np.zeros(len(draft), np.bool_)
    waiting, spare = [(0.0, 0)], max_leaves - 1
    while waiting and spare:
        _, node = heapq.heappop(waiting)
        children = draft.first_child[node] + np.arange(draft.fanout[node])
        added = np.count_nonzero(draft.sizes[children]) - 1
        if 0 < added <= spare:
            split[node], spare = True, spare - int(added)
            for child in children[draft.fanout[children] > 0]:
                heapq.heappush(waiting, (-gains[child], child))
    return draft.arranged(split=split)
