"""The storage interface that learners are handed: encoded, labelled rows, chunk by chunk."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate
from math import frexp, ldexp
from typing import TypeVar

import numpy as np

from pilah.arrays import Floats
from pilah.columns import Batch, Spec
from pilah.resources import Resources, Threads
from pilah.rows.hashing import one_in
from pilah.tallies import count_each

Result = TypeVar("Result")
Chunk = Callable[[Sequence[str]], Batch]
"""Produces its rows with the named features, in whichever process calls it."""
Maker = Callable[[Batch, Sequence[str]], Batch]
"""Makes the named features from a batch that has the columns they need."""
Needs = Callable[[Sequence[str]], Sequence[str]]


@dataclass(frozen=True)
class Rows:
    """Rows that may be in memory, streamed from their table or spread over a cluster.

    How they are chunked varies with the resources, so no result may depend on it.
    """

    spec: Spec
    chunks: tuple[Chunk, ...]
    resources: Resources
    in_memory: bool = False
    keyed: bool = False
    """Whether rows have keys, so that a sample can go by draws and ignore their order."""

    @classmethod
    def of(cls, spec: Spec, batches: Sequence[Batch], resources: Resources) -> "Rows":
        local = replace(resources, workers=Threads())
        return cls(spec, tuple(batch.select for batch in batches), local, in_memory=True)

    def map(
        self, function: Callable[[Batch], Result], columns: Sequence[str] | None = None
    ) -> Iterator[Result]:
        """Apply the function to every batch, in parallel, reading only these features."""
        names = self.spec.names if columns is None else columns
        return self.resources.workers.map(partial(_apply, function, names), self.chunks)

    def load(self, columns: Sequence[str] | None = None) -> Batch:
        """All the rows as one batch in memory."""
        return Batch.concat(list(self.map(lambda batch: batch, columns)))

    def cached(self) -> "Rows":
        """The same rows, held in memory so that passes do not read or filter them again."""
        held = Rows.of(self.spec, list(self.map(lambda batch: batch)), self.resources)
        return replace(held, keyed=self.keyed)

    @cached_property
    def _totals(self) -> tuple[tuple[int, ...], Floats, bool]:
        heights, totals, weighted = zip(
            *self.map(partial(_total, len(self.spec.classes)), ()), strict=True
        )
        return heights, np.sum(totals, axis=0, dtype=np.float64), any(weighted)

    @property
    def height(self) -> int:
        return sum(self._totals[0])

    @property
    def class_totals(self) -> Floats:
        """The weight of each class. A class of the spec may have none in a subset."""
        return self._totals[1]

    @property
    def weighted(self) -> bool:
        return self._totals[2]

    def holdout(self, share: float) -> tuple["Rows", "Rows"]:
        """The rows to learn from, and about `share` of all to validate on."""
        return self.between((share, 1)), self.between((0, share))

    def folds(self, count: int) -> list[tuple["Rows", "Rows"]]:
        """For each of `count` folds, the other rows and the fold's own."""
        bounds = [(fold / count, (fold + 1) / count) for fold in range(count)]
        return [(self.between((0, a), (b, 1)), self.between((a, b))) for a, b in bounds]

    def sample(self, size: int) -> "Rows":
        """Up to about `size` of the rows, in memory."""
        if self.height <= size:
            return self.cached()
        if self.keyed:
            return self.between((0, size / self.height)).cached()
        stride, offsets = -(-self.height // size), accumulate(self._totals[0], initial=0)
        thinners = (partial(_thin, stride, offset) for offset in offsets)
        chunks = map(partial(partial, _compose), thinners, self.chunks)
        return replace(self, chunks=tuple(chunks)).cached()

    def between(self, *ranges: tuple[float, float]) -> "Rows":
        """The rows whose draws fall in these ascending ranges, drawn anew over [0, 1)."""
        return self._through(partial(keep_draws, ranges))

    def reweighted(self, class_factors: Floats) -> "Rows":
        """The rows with each one's weight multiplied by its class's factor."""
        total = float(self.class_totals @ class_factors)
        return self._through(partial(_reweigh, class_factors, total))

    def select(self, names: Sequence[str]) -> "Rows":
        return replace(self, spec=self.spec.select(names))

    def transform(self, spec: Spec, make: Maker, needs: Needs) -> "Rows":
        """Rows described by `spec`. A pass makes only the features that it asks for."""
        chunks = (partial(_transform, make, needs, chunk) for chunk in self.chunks)
        return replace(self, spec=spec, chunks=tuple(chunks))

    def _through(self, function: Callable[[Batch], Batch]) -> "Rows":
        chunks = (partial(_compose, function, chunk) for chunk in self.chunks)
        return replace(self, chunks=tuple(chunks))


def on_grid(weights: Floats, most: float) -> Floats:
    """Round weights so that any sum of them, up to about `most`, is exact."""
    quantum = ldexp(1.0, frexp(most)[1] - 51)
    return np.maximum(np.round(weights / quantum), 1.0) * quantum


def keep_draws(ranges: Sequence[tuple[float, float]], batch: Batch) -> Batch:
    """The batch's rows whose draws fall in the ranges, with the ranges stretched over [0, 1)."""
    draws = batch.draws
    rows = np.flatnonzero(np.any([(draws >= low) & (draws < high) for low, high in ranges], axis=0))

    def stretch() -> Floats:
        passed = sum(np.clip(draws[rows] - low, 0, high - low) for low, high in ranges)
        share = passed / sum(high - low for low, high in ranges)
        return np.minimum(share, np.nextafter(1.0, 0.0))

    return replace(batch.take(rows), draw=stretch)


def _thin(stride: int, offset: int, batch: Batch) -> Batch:
    return batch.take(one_in(stride, offset, batch.height))


def _apply(function: Callable[[Batch], Result], names: Sequence[str], chunk: Chunk) -> Result:
    return function(chunk(names))


def _compose(function: Callable[[Batch], Batch], chunk: Chunk, names: Sequence[str]) -> Batch:
    return function(chunk(names))


def _transform(make: Maker, needs: Needs, chunk: Chunk, names: Sequence[str]) -> Batch:
    return make(chunk(needs(names)), names)


def _total(classes: int, batch: Batch) -> tuple[int, Floats, bool]:
    if batch.weights is None:
        return batch.height, count_each(batch.labels, classes).astype(np.float64), False
    return batch.height, np.bincount(batch.labels, batch.weights, classes).astype(np.float64), True


def _reweigh(class_factors: Floats, total: float, batch: Batch) -> Batch:
    factors = class_factors[batch.labels]
    weights = factors if batch.weights is None else factors * batch.weights
    return replace(batch, weights=on_grid(weights, total))
