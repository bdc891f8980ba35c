"""A rule list as it is stored and scored."""

from functools import cached_property
from math import inf, isfinite
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, model_validator

from pilah.arrays import Floats, Record
from pilah.columns import Batch
from pilah.models.base import ShareClassifier
from pilah.models.conditions import Among, Condition, Range, Rule
from pilah.models.views import RuleList


class StoredRange(Record):
    """A `Range` without its infinities, which JSON cannot hold."""

    column: str
    above: float | None
    at_most: float | None
    missing: bool
    only_missing: bool

    @property
    def condition(self) -> Range:
        low = -inf if self.above is None else self.above
        high = inf if self.at_most is None else self.at_most
        return Range(self.column, inf if self.only_missing else low, high, self.missing)


class StoredAmong(Record):
    column: str
    codes: tuple[NonNegativeInt, ...]
    negated: bool

    @property
    def condition(self) -> Among:
        return Among(self.column, frozenset(self.codes), self.negated)


def stored(condition: Condition) -> StoredRange | StoredAmong:
    if isinstance(condition, Among):
        codes = tuple(sorted(condition.codes))
        return StoredAmong(column=condition.column, codes=codes, negated=condition.negated)
    return StoredRange(
        column=condition.column,
        above=condition.low if isfinite(condition.low) else None,
        at_most=condition.high if isfinite(condition.high) else None,
        missing=condition.missing,
        only_missing=condition.low == inf,
    )


class StoredRule(Record):
    conditions: tuple[StoredRange | StoredAmong, ...]
    counts: tuple[NonNegativeFloat, ...]
    """The training weight of each class that the rule decided, after those before it."""


class RulesModel(ShareClassifier):
    """The first rule that holds answers with the class shares of the rows that it decided."""

    form: ClassVar[str] = "rules"

    rules: tuple[StoredRule, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.rules[-1].conditions:
            raise ValueError("the last rule must have no conditions")
        columns = {column.name: column for column in self.spec.columns}
        for rule in self.rules:
            if len(rule.counts) != len(self.spec.classes) or not 0 < sum(rule.counts) < inf:
                raise ValueError("each rule needs a count for each class, and some rows")
            if len({test.column for test in rule.conditions}) != len(rule.conditions):
                raise ValueError("a rule tests a column twice")
            for test in rule.conditions:
                column = columns.get(test.column)
                if not column or not (
                    column.coded and max(test.codes, default=0) < column.bin_count
                    if isinstance(test, StoredAmong)
                    else column.kind == "continuous"
                ):
                    raise ValueError(f"a rule's test does not fit the column {test.column!r}")
        return self

    @cached_property
    def used(self) -> tuple[str, ...]:
        tested = {test.column for rule in self.rules for test in rule.conditions}
        return tuple(name for name in self.spec.names if name in tested)

    @cached_property
    def _counts(self) -> Floats:
        return np.array([rule.counts for rule in self.rules])

    @cached_property
    def _shares(self) -> Floats:
        return np.asarray(self._counts / self._counts.sum(axis=1, keepdims=True))

    @cached_property
    def listed(self) -> RuleList:
        tests = (tuple(test.condition for test in rule.conditions) for rule in self.rules)
        return RuleList(tuple(map(Rule, tests, self._counts, self._shares)))

    def posteriors(self, batch: Batch) -> Floats:
        return self._shares.T.take(self.listed.fired(batch), axis=1)

    def importances(self) -> dict[str, float]:
        """Each rule's fall in Gini impurity among the rows that reach it, shared by its columns."""

        def purity(counts: Floats) -> Floats:
            return np.asarray((counts**2).sum(axis=1) / counts.sum(axis=1))

        reaching = purity(self._counts[::-1].cumsum(axis=0)[::-1])
        gains = np.maximum(purity(self._counts)[:-1] + reaching[1:] - reaching[:-1], 0)
        sums = dict.fromkeys(self.used, 0.0)
        for rule, gain in zip(self.rules, gains / (gains.sum() or 1), strict=False):
            for test in rule.conditions:
                sums[test.column] += float(gain) / len(rule.conditions)
        return sums

    def views(self) -> tuple[object, ...]:
        return (self.listed,)
