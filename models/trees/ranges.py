"""Dividing sorted values into ranges: the four ways to discretise, as kernels.

Each takes distinct `values` in ascending order and their `counts` by class, and sets `begins`
to 1 at each value, other than the first, that starts a range.
"""

import numpy as np

from pilah.arrays import Floats, Ints
from pilah.kernels import kernel, routine
from pilah.models.trees.criteria import ENTROPY, add_to, clear, mass, sides_mass, weight_of
from pilah.models.trees.matrices import Matrices, span


@kernel
def equal_width(values: Floats, counts: Ints, bins: int, row: float, begins: Ints) -> None:
    width, previous = values[-1] / bins - values[0] / bins, 1.0
    for place in range(1, len(values)):
        current = min(max(np.ceil(values[place] / width - values[0] / width - 1e-9), 1.0), bins)
        begins[place], previous = current > previous, current


@kernel
def equal_frequency(values: Floats, counts: Ints, bins: int, row: float, begins: Ints) -> None:
    """Each range aims at an equal share of what is left, so a very common value wastes none."""
    left, filled = 0, 0
    for place in range(len(values)):
        left += weight_of(counts[place])
    for place in range(len(values)):
        weight = weight_of(counts[place])
        full = filled + weight / 2 > left / bins or len(values) - place < bins
        if filled and bins > 1 and full:
            begins[place], left, filled, bins = 1, left - filled, 0, bins - 1
        filled += weight


@kernel
def clusters(values: Floats, counts: Ints, bins: int, row: float, begins: Ints) -> None:
    """Exact one-dimensional k-means, by dynamic programming (Wang and Song, 2011).

    The best start of the last cluster never moves back as the prefix grows, so prefixes are
    solved coarsest first, each between the answers of its neighbours.
    """
    size, bins = len(values), min(bins, len(values))
    weight, moment = np.zeros(size + 1), np.zeros(size + 1)
    for place in range(size):
        scaled = (values[place] / 2 - values[size // 2] / 2) / (values[-1] / 2 - values[0] / 2)
        weight[place + 1] = weight[place] + weight_of(counts[place])
        moment[place + 1] = moment[place] + weight_of(counts[place]) * scaled
    explained, start = np.zeros((2, size + 1)), np.zeros((bins, size + 1), np.int64)
    for used in range(bins):
        before, now, stride = explained[used % 2], explained[1 - used % 2], 1
        while 2 * stride <= size:
            stride *= 2
        while stride:
            for end in range(stride, size + 1, 2 * stride):
                last = start[used, end + stride] if end + stride <= size else size
                now[end], start[used, end] = -np.inf, used
                for first in range(max(start[used, end - stride], used), min(last + 1, end)):
                    spread = (moment[end] - moment[first]) ** 2 / (weight[end] - weight[first])
                    if before[first] + spread > now[end] and (used or not first):
                        now[end], start[used, end] = before[first] + spread, first
            stride //= 2
    for used in range(bins - 1, 0, -1):
        size = start[used, size]
        begins[size] = 1


@kernel
def least_entropy(values: Floats, counts: Ints, bins: int, row: float, begins: Ints) -> None:
    """Cut where entropy falls most, for as long as Fayyad and Irani's MDL rule (1993) allows.

    `row` is the count that stands for one row.
    """
    room = np.empty((3, counts.shape[1]), np.int64)
    start, end = 0, len(values)
    while start < len(values):
        cut = _worthwhile_cut(counts[start:end], row, room[0], room[1], room[2])
        if cut:
            begins[start + cut], end = 1, start + cut
        else:
            start, end = end, end + 1
            while end < len(values) and not begins[end]:
                end += 1


@routine
def _worthwhile_cut(counts: Ints, row: float, total: Ints, left: Ints, right: Ints) -> int:
    clear(total)
    for place in range(len(counts)):
        add_to(total, counts[place], 1)
    best, cut = np.inf, 0
    clear(left)
    for place in range(1, len(counts)):
        add_to(left, counts[place - 1], 1)
        split = sides_mass(ENTROPY, left, left, total, left, 0)
        if split < best:
            best, cut = split, place
    clear(left)
    clear(right)
    for place in range(len(counts)):
        add_to(left if place < cut else right, counts[place], 1)
    classes, cost = 0, 0.0
    for side, sign in ((left, 1), (right, 1), (total, -1)):
        classes = 0
        for count in side:
            classes += count > 0
        cost += sign * classes * mass(ENTROPY, side) / max(weight_of(side), 1)
    cost += classes * np.log2(3.0) + np.log2(1 - 2 * 3.0**-classes)
    cost += np.log2(max(weight_of(total) / row - 1, 1.0))
    return cut if (mass(ENTROPY, total) - best) / row > cost else 0


METHODS = (equal_width, equal_frequency, clusters, least_entropy)


@kernel
def mark_ranges(
    method: int, matrices: Matrices, values: Floats, bins: int, row: float, begins: Ints
) -> None:
    """Discretise afresh at each node. `values` is by code, and stops before the missing one."""
    present = np.empty(len(values))
    for index in range(len(matrices.starts) - 1):
        _, start, end = span(matrices, index)
        end -= matrices.codes[end - 1] == len(values)
        for place in range(start, end):
            present[place - start] = values[matrices.codes[place]]
        arguments = present[: end - start], matrices.counts[start:end], bins, row, begins[start:end]
        if end - start < 2:
            continue
        if method == 0:
            equal_width(*arguments)
        elif method == 1:
            equal_frequency(*arguments)
        elif method == 2:
            clusters(*arguments)
        else:
            least_entropy(*arguments)
