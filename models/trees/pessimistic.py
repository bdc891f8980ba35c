"""C4.5's pruning: pessimistic error estimates, with subtree raising."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pilah.arrays import Array, Floats, Ints
from pilah.columns import Batch
from pilah.kernels import kernel, routine, step
from pilah.models.trees.criteria import add_to, clear, weight_of
from pilah.models.trees.draft import Draft
from pilah.models.trees.growth import grow
from pilah.models.trees.pruning import cheapest, errors
from pilah.models.trees.routing import Tests, branch_of
from pilah.models.trees.search import Rules
from pilah.resources.spill import Spill
from pilah.rows import Rows

_COLLAPSE_SLACK = 1e-3
_PRUNE_SLACK = 0.1 + 1e-6
_BRANCH_BITS = 21
_BRANCH_MASK = (1 << _BRANCH_BITS) - 1
_LABEL, _WEIGHT = -2, -1
"""A record holds the tested cells of a row, and then these."""


class Pessimism(NamedTuple):
    confidence: float
    z: float
    row: float


class Work(NamedTuple):
    """A place is a position in the tree. Raising a subtree changes the node that is in it."""

    tests: Tests
    fanout: Ints
    counts: Ints
    node_at: Ints
    starts: Ints
    """With `ends`, the stretch of `order` that holds each place's rows."""
    ends: Ints
    estimates: Floats
    records: Floats
    """(rows, tested columns + 2)"""
    order: Ints
    spare: Ints


def pessimistic(rows: Rows, rules: Rules) -> Draft:
    draft, row = grow(rows, rules), rules.layout.row
    draft = draft.arranged(split=cheapest(draft, errors(draft.counts) / row, _COLLAPSE_SLACK))
    if len(draft) == 1:
        return draft
    tree, confidence = draft.to_tree(rows.spec, rules), rules.settings.confidence
    tests, node_at = tree.tests, np.arange(len(draft))
    starts, ends = np.zeros((2, len(draft)), np.int64)
    counts, estimates = draft.counts.copy(), np.zeros(len(draft))
    with _records(rows, tree.used, row) as held:
        work = Work(tests, draft.fanout, counts, node_at, starts, ends, estimates, *held)
        _prune(work, Pessimism(confidence, NormalDist().inv_cdf(1 - confidence), row))
    return replace(draft, counts=counts).arranged(node_at, split=tests.slot >= 0)


@contextmanager
def _records(rows: Rows, used: tuple[str, ...], row: float) -> Iterator[tuple[Array, Array, Array]]:
    """Raising needs the rows themselves: in memory if they fit, and otherwise paged from disk."""
    chunks, width = rows.map(partial(_as_records, row), used), len(used) + 2
    if rows.height * (width + 1) * 16 <= rows.resources.memory_limit // 2:
        yield np.concatenate(list(chunks)), np.arange(rows.height), np.arange(rows.height)
        return
    with rows.resources.scratch.borrowed() as folder:
        spill, start = Spill(folder), 0
        for chunk in chunks:
            spill.place("records", start * width, chunk.ravel())
            for name in ("order", "spare"):
                spill.place(name, start, np.arange(start, start + len(chunk)))
            start += len(chunk)
        records = spill.mapped("records", np.float64).reshape(-1, width)
        yield records, spill.mapped("order", np.int64), spill.mapped("spare", np.int64)


def _as_records(row: float, batch: Batch) -> Floats:
    weights = batch.row_weights() * row
    return np.stack([*batch.columns.values(), batch.labels, weights], axis=1, dtype=np.float64)


