"""A nominal column as columns of 0 and 1, which can then be correlated with other columns."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pilah.arrays import Array, Floats
from pilah.columns import Batch, Column, Spec
from pilah.models.bayes.likelihoods import Frequencies, require, shares
from pilah.models.bayes.moments import Moments


class Indicators(Frequencies):
    """One indicator for each value that has rows, except the commonest, which the others imply."""

    @cached_property
    def codes(self) -> Array:
        totals = self.counts.sum(axis=0)
        return np.setdiff1d(np.flatnonzero(totals), totals.argmax())

    @cached_property
    def _patterns(self) -> Floats:
        """Shape (indicators, codes). For a missing or unseen cell, every indicator is missing."""
        known = np.append(self.counts.any(axis=0), [False, False])
        return np.where(known, np.equal.outer(self.codes, np.arange(len(known))), np.nan)

    def check(self, spec: Spec) -> None:
        require(self.cuts is None, self.column, "cannot have both cuts and indicators")
        super().check(spec)
        require(len(self.codes) > 0, self.column, "needs two values that have rows")

    def names(self, spec: Spec) -> list[str]:
        return [f"{self.column} = {spec[self.column].texts[code]}" for code in self.codes]

    def moments(self) -> Moments:
        """They follow from the counts, with no further pass over the rows."""
        means = shares(self.counts, shares(self.counts.sum(axis=0))).T[self.codes]
        counts = np.broadcast_to(self.counts.sum(axis=1), means.shape)
        columns = (Column(name=self.column, kind="continuous"),) * len(means)
        return Moments(columns, counts, means, counts * means * (1 - means))

    def cells(self, codes: Array) -> Floats:
        return self._patterns.take(codes, axis=1)


def design_matrix(
    continuous: Sequence[str], nominal: Sequence[Indicators], batch: Batch, rows: Array | slice
) -> Floats:
    """The continuous columns and then the indicators, for these rows: (columns, rows)."""
    numbers = (batch.columns[name][rows] for name in continuous)
    return np.vstack(
        [*numbers, *(each.cells(batch.columns[each.column][rows]) for each in nominal)]
    )
