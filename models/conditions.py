"""Tests on one column, and the rules that are made of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from pilah.arrays import Array, Floats, Ints, Mask
from pilah.columns import Batch


@dataclass(frozen=True)
class Range:
    """Holds for a continuous cell with low < x <= high, and for a missing one if `missing`."""

    column: str
    low: float = -inf
    high: float = inf
    missing: bool = False

    def holds(self, cells: Array) -> Mask:
        inside: Mask = (cells > self.low) & (cells <= self.high)
        return inside | np.isnan(cells) if self.missing else inside


@dataclass(frozen=True)
class Among:
    """Holds for a coded cell that is one of `codes` or, if `negated`, none of them.

    The column's missing and unseen codes count like any other.
    """

    column: str
    codes: frozenset[int]
    negated: bool = False

    def holds(self, cells: Array) -> Mask:
        # The last answer stands for every higher code.
        answers = np.full(max(self.codes, default=0) + 2, self.negated)
        answers[list(self.codes)] = not self.negated
        return answers.take(cells, mode="clip")


Condition = Range | Among
Conjunction = tuple[Condition, ...]


@dataclass(frozen=True)
class Rule:
    """Conditions that must all hold, at most one per column, and the answer when they do."""

    conditions: Conjunction
    counts: Floats
    """Training weight of each class that the rule decided."""
    shares: Floats
    """The probabilities that it answers with."""


def first_to_hold(conjunctions: Sequence[Conjunction], batch: Batch) -> Ints:
    """For each row, the place of the first conjunction that holds. The last takes what is left."""
    first = np.full(batch.height, len(conjunctions) - 1)
    undecided = np.arange(batch.height)
    for place, conditions in enumerate(conjunctions[:-1]):
        rows = undecided
        for condition in conditions:
            rows = rows[condition.holds(batch.columns[condition.column][rows])]
        first[rows] = place
        undecided = undecided[first[undecided] > place]
    return first


def merge(conditions: Iterable[Condition]) -> Conjunction:
    """The same conjunction with one condition per column, in order of first mention."""
    merged: dict[str, Condition] = {}
    for condition in conditions:
        earlier = merged.get(condition.column)
        merged[condition.column] = _both(earlier, condition) if earlier else condition
    return tuple(merged.values())


def _both(a: Condition, b: Condition) -> Condition:
    if isinstance(a, Range) and isinstance(b, Range):
        return Range(a.column, max(a.low, b.low), min(a.high, b.high), a.missing and b.missing)
    assert isinstance(a, Among) and isinstance(b, Among)
    if a.negated and b.negated:
        return Among(a.column, a.codes | b.codes, negated=True)
    listed, other = (b, a) if a.negated else (a, b)
    return Among(a.column, listed.codes - other.codes if other.negated else a.codes & b.codes)