@kernel
def _prune(work: Work, pessimism: Pessimism) -> None:
    # A stack of places: to be visited or, as ~place, to be judged once their children are.
    stack, height = np.zeros(len(work.fanout) + 1, np.int64), 1
    extra, touched = np.zeros_like(work.counts), np.zeros(len(work.fanout), np.int64)
    work.ends[0] = len(work.order)
    while height:
        height -= 1
        visiting = stack[height] >= 0
        place = stack[height] if visiting else ~stack[height]
        node = work.node_at[place]
        children = range(
            work.tests.first_child[node], work.tests.first_child[node] + work.fanout[node]
        )
        if visiting:
            _visit(work, place)
            work.estimates[place] = _estimate(work.counts[node], pessimism)
            if work.tests.slot[node] >= 0:
                stack[height], height = ~place, height + 1
                for child in children:
                    stack[height], height = child, height + 1
            continue
        as_leaf, as_tree, largest, most = work.estimates[place], 0.0, 0, -1
        for child in children:
            as_tree += work.estimates[child]
            if weight_of(work.counts[work.node_at[child]]) >= most:
                largest, most = child, weight_of(work.counts[work.node_at[child]])
        as_branch = _estimate_raised(work, place, largest, pessimism, extra, touched)
        if as_leaf <= min(as_tree, as_branch) + _PRUNE_SLACK:
            work.tests.slot[node] = -1
        elif as_branch <= as_tree + _PRUNE_SLACK:
            work.node_at[place] = work.node_at[largest]
            stack[height], height = place, height + 1
        else:
            work.estimates[place] = as_tree


@routine
def _visit(work: Work, place: int) -> None:
    """Count the place's rows, and share them out among its children."""
    tests, node, start, end = work.tests, work.node_at[place], work.starts[place], work.ends[place]
    clear(work.counts[node])
    for row in work.order[start:end]:
        work.counts[node, int(work.records[row, _LABEL])] += int(work.records[row, _WEIGHT])
    slot, first = tests.slot[node], tests.first_child[node]
    if slot < 0:
        return
    ends, fanout = work.ends[first:], work.fanout[node]
    clear(ends[:fanout])
    for index in range(start, end):
        branch = branch_of(tests, node, work.records[work.order[index], slot])
        work.spare[index] = work.order[index] << _BRANCH_BITS | branch
        ends[branch] += 1
    at = start
    for branch in range(fanout):
        work.starts[first + branch], ends[branch], at = at, at, at + ends[branch]
    for packed in work.spare[start:end]:
        work.order[ends[packed & _BRANCH_MASK]] = packed >> _BRANCH_BITS
        ends[packed & _BRANCH_MASK] += 1


@routine
def _estimate_raised(
    work: Work, place: int, largest: int, pessimism: Pessimism, extra: Ints, touched: Ints
) -> float:
    """The estimate for the largest child's subtree, were it given its siblings' rows too."""
    tests, leaves = work.tests, 0
    before = work.order[work.starts[place] : work.starts[largest]]
    for siblings in (before, work.order[work.ends[largest] : work.ends[place]]):
        for row in siblings:
            node = work.node_at[largest]
            while tests.slot[node] >= 0:
                branch = branch_of(tests, node, work.records[row, tests.slot[node]])
                node = work.node_at[tests.first_child[node] + branch]
            if not weight_of(extra[node]):
                touched[leaves], leaves = node, leaves + 1
            extra[node, int(work.records[row, _LABEL])] += int(work.records[row, _WEIGHT])
    estimate = float(work.estimates[largest])
    for node in touched[:leaves]:
        add_to(extra[node], work.counts[node], 1)
        estimate += _estimate(extra[node], pessimism) - _estimate(work.counts[node], pessimism)
        clear(extra[node])
    return estimate


@routine
def _estimate(counts: Ints, pessimism: Pessimism) -> float:
    """The upper confidence limit of a leaf's errors."""
    most = 0
    for count in counts:
        most = max(most, count)
    size = weight_of(counts) / pessimism.row
    wrong = size - most / pessimism.row
    if not most:
        return 0.0
    if wrong >= 1:
        return _upper_limit(size, wrong, pessimism.z)
    # The normal approximation fails near 0, so interpolate up from the exact limit there.
    flawless = size * (1 - pessimism.confidence ** (1 / size))
    return float(flawless + wrong * (_upper_limit(size, 1.0, pessimism.z) - flawless))


@step
def _upper_limit(size: float, wrong: float, z: float) -> float:
    if wrong + 0.5 >= size:
        return max(size, wrong)
    share, squared = (wrong + 0.5) / size, z * z / size
    margin = z * np.sqrt(share * (1 - share) / size + squared / (4 * size))
    return float(size * (share + squared / 2 + margin) / (1 + squared))
