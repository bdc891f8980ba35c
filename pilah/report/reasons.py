"""Why each row got its answer, in the user's own column names and values."""

from collections.abc import Callable

import numpy as np
import polars as pl

from pilah.arrays import Array, Ints
from pilah.columns import Batch, Column
from pilah.columns.values import compact
from pilah.models.fitted import Fitted, Scored
from pilah.models.trees.tree import Tree
from pilah.models.views import RuleList
from pilah.report import phrases
from pilah.report.clauses import Clauses, list_clauses, tree_clauses
from pilah.report.contents import view_of
from pilah.report.evidence import weigher
from pilah.report.origins import Origins

_ODD_CELLS = ("is missing", "is a new value")
_TREE_SENTENCE = pl.col("clauses").replace(
    "", "the tree has one leaf, so every row gets this answer"
)
_LIST_SENTENCE = pl.format(
    "rule {}: {}", pl.col("rule") + 1, pl.col("clauses").replace("", "no other rule holds")
)
_WIDEST_KEY = 2**61


class Reasons:
    """Call it with each scored batch of one model. It remembers the sentences that it builds.

    With `dictionary`, a rule's reasons come as a Categorical, which is far cheaper to write.
    """

    def __init__(self, fitted: Fitted, *, dictionary: bool = False) -> None:
        self._dictionary = dictionary
        self._explain: Callable[[Scored], pl.Series]
        origins = Origins(fitted)
        if tree := view_of(fitted, Tree):
            clauses = tree_clauses(origins, tree)
            self._explain = _RuleReasons(origins, clauses, tree.leaves, _TREE_SENTENCE)
        elif rule_list := view_of(fitted, RuleList):
            clauses = list_clauses(origins, rule_list)
            self._explain = _RuleReasons(origins, clauses, rule_list.fired, _LIST_SENTENCE)
        else:
            self._explain = weigher(fitted)

    def __call__(self, scored: Scored) -> pl.Series:
        if not scored.batch.height:
            return pl.Series("reason", [], pl.String)
        reasons = self._explain(scored).alias("reason")
        return reasons if self._dictionary else reasons.cast(pl.String)


class _RuleReasons:
    """One sentence per rule, and a variant for rows that pass by a missing or new value."""

    def __init__(
        self, origins: Origins, clauses: Clauses, fired: Callable[[Batch], Ints], sentence: pl.Expr
    ) -> None:
        self._origins, self._clauses = origins, clauses
        self._fired, self._sentence = fired, sentence
        self._clause_texts = _Remembered(len(clauses.column), clauses.write)
        self._usual = _Remembered(len(clauses.of_rule), self._write_usual)
        names = [phrases.plain(column.name) for column in origins.columns.values()]
        self._odd_texts = pl.Series([f"{name} {odd}" for name in names for odd in _ODD_CELLS])

    def __call__(self, scored: Scored) -> pl.Series:
        fired = self._fired(scored.batch)
        reached = np.bincount(fired, minlength=len(self._clauses.of_rule)) > 0
        rules, places = np.flatnonzero(reached), (np.cumsum(reached) - 1).take(fired)
        sentences = self._usual(rules)
        if states := self._odd_states(scored, rules, places):
            odd = np.flatnonzero(np.any(list(states.values()), axis=0))
            examples, variant = _group(places[odd], [state[odd] for state in states.values()])
            places[odd], rows = len(sentences) + variant, odd[examples]
            own = {column: state[rows] for column, state in states.items()}
            sentences = pl.concat([sentences, self._write(fired[rows], own)])
        return compact(sentences).gather(places)

    def _odd_states(self, scored: Scored, rules: Ints, places: Ints) -> dict[int, Array]:
        """By the column's place, the rows whose rule tests a cell that is missing or new."""
        states, tested = {}, None
        for place, (name, column) in enumerate(self._origins.columns.items()):
            if name not in scored.batch.columns:
                continue
            if (state := _states(column, self._origins.cells(scored, name))) is None:
                continue
            if tested is None:
                tested = self._clauses.column[self._clauses.of_rule[rules]]
            if (state := state * (tested == place).any(axis=1).take(places)).any():
                states[place] = state
        return states

    def _write_usual(self, rules: Ints) -> pl.Series:
        return self._write(rules, {})

    def _write(self, rules: Ints, states: dict[int, Array]) -> pl.Series:
        clauses = self._clauses.of_rule[rules].T
        odd, tested = np.full(clauses.shape, -1), self._clauses.column[clauses]
        for place, state in states.items():
            slots, rows = np.nonzero((tested == place) & (state > 0))
            odd[slots, rows] = len(_ODD_CELLS) * place + state[rows].astype(int) - 1
        texts = self._clause_texts(clauses.ravel())
        if states:
            instead = self._odd_texts.gather(odd.ravel())
            texts = instead.zip_with(pl.Series(odd.ravel() >= 0), texts)
        by_slot = {str(n): texts.slice(n * len(rules), len(rules)) for n in range(len(clauses))}
        joined = pl.concat_str(pl.all(), separator=" AND ", ignore_nulls=True)
        frame = pl.DataFrame(by_slot).select(clauses=joined, rule=pl.Series(rules))
        return frame.select(reason=self._sentence).to_series()


class _Remembered:
    """Numbered texts, each written when it is first asked for."""

    def __init__(self, size: int, write: Callable[[Ints], pl.Series]) -> None:
        self._write = write
        # One attribute, replaced whole, so that threads need no lock.
        self._known = np.full(size, -1), pl.Series(dtype=pl.String)

    def __call__(self, numbers: Ints) -> pl.Series:
        places, texts = self._known
        wanted = np.bincount(numbers, minlength=len(places)) > 0
        if len(new := np.flatnonzero(wanted & (places < 0))):
            places = places.copy()
            places[new] = len(texts) + np.arange(len(new))
            texts = pl.concat([texts, self._write(new)], rechunk=True)
            self._known = places, texts
        return texts.gather(places[numbers])


def _states(column: Column, cells: Array) -> Array | None:
    """Whether each cell is usual (0), missing (1) or new (2). None if all are usual."""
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
