"""The best way to divide a nominal column's values in two.

Up to `MOST_EXHAUSTIVE` values the answer is exact. Beyond, values are ordered by their class
shares and the best prefix is taken: exact for two classes unless `min_leaf` binds (Breiman et
al., 1984), and for more classes an order along the direction in which the shares vary most
(after Coppersmith, Hong and Hosking, 1999). Missing counts as one more value.
"""

from typing import NamedTuple

import numpy as np

from pilah.arrays import Floats, Ints
from pilah.kernels import lean_kernel, step
from pilah.models.trees.criteria import (
    MASS,
    SPREAD,
    TRIED,
    Contest,
    add_to,
    binary_spread,
    clear,
    mass,
    sides_mass,
    weight_of,
)
from pilah.models.trees.matrices import Matrices, span

MOST_EXHAUSTIVE = 12
_POWER_ITERATIONS = 3


class Room(NamedTuple):
    """Working arrays, so that no search allocates."""

    groups: Ints
    """(values, classes): the counts of groups of values that stay together."""
    group_of: Ints
    side: Ints
    """The best side for each group."""
    order: Ints
    keys: Floats
    sides: Ints
    """(2, classes)"""
    directions: Floats
    """(2, classes)"""


def search_subsets(
    contest: Contest, matrices: Matrices, missing_code: int, found: Floats, branches: Ints,
    wary: bool,
) -> None:  # fmt: skip
    """Update `found` for the nodes of `matrices`, and give each of their values its branch.

    If `wary`, each value past `MOST_EXHAUSTIVE` adds the Gini mass that chance alone would save.
    """
    most, classes = min(missing_code + 1, len(matrices.codes)), matrices.counts.shape[1]
    groups, sides = np.empty((most, classes), np.int64), np.empty((2, classes), np.int64)
    group_of, side, order = np.empty((3, most), np.int64)
    room = Room(groups, group_of, side, order, np.empty(most), sides, np.empty((2, classes)))
    _search(contest, matrices, missing_code, found, branches, wary, room)


@lean_kernel
def _search(
    contest: Contest, matrices: Matrices, missing_code: int, found: Floats, branches: Ints,
    wary: bool, room: Room,
) -> None:  # fmt: skip
    criterion = contest.criterion
    for index in range(len(matrices.starts) - 1):
        node, start, end = span(matrices, index)
        counts, total = matrices.counts[start:end], contest.totals[node]
        margin = contest.margin[node]
        size, classes = weight_of(total), 0
        for count in total:
            classes += count > 0
        excess = max(len(counts) - (matrices.codes[end - 1] == missing_code) - MOST_EXHAUSTIVE, 0)
        chance = 0.0
        if wary and excess:
            chance = excess * contest.row * mass(criterion, total) / size / max(classes - 1, 1)
        bar = found[node, MASS] - chance
        # The search is far smaller without a least size, and its answer usually meets it anyway.
        for attempt in range(2 if len(counts) > 1 and bar > margin else 0):
            groups = room.groups[: _group(counts, not attempt, room)]
            least = contest.least[node] if attempt else 1.0
            if excess or (classes == 2 and not attempt):
                best = _try_prefixes(criterion, groups, total, least, bar, margin, room)
            else:
                best = _try_all(criterion, groups, least, bar, margin, room)
            if best == bar:
                break
            left = _assign(counts, room, branches[start:end])
            if min(left, size - left) >= contest.least[node]:
                found[node, MASS], found[node, SPREAD] = best + chance, binary_spread(left, size)
                found[node, TRIED] = len(counts) - 1
                break


@step
def _assign(counts: Ints, room: Room, branches: Ints) -> int:
    """Give each value its group's side, the first going left, and return the left's weight."""
    left = 0
    for value in range(len(counts)):
        branches[value] = room.side[room.group_of[value]] ^ room.side[room.group_of[0]]
        left += weight_of(counts[value]) * (1 - branches[value])
    return left


