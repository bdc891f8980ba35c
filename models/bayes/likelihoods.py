"""The likelihood of one column given the class, as it is stored: counts, moments or word counts."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from pilah.arrays import Array, Floats, Record, StoredFloats
from pilah.columns import Batch, Column, Spec
from pilah.models.bayes.counts import Cuts, code_count, codes_of, count_tables
from pilah.models.bayes.scorecard import term_points
from pilah.models.bayes.words import occurrences
from pilah.models.views import Bell, Lookup, Words
from pilah.rows import Rows


class _Likelihood(Record):
    column: str
    weight: float = Field(1.0, gt=0, le=1e6)
    """Multiplies the log likelihood."""


class Gaussian(_Likelihood):
    """A normal density per class."""

    family: Literal["gaussian"] = "gaussian"
    means: StoredFloats
    deviations: StoredFloats

    def check(self, spec: Spec) -> None:
        shape = (len(spec.classes),)
        require(spec[self.column].kind == "continuous", self.column, "is not continuous")
        fitting = self.means.shape == self.deviations.shape == shape
        require(fitting, self.column, "needs one mean and one deviation per class")
        require(self.deviations.min() > 0, self.column, "needs deviations above zero")

    def term(self) -> Bell:
        return Bell(self.column, self.means, self.deviations, self.weight)

    def information(self, prior: Floats) -> float:
        """About what the column tells of the class, in nats, were it normal overall too."""
        unit = self.deviations.max()
        spreads, distances = self.deviations / unit, (self.means - prior @ self.means) / unit
        gain = np.log(prior @ (spreads**2 + distances**2)) / 2 - prior @ np.log(spreads)
        return float(np.clip(gain, 0, entropy(prior)))

    def held_out_points(self, batch: Batch) -> Floats:
        """One row hardly moves two parameters, so these are the usual points."""
        return term_points(self.term(), batch)


class _Multinomial(_Likelihood):
    counts: StoredFloats
    """Shape (classes, outcomes)."""
    smoothing: float = Field(ge=0)

    def probabilities(self) -> Floats:
        """P(outcome | class). An outcome that had no rows is as good as unseen, and gets zero."""
        seen = self.counts.any(axis=0)
        return shares(self.counts + self.smoothing * seen, shares(self.counts.sum(axis=0)))

    def information(self, prior: Floats) -> float:
        """The mutual information of outcome and class, in nats."""
        probabilities = self.probabilities()
        return max(float(entropy(prior @ probabilities) - prior @ entropy(probabilities)), 0.0)

    def _check_counts(self, spec: Spec, outcomes: int) -> None:
        check_counts(self.column, self.counts, (len(spec.classes), outcomes))

    def _points(self) -> Floats:
        return np.where(self.counts.any(axis=0), self.weight * logarithm(self.probabilities()), 0.0)

    def _held_out(self, batch: Batch, rows: Array, codes: Array, times: Floats) -> Floats:
        """Points for `times` uses of `codes` in `rows`, with each row taken out of the counts."""
        labels = batch.labels[rows]
        copies = 1.0 if batch.weights is None else np.minimum(batch.weights[rows], 1.0)
        own = np.minimum(times * copies, self.counts[labels, codes])
        totals = self.counts.sum(axis=1) + self.smoothing * self.counts.any(axis=0).sum()
        rest = totals[labels] - np.bincount(rows, own)[rows]
        own_points = np.log((self.counts[labels, codes] - own + self.smoothing) / rest)
        times = times * (self.counts.sum(axis=0)[codes] > own)
        return np.stack(
            [
                np.bincount(
                    rows, np.where(labels == label, own_points, points[codes]) * times, batch.height
                )
                for label, points in enumerate(self._points())
            ]
        )


class Frequencies(_Multinomial):
    """Counts of a coded column's values, or of a continuous column's ranges."""

    family: Literal["frequencies"] = "frequencies"
    cuts: StoredFloats | None = None

    def check(self, spec: Spec) -> None:
        self._check_counts(spec, outcome_count(spec[self.column], self.cuts))

    def term(self) -> Lookup:
        return Lookup(self.column, np.pad(self._points(), [(0, 0), (0, 2)]), self.cuts)

    def held_out_points(self, batch: Batch) -> Floats:
        """The points that each training row would get if it had not been counted."""
        codes = codes_of(batch.columns[self.column], self.cuts)
        rows = np.flatnonzero(codes < self.counts.shape[1])
        return self._held_out(batch, rows, codes[rows], np.ones(len(rows)))


class WordCounts(_Multinomial):
    """Counts of the words in a text column."""

    family: Literal["words"] = "words"
    words: tuple[str, ...]

    def check(self, spec: Spec) -> None:
        require(spec[self.column].kind == "text", self.column, "is not text")
        require(len(set(self.words)) == len(self.words), self.column, "repeats a word")
        self._check_counts(spec, len(self.words))

    def term(self) -> Words:
        return Words(self.column, self.words, self._points())

    def held_out_points(self, batch: Batch) -> Floats:
        rows, codes = occurrences(batch.columns[self.column], self.words)
        pairs, times = np.unique(rows * np.int64(len(self.words)) + codes, return_counts=True)
        return self._held_out(batch, *np.divmod(pairs, len(self.words)), times.astype(np.float64))


Likelihood = Annotated[Gaussian | Frequencies | WordCounts, Field(discriminator="family")]


def count_frequencies(
    rows: Rows, names: Sequence[str], cuts: Cuts, smoothing: float
) -> list[Frequencies]:
    """The likelihoods of these columns, but for any with one value, which cannot tell classes."""
    tables = count_tables(rows, [[name] for name in names], cuts)
    return [
        Frequencies(column=name, counts=table[:, :-2], smoothing=smoothing, cuts=cuts.get(name))
        for name, table in zip(names, tables, strict=True)
        if table[:, :-2].any(axis=0).sum() > 1
    ]


def outcome_count(column: Column, cuts: Floats | None) -> int:
    """The number of values or ranges, having checked that stored cuts suit the column."""
    if cuts is None:
        require(column.coded, column.name, "is neither nominal nor ordinal")
    else:
        require(column.kind == "continuous", column.name, "has cuts but is not continuous")
        require(cuts.ndim == 1 and (cuts[:-1] < cuts[1:]).all(), column.name, "has unsorted cuts")
    return code_count(column, cuts) - 2


def check_counts(name: str, counts: Floats, shape: tuple[int, ...]) -> None:
    require(counts.shape == shape, name, f"needs counts of shape {shape}")
    sound = ((counts >= 0) & (counts < 1e300)).all()
    require(sound, name, "has a count that is negative or impossibly large")


def require(holds: bool | np.bool_, name: str, fault: str) -> None:
    """Refuse stored parameters that scoring could not use safely."""
    if not holds:
        raise ValueError(f"column {name!r} {fault}")


def shares(counts: Floats, otherwise: Floats | float = 0.0) -> Floats:
    """The counts over their sum along the last axis, or `otherwise` where that is zero."""
    totals = counts.sum(axis=-1, keepdims=True)
    return np.where(totals > 0, counts / np.where(totals > 0, totals, 1.0), otherwise)


def logarithm(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def entropy(probabilities: Floats) -> Floats:
    """In nats, along the last axis."""
    logs = np.log(np.where(probabilities > 0, probabilities, 1.0))
    nats: Floats = -(probabilities * logs).sum(axis=-1)
    return nats
