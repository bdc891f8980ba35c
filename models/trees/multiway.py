"""Splits with a branch for each value, or for each range of values."""

import numpy as np

from pilah.arrays import Floats, Ints
from pilah.kernels import kernel, step
from pilah.models.trees.criteria import (
    MASS,
    SPREAD,
    TRIED,
    Contest,
    add_to,
    clear,
    mass,
    n_log_n,
    weight_of,
)
from pilah.models.trees.matrices import Matrices, span

EVERY_VALUE, POOL_RARE, JOIN_NEIGHBOURS = range(3)
"""What becomes of values with too few rows for a branch: they get one anyway if two others have
enough (C4.5), they share one, or they join the next value in order."""


@kernel
def search_multiway(
    contest: Contest, matrices: Matrices, missing_code: int, found: Floats, branches: Ints,
    policy: int,
) -> None:  # fmt: skip
    """Update `found` for the nodes of `matrices`, and give each of their values its branch.

    On entry `branches` is nonzero at the values where a range may begin.
    """
    sums = np.empty((len(matrices.codes) + 1, matrices.counts.shape[1]), np.int64)
    for index in range(len(matrices.starts) - 1):
        node, start, end = span(matrices, index)
        present_end, least = end - (matrices.codes[end - 1] == missing_code), contest.least[node]
        counts = matrices.counts[start:present_end]
        count = _allot(counts, least, policy, branches[start:present_end], sums)
        if present_end < end:
            missing = matrices.counts[present_end]
            branch = _best_branch(contest.criterion, sums[:count], missing) if count > 1 else count
            count = _put(sums, count, branch, missing)
            branches[present_end] = branch
        split, spread, large = 0.0, n_log_n(weight_of(contest.totals[node])), 0
        for branch in range(count):
            split += mass(contest.criterion, sums[branch])
            spread -= n_log_n(weight_of(sums[branch]))
            large += weight_of(sums[branch]) >= least
        if large >= 2 and split < found[node, MASS] - contest.margin[node]:
            found[node, MASS], found[node, SPREAD], found[node, TRIED] = split, spread, 1


@step
def _allot(counts: Ints, least: float, policy: int, branches: Ints, sums: Ints) -> int:
    """Give each value a branch, sum the branches' counts, and return how many there are."""
    count = 0
    for value in range(len(counts)):
        if policy == JOIN_NEIGHBOURS:
            begins = not count or (branches[value] != 0 and weight_of(sums[count - 1]) >= least)
            branches[value] = count if begins else count - 1
        else:
            rare = policy == POOL_RARE and weight_of(counts[value]) < least
            branches[value] = -1 if rare else count
        if branches[value] >= 0:
            count = _put(sums, count, branches[value], counts[value])
    pool = count
    for value in range(len(counts)):
        if branches[value] < 0:
            branches[value], count = pool, _put(sums, count, pool, counts[value])
    if policy != EVERY_VALUE and count > 1 and weight_of(sums[count - 1]) < least:
        count -= 1
        add_to(sums[count - 1], sums[count], 1)
        for value in range(len(counts)):
            branches[value] = min(branches[value], count - 1)
    return count


@step
def _put(sums: Ints, count: int, branch: int, counts: Ints) -> int:
    """Add to a branch, which may be the next new one, and return the number of branches."""
    if branch == count:
        clear(sums[branch])
    add_to(sums[branch], counts, 1)
    return max(count, branch + 1)


@step
def _best_branch(criterion: int, sums: Ints, missing: Ints) -> int:
    """The branch whose mass the missing rows raise least, the larger one on a tie."""
    best, best_key = 0, (np.inf, 0)
    for branch in range(len(sums)):
        before = mass(criterion, sums[branch])
        add_to(sums[branch], missing, 1)
        key = (mass(criterion, sums[branch]) - before, -weight_of(sums[branch]))
        add_to(sums[branch], missing, -1)
        if key < best_key:
            best, best_key = branch, key
    return best