@step
def _group(counts: Ints, merging: bool, room: Room) -> int:
    """Copy the values to groups. Those of one class alone may merge: no best split parts them."""
    pure_group, count = room.sides[0], 0
    clear(pure_group)
    for value in range(len(counts)):
        classes, only = 0, 0
        for label in range(counts.shape[1]):
            classes += counts[value, label] > 0
            only += label * (counts[value, label] > 0)
        pure = merging and classes == 1
        group = pure_group[only] - 1 if pure and pure_group[only] else count
        if group == count:
            clear(room.groups[group])
            count += 1
        if pure:
            pure_group[only] = group + 1
        add_to(room.groups[group], counts[value], 1)
        room.group_of[value] = group
    return count


@step
def _try_all(
    criterion: int, groups: Ints, least: float, best: float, margin: float, room: Room
) -> float:
    """Branch and bound. Groups not yet placed add at least the mass that they have apart."""
    last, placed, apart, sides = len(groups) - 1, room.order, room.keys, room.sides
    apart[last] = 0.0
    for group in range(last, 0, -1):
        apart[group - 1] = apart[group] + mass(criterion, groups[group])
    clear(sides[0])
    clear(sides[1])
    group, placed[0] = 0, -1
    while group >= 0:
        if placed[group] >= 0:
            add_to(sides[placed[group]], groups[group], -1)
        placed[group] += 1
        if placed[group] > min(group, 1):  # The first group stays left: mirrors add nothing.
            group -= 1
            continue
        add_to(sides[placed[group]], groups[group], 1)
        floor = mass(criterion, sides[0]) + mass(criterion, sides[1]) + apart[group]
        if floor < best - margin and group < last:
            group += 1
            placed[group] = -1
        elif floor < best - margin and min(weight_of(sides[0]), weight_of(sides[1])) >= least:
            best = floor
            for member in range(len(groups)):
                room.side[member] = placed[member]
    return best


@step
def _try_prefixes(
    criterion: int, groups: Ints, total: Ints, least: float, best: float, margin: float, room: Room
) -> float:
    apart = 0.0
    for group in range(len(groups)):
        apart += mass(criterion, groups[group])
    if apart >= best - margin:
        return best
    order, left = room.order[: len(groups)], room.sides[0]
    size, left_size, cut = weight_of(total), 0, 0
    _project(groups, total, room.directions[0], room.directions[1], room.keys)
    _sort(order, room.keys)
    clear(left)
    for place in range(len(groups) - 1):
        add_to(left, groups[order[place]], 1)
        left_size += weight_of(groups[order[place]])
        if min(left_size, size - left_size) >= least:
            split = sides_mass(criterion, left, left, total, left, 0)
            if split < best - margin:
                best, cut = split, place + 1
    for place in range(len(groups)):
        room.side[order[place]] = place >= cut
    return best


@step
def _project(groups: Ints, total: Ints, direction: Floats, turned: Floats, keys: Floats) -> None:
    """Each group's class shares along their first principal component, by power iteration."""
    classes, size = len(total), weight_of(total)
    for label in range(classes):
        direction[label] = -(float(total[label]) ** 2) / size
    for group in range(len(groups)):
        inverse = 1.0 / weight_of(groups[group])
        for label in range(classes):
            direction[label] += float(groups[group, label]) ** 2 * inverse
    most = 0
    for label in range(classes):
        most = label if direction[label] > direction[most] else most
    for label in range(classes):
        turned[label] = label == most
    for _ in range(1 if classes == 2 else _POWER_ITERATIONS):
        mean = 0.0
        for label in range(classes):
            direction[label], turned[label] = turned[label], 0.0
            mean += direction[label] * total[label] / size
        for group in range(len(groups)):
            key = 0.0
            for label in range(classes):
                key += direction[label] * groups[group, label]
            keys[group] = key = key / weight_of(groups[group]) - mean
            for label in range(classes):
                turned[label] += key * groups[group, label]


@step
def _sort(order: Ints, keys: Floats) -> None:
    """Shell's sort, which needs no room and is quickest at the few values of most nodes."""
    for place in range(len(order)):
        order[place] = place
    gap = 1
    while gap < len(order) // 4:
        gap = 3 * gap + 1
    while gap:
        for place in range(gap, len(order)):
            moved = order[place]
            while place >= gap and keys[order[place - gap]] > keys[moved]:
                order[place] = order[place - gap]
                place -= gap
            order[place] = moved
        gap //= 3
