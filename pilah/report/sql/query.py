"""A query under construction: named expressions in stages, so that none is computed twice."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from pilah.report.sql.dialects import Dialect, Stage, mentions

_TERMS_AT_ONCE = 100
"""A sum is parsed as one level of nesting for each term, and engines limit nesting."""


class Query:
    def __init__(self, dialect: Dialect, inputs: Collection[str]) -> None:
        self.dialect = dialect
        self._prefix = "_"
        while any(re.match(rf"{self._prefix}\d+_", name) for name in inputs):
            self._prefix += "_"
        self._stages: defaultdict[int, Stage] = defaultdict(dict, {0: {}})
        self._stage_of: dict[str, int] = {}

    @property
    def stages(self) -> list[Stage]:
        return [self._stages[stage] for stage in sorted(self._stages)]

    def read(self, hint: str, expression: str) -> str:
        """Name an expression over the table's own columns."""
        return self._name(hint, expression, 0)

    def let(self, hint: str, expression: str) -> str:
        """Name an expression, in the first stage after all the names that it mentions."""
        used = (self._stage_of[name] for name in mentions([expression]))
        return self._name(hint, expression, 1 + max(used, default=0))

    def add_up(self, hint: str, terms: Sequence[str]) -> str:
        """Name the sum, taken strictly from left to right as the scorer takes it."""
        total, *rest = terms
        for start in range(0, max(len(rest), 1), _TERMS_AT_ONCE):
            part = [total, *rest[start : start + _TERMS_AT_ONCE]]
            total = self.let(hint, ("\n    + " if len(part[-1]) > 30 else " + ").join(part))
        return total

    def _name(self, hint: str, expression: str, stage: int) -> str:
        slug = re.sub(r"[^a-z0-9]+", "_", hint.lower())[:30].strip("_")
        alias = f"{self._prefix}{len(self._stage_of) + 1}_{slug}"
        self._stages[stage][alias] = expression
        self._stage_of[alias] = stage
        return alias
