"""Impurity, written once over class counts.

Every function gives a *mass*: the impurity times the weight of the rows. Masses add up across
branches, and never fall when rows are added, which is what lets searches skip candidates.
Counts are integers, so that no order of summing can change them.
"""

from typing import NamedTuple

import numpy as np

from pilah.arrays import Floats, Ints
from pilah.kernels import kernel, step, summing_step

GINI, ENTROPY, ERROR = range(3)

_SMALL = np.arange(8192.0)
_N_LOG_N = _SMALL * np.log2(np.maximum(_SMALL, 1))

# The columns of a `found` table, which holds the best split of each node on one column.
MASS, SPREAD, TRIED, LOW, HIGH, MISSING_LEFT = range(6)
FOUND_FIELDS = 6
"""SPREAD is the entropy mass of the branch sizes, or 0 if no split was found. TRIED counts the
admissible cuts, or the values that chose a side. A threshold lies between LOW and HIGH."""


class Contest(NamedTuple):
    """What a split must do at each of a level's nodes."""

    criterion: int
    totals: Ints
    """Weight by node and class."""
    least: Floats
    """The least weight on a branch."""
    margin: Floats
    """How much lower than the best so far a mass must be to replace it."""
    row: float
    """The count of one row."""


@step
def n_log_n(count: int) -> float:
    return float(_N_LOG_N[count] if count < len(_N_LOG_N) else count * np.log2(float(count)))


@summing_step
def _add(criterion: int, summary: float, count: int) -> float:
    if criterion == GINI:
        return summary + float(count) * float(count)
    return summary + n_log_n(count) if criterion == ENTROPY else max(summary, float(count))


@step
def _finish(criterion: int, summary: float, size: int) -> float:
    if criterion == GINI:
        return size - summary / max(size, 1)
    return n_log_n(size) - summary if criterion == ENTROPY else size - summary


@step
def mass(criterion: int, counts: Ints) -> float:
    size, summary = 0, 0.0
    for count in counts:
        size += count
        summary = _add(criterion, summary, count)
    return _finish(criterion, summary, size)


@step
def sides_mass(
    criterion: int, left: Ints, passed: Ints, total: Ints, moved: Ints, by: int
) -> float:
    """The mass of `left` plus that of `total - passed`, after `by × moved` changes sides.

    With `passed` equal to `left` this is a binary split. With more rows in it, it is a lower
    bound for every split that divides those extra rows.
    """
    left_size, right_size, left_summary, right_summary = 0, 0, 0.0, 0.0
    for label in range(len(total)):
        on_left = left[label] + by * moved[label]
        on_right = total[label] - passed[label] - by * moved[label]
        left_size += on_left
        right_size += on_right
        left_summary = _add(criterion, left_summary, on_left)
        right_summary = _add(criterion, right_summary, on_right)
    left_mass = _finish(criterion, left_summary, left_size)
    return left_mass + _finish(criterion, right_summary, right_size)


@step
def binary_spread(left_size: int, size: int) -> float:
    return n_log_n(size) - n_log_n(left_size) - n_log_n(size - left_size)


@step
def weight_of(counts: Ints) -> int:
    weight = 0
    for count in counts:
        weight += count
    return weight


@step
def add_to(counts: Ints, more: Ints, times: int) -> None:
    for label in range(len(counts)):
        counts[label] += times * more[label]


@step
def clear(counts: Ints) -> None:
    for label in range(len(counts)):
        counts[label] = 0


@kernel
def masses(criterion: int, counts: Ints) -> Floats:
    """The mass of each row of a (nodes, classes) matrix."""
    result = np.empty(len(counts))
    for node in range(len(counts)):
        result[node] = mass(criterion, counts[node])
    return result
