"""Why each row got its answer, in the user's own column names and values."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache

import numpy as np
import polars as pl

from pilah.arrays import Array, Ints
from pilah.columns import Column
from pilah.columns.values import compact
from pilah.models.conditions import Condition, merge
from pilah.models.fitted import Fitted, Scored
from pilah.models.trees.tree import Tree
from pilah.models.views import RuleList
from pilah.report import phrases
from pilah.report.contents import view_of
from pilah.report.evidence import weigher
from pilah.report.origins import Origins

_USUAL, _MISSING, _NEW = range(3)
_WIDEST_KEY = 2**61


class Reasons:
    """Call it with each scored batch of one model. It remembers the sentences that it builds.

    With `dictionary`, a rule's reasons come as a Categorical, which is far cheaper to write.
    """

    def __init__(self, fitted: Fitted, *, dictionary: bool = False) -> None:
        self._dictionary = dictionary
        self._explain: Callable[[Scored], pl.Series]
        if tree := view_of(fitted, Tree):
            self._explain = _TreeReasons(Origins(fitted), tree)
        elif rule_list := view_of(fitted, RuleList):
            self._explain = _ListReasons(Origins(fitted), rule_list)
        else:
            self._explain = weigher(fitted)

    def __call__(self, scored: Scored) -> pl.Series:
        if not scored.batch.height:
            return pl.Series("reason", [], pl.String)
        reasons = self._explain(scored).alias("reason")
        return reasons if self._dictionary else reasons.cast(pl.String)


class _RuleReasons(ABC):
    """One sentence per rule, and a variant for rows that pass by a missing or new value."""

    def __init__(self, origins: Origins, rule_count: int) -> None:
        self._origins = origins
        self._rule_count = rule_count
        self._clause = cache(self._write_clause)
        self._usual = cache(self._write_usual)

    @abstractmethod
    def _fired(self, scored: Scored) -> Ints: ...

    @abstractmethod
    def _conditions(self, rule: int) -> tuple[Condition, ...]: ...

    @abstractmethod
    def _sentence(self, rule: int, clauses: str) -> str: ...

    def __call__(self, scored: Scored) -> pl.Series:
        fired = self._fired(scored)
        reached = np.bincount(fired, minlength=self._rule_count) > 0
        rules, places = np.flatnonzero(reached).tolist(), (np.cumsum(reached) - 1).take(fired)
        sentences = [self._usual(rule) for rule in rules]
        if states := self._odd_states(scored, rules, places):
            odd = np.flatnonzero(np.any(list(states.values()), axis=0))
            examples, variant = _group(places[odd], [state[odd] for state in states.values()])
            places[odd] = len(sentences) + variant
            for row in odd[examples].tolist():
                own = {name: int(state[row]) for name, state in states.items()}
                sentences.append(self._write(int(fired[row]), own))
        return compact(pl.Series(sentences)).gather(places)

    def _odd_states(self, scored: Scored, rules: list[int], places: Ints) -> dict[str, Array]:
        """By column, the rows whose rule tests a cell that is missing or new."""
        states, tested = {}, None
        for name in scored.batch.columns.keys() & self._origins.columns.keys():
            state = _states(self._origins.columns[name], self._origins.cells(scored, name))
            if state is not None:
                tested = tested or [{c.column for c in self._conditions(rule)} for rule in rules]
                states[name] = state * np.array([name in names for names in tested]).take(places)
        return states

    def _write_usual(self, rule: int) -> str:
        return self._write(rule, {})

    def _write(self, rule: int, states: dict[str, int]) -> str:
        clauses = (self._clause(c, states.get(c.column, _USUAL)) for c in self._conditions(rule))
        return self._sentence(rule, " AND ".join(clauses))

    def _write_clause(self, condition: Condition, state: int) -> str:
        column = self._origins.columns[condition.column]
        name = phrases.plain(column.name)
        if state != _USUAL:
            return f"{name} is missing" if state == _MISSING else f"{name} is a new value"
        return phrases.usual_text(self._origins.condition(condition), column) or ""


class _TreeReasons(_RuleReasons):
    def __init__(self, origins: Origins, tree: Tree) -> None:
        super().__init__(origins, len(tree.column))
        self._tree = tree
        self._paths: dict[int, tuple[Condition, ...]] = {0: ()}

    def _fired(self, scored: Scored) -> Ints:
        return self._tree.leaves(scored.batch)

    def _conditions(self, rule: int) -> tuple[Condition, ...]:
        unknown, node = [], rule
        while node not in self._paths:
            unknown.append(node)
            node = int(self._tree.parent[node])
        path = self._paths[node]
        for node in reversed(unknown):
            path = self._paths[node] = merge([*path, self._tree.condition(node)])
        return path

    def _sentence(self, rule: int, clauses: str) -> str:
        return clauses or "the tree has one leaf, so every row gets this answer"


class _ListReasons(_RuleReasons):
    def __init__(self, origins: Origins, rule_list: RuleList) -> None:
        super().__init__(origins, len(rule_list.rules))
        self._list = rule_list

    def _fired(self, scored: Scored) -> Ints:
        return self._list.fired(scored.batch)

    def _conditions(self, rule: int) -> tuple[Condition, ...]:
        return self._list.rules[rule].conditions

    def _sentence(self, rule: int, clauses: str) -> str:
        return f"rule {rule + 1}: {clauses or 'no other rule holds'}"


def _states(column: Column, cells: Array) -> Array | None:
    """Whether each cell is usual, missing or new. None if all are usual."""
    if column.kind == "continuous":
        return np.isnan(cells).view(np.uint8) if np.isnan(cells.min()) else None
    if not column.coded or cells.max() < column.missing_code:
        return None
    return (cells >= column.missing_code).view(np.uint8) + (cells > column.missing_code)


def _group(places: Ints, states: list[Array]) -> tuple[Array, Array]:
    """A row for each distinct combination of rule and states, and each row's combination."""
    key = places
    for state in states:
        if key.max(initial=0) > _WIDEST_KEY:
            key = np.unique(key, return_inverse=True)[1]
        key = key * 3 + state
    _, examples, variant = np.unique(key, return_index=True, return_inverse=True)
    return examples, variant
