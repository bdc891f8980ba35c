"""Encoded rows as a matrix of numbers on one scale, with nothing missing."""

from functools import cached_property

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat

from pilah.arrays import Array, Floats, Record
from pilah.columns import Batch, Column, Spec
from pilah.models.bayes.counts import count_tables
from pilah.models.bayes.moments import class_moments
from pilah.models.preparation.pooling import as_one_class
from pilah.models.views import Exhibit
from pilah.rows import Rows

_MOST_FLAGS = 100
_FARTHEST = 1e6
"""In deviations. Nothing is lost by stopping here, and squares stay finite."""


class Number(Record):
    """A continuous column, or the rank of an ordinal one, standardised. Unknown cells are 0."""

    column: str
    mean: float
    deviation: PositiveFloat
    ranks: NonNegativeInt | None = None
    """How many values an ordinal column has."""

    def of(self, cells: Array) -> Floats:
        known = cells if self.ranks is None else np.where(cells < self.ranks, cells, np.nan)
        with np.errstate(over="ignore"):
            standard = np.clip((known - self.mean) / self.deviation, -_FARTHEST, _FARTHEST)
        # Adding 0 turns −0 into 0, so that equal rows have equal bits to hash.
        return np.where(np.isnan(standard), 0.0, standard + 0.0)


class Flags(Record):
    """One input for each of these codes, which is 1 where the cell has it.

    A continuous column has the code 1 where it is missing.
    """

    column: str
    codes: tuple[NonNegativeInt, ...] = Field(min_length=1, max_length=_MOST_FLAGS)

    def of(self, cells: Array) -> Array:
        codes = np.isnan(cells) if cells.dtype.kind == "f" else cells
        return np.asarray(codes[:, None] == np.array(self.codes))


class Design(Record):
    """The numbers, then the flags, each in order of name so that column order is no input."""

    numbers: tuple[Number, ...]
    flags: tuple[Flags, ...]

    @classmethod
    def learn(cls, rows: Rows) -> "Design":
        pooled, columns = as_one_class(rows), sorted(rows.spec.columns, key=lambda c: c.name)
        coded = [column for column in columns if column.coded]
        moments = class_moments(pooled, [column.name for column in columns if not column.coded])
        numbers, flags, total = [], [], rows.class_totals.sum()
        figures = np.hstack([moments.counts, moments.means, moments.deviations(sample=False)])
        for name, (present, mean, deviation) in zip(moments.names, figures.tolist(), strict=True):
            numbers.append(Number(column=name, mean=mean, deviation=deviation or 1.0))
            if present < total * (1 - 1e-9):
                flags.append(Flags(column=name, codes=(1,)))
        tables = count_tables(pooled, [[column.name] for column in coded])
        for column, (weights,) in zip(coded, tables, strict=True):
            if column.kind == "ordinal":
                numbers.append(_ranks(column, weights[:-2]))
                weights[:-2] = 0
            commonest = np.argsort(-weights, kind="stable")[:_MOST_FLAGS]
            if codes := sorted(commonest[weights[commonest] > 0].tolist()):
                flags.append(Flags(column=column.name, codes=tuple(codes)))
        return cls(numbers=tuple(numbers), flags=tuple(flags))

    def check(self, spec: Spec) -> None:
        kinds = {column.name: column.kind for column in spec.columns}
        if any(kinds.get(name, "text") == "text" for name in self.columns):
            raise ValueError("the model has an input that is none of its columns")
        if not self.width:
            raise ValueError("the model has no inputs")

    @cached_property
    def columns(self) -> set[str]:
        return {number.column for number in self.numbers} | {flags.column for flags in self.flags}

    @cached_property
    def width(self) -> int:
        return len(self.numbers) + sum(len(flags.codes) for flags in self.flags)

    def matrix(self, batch: Batch) -> Floats:
        """Shape (rows, width)."""
        matrix, start = np.empty((batch.height, self.width)), len(self.numbers)
        for place, number in enumerate(self.numbers):
            matrix[:, place] = number.of(batch.columns[number.column])
        for flags in self.flags:
            matrix[:, start : start + len(flags.codes)] = flags.of(batch.columns[flags.column])
            start += len(flags.codes)
        return matrix

    def names(self, spec: Spec) -> list[str]:
        """Each input in words."""
        names = [f"{number.column} (standardised)" for number in self.numbers]
        for flags in self.flags:
            texts = spec[flags.column].texts
            tests = (f"= {texts[c]}" if c < len(texts) else "is missing" for c in flags.codes)
            names += [f"{flags.column} {test}" for test in tests]
        return names

    def summary(self, title: str, facts: dict[str, str | int | float]) -> Exhibit:
        counts = {"standardised inputs": len(self.numbers)}
        counts["0/1 inputs"] = self.width - len(self.numbers)
        return Exhibit(title, ("property", "value"), (*facts.items(), *counts.items()))


def _ranks(column: Column, weights: Floats) -> Number:
    ranks, shares = np.arange(len(weights)), weights / (weights.sum() or 1)
    mean = float(shares @ ranks)
    deviation = float(shares @ (ranks - mean) ** 2) ** 0.5
    return Number(column=column.name, mean=mean, deviation=deviation or 1.0, ranks=len(weights))
