"""Exact inference in a belief network for many rows at once, by variable elimination."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import prod
from string import ascii_uppercase

import numpy as np

from pilah.arrays import Array, Floats, Mask
from pilah.models.bayes.likelihoods import logarithm

_CELLS_AT_ONCE = 1 << 21
_MOST_ROWS_AT_ONCE = 1 << 14


@dataclass(frozen=True)
class Factor:
    """Numbers of shape (classes, rows, values of each column in `scope`).

    Either of the first two axes has length one if the numbers are the same along it.
    """

    scope: tuple[str, ...]
    values: Floats

    @cached_property
    def logs(self) -> Floats:
        return logarithm(self.values)

    def given(self, codes: Mapping[str, Array], hidden: Collection[str]) -> "Factor":
        """A table's entries at each row's codes, for every value of the hidden columns."""
        known = [axis for axis, name in enumerate(self.scope) if name not in hidden]
        if not known:
            return self
        table = np.moveaxis(
            self.values[:, 0], [axis + 1 for axis in known], range(1, len(known) + 1)
        )
        values = table[np.index_exp[:] + tuple(codes[self.scope[axis]] for axis in known)]
        return Factor(tuple(name for name in self.scope if name in hidden), values)

    def log_at(self, codes: Mapping[str, Array]) -> Floats:
        """The logarithm of a table's entry at each row's codes: (classes, rows)."""
        places = np.zeros(1, np.intp)
        for name, size in zip(self.scope, self.values.shape[2:], strict=True):
            places = places * size + codes[name]
        return self.logs.reshape(len(self.values), -1).take(places, axis=1)


@dataclass(frozen=True)
class Network:
    """The tables whose product is the joint probability of the class and the columns."""

    tables: tuple[Factor, ...]
    sizes: Mapping[str, int]
    classes: int

    @cached_property
    def plan(self) -> tuple[tuple[str, ...], int]:
        return elimination_order([table.scope for table in self.tables], self.sizes)

    def log_joint(
        self, codes: Mapping[str, Array], missing: Mapping[str, Mask], height: int
    ) -> Floats:
        """log P(class, the row's cells), summed over every value of each missing one."""
        scores = np.empty((self.classes, height))
        incomplete = reduce(np.logical_or, missing.values(), np.zeros(height, bool))
        fitting = max(_CELLS_AT_ONCE // (self.classes * self.plan[1]), 1)
        for chosen, step in ((~incomplete, _MOST_ROWS_AT_ONCE), (incomplete, fitting)):
            alike = np.flatnonzero(chosen)
            for start in range(0, len(alike), step):
                rows = alike[start : start + step]
                holes = {name: lacks[rows] for name, lacks in missing.items()}
                hidden = {name: lacks for name, lacks in holes.items() if lacks.any()}
                block = {name: cells[rows] for name, cells in codes.items()}
                scores[:, rows] = self._eliminate(block, hidden, len(rows))
        return scores

    def _eliminate(
        self, codes: Mapping[str, Array], hidden: Mapping[str, Mask], height: int
    ) -> Floats:
        """Sum out each column that some row lacks, over all its values in the rows that do."""
        scores = np.zeros((self.classes, height))
        ranks = {name: rank for rank, name in enumerate(self.plan[0]) if name in hidden}
        tables: dict[str, list[Factor]] = defaultdict(list)
        for table in self.tables:
            if unknown := [name for name in table.scope if name in hidden]:
                tables[min(unknown, key=ranks.__getitem__)].append(table)
            else:
                scores += table.log_at(codes)

        messages: dict[str, list[Factor]] = defaultdict(list)
        for name in ranks:
            possible = (codes[name][:, None] == np.arange(self.sizes[name])) | hidden[name][:, None]
            product = Factor((name,), possible[None].astype(np.float64))
            bucket = [*messages.pop(name, []), *(t.given(codes, hidden) for t in tables[name])]
            bucket.sort(key=lambda factor: len(factor.scope))
            for factor in bucket:
                product = _multiply(product, factor, name if factor is bucket[-1] else None)
                # Sizes move into the scores as they arise, so that no product underflows.
                sums = product.values.sum(axis=tuple(range(2, product.values.ndim)), keepdims=True)
                scores += logarithm(sums.reshape(sums.shape[:2]))
                np.divide(product.values, np.where(sums > 0, sums, 1.0), out=product.values)
            if product.scope:
                messages[min(product.scope, key=ranks.__getitem__)].append(product)
        return scores


def elimination_order(
    scopes: Sequence[Sequence[str]], sizes: Mapping[str, int]
) -> tuple[tuple[str, ...], int]:
    """A good order in which to sum out all the columns, and the most cells a row then needs.

    Each step takes the column with the fewest neighbours, so a tree goes from its leaves inwards.
    """
    neighbours: dict[str, set[str]] = {name: set() for name in sorted(sizes)}
    for scope in scopes:
        for name in scope:
            neighbours[name] |= set(scope) - {name}
    order = [name for name, others in neighbours.items() if not others]
    neighbours = {name: others for name, others in neighbours.items() if others}
    widest = max(sizes.values(), default=1)
    while neighbours:
        name = min(neighbours, key=lambda name: len(neighbours[name]))
        others = neighbours.pop(name)
        for other in others:
            neighbours[other] = (neighbours[other] | others) - {name, other}
        if len(others) > 1:
            widest = max(widest, sizes[name] * prod(sizes[other] for other in others))
        order.append(name)
    return tuple(order), widest


def _multiply(a: Factor, b: Factor, summed: str | None) -> Factor:
    """The product of two factors, with one column summed out if it is named."""
    axes = dict(zip(dict.fromkeys((*a.scope, *b.scope)), ascii_uppercase, strict=False))
    scope = tuple(name for name in axes if name != summed)
    subscripts = ("".join(axes[name] for name in names) for names in (a.scope, b.scope, scope))
    formula = "cr{},cr{}->cr{}".format(*subscripts)
    by_matmul = summed is not None and b.values.shape[1] == 1
    return Factor(scope, np.einsum(formula, a.values, b.values, optimize=by_matmul))
