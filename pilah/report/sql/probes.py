"""Rows made to find any place where a query and the scorer part ways.

They hold nulls, NaN, infinities, new values, and every threshold with the cells beside it. Each
rule also gets rows that lie on its own bounds, since chance would not reach a deep leaf.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import floor, inf, isfinite, nan

import numpy as np
import polars as pl

from pilah.arrays import Floats
from pilah.columns import Column
from pilah.columns.names import loose
from pilah.columns.values import named_type
from pilah.models.conditions import Among, Condition, Range, Rule
from pilah.models.fitted import Fitted
from pilah.models.trees.tree import Tree
from pilah.models.views import Bell, Lookup, RuleList, Scorecard, Term, Words
from pilah.report.contents import view_of
from pilah.report.origins import Origins
from pilah.report.sql.derived import operand_types

_RANDOM_ROWS, _MOST_RULES, _MOST_CELLS = 2000, 10_000, 2_000_000
_NEW_TEXTS = ("a value never seen", "", " ", "O'Neil")
_STAND_IN_NUMBERS, _STAND_IN_TEXTS = (2.5, 7, 40, 1000, 19_000), ("Ab", "b c", "12")
_ROUNDED_DIFFERENTLY = (0.125, 0.25, 0.5, 2.5, 3.7, -2.5, -3.7)


def probe_rows(fitted: Fitted) -> pl.DataFrame:
    """The source columns that the model reads. The same model always gets the same rows."""
    random, origins = np.random.default_rng(0), Origins(fitted)
    columns, operands = _sources(fitted)
    most = max(200, _MOST_CELLS // max(len(columns), 1))
    rules = _rules(fitted)
    rules = rules[:: 1 + len(rules) // min(_MOST_RULES, most // 3)]
    height = min(_RANDOM_ROWS, most) + 3 * len(rules)
    aimed: defaultdict[str, dict[int, Condition]] = defaultdict(dict)
    for place, rule in enumerate(rules):
        for condition in map(origins.condition, rule.conditions):
            aimed[condition.column][3 * place] = condition
    card = view_of(fitted, Scorecard)
    terms = {term.column: term for term in card.terms} if card else {}
    cells = [
        _cells(column, height, aimed[name], terms.get(name), name in operands, random).alias(name)
        for name, column in columns.items()
    ]
    return pl.DataFrame(cells or {"row": range(height)})


def _rules(fitted: Fitted) -> Sequence[Rule]:
    if tree := view_of(fitted, Tree):
        return list(tree.rules().values())
    return rule_list.rules if (rule_list := view_of(fitted, RuleList)) else []


def _sources(fitted: Fitted) -> tuple[dict[str, Column], set[str]]:
    """What is known of each source column, and the names of those that expressions read."""
    plain = {loose(c.name): c for c in fitted.spec.columns if not c.expression}
    columns, operands = {}, set()
    for column in (fitted.spec[name] for name in fitted.features):
        if not column.expression:
            columns[column.name] = column
            continue
        for name, stored in operand_types(column).items():
            operand = plain.setdefault(loose(name), _stand_in(name, stored))
            columns[operand.name] = operand
            operands.add(operand.name)
    return columns, operands


def _stand_in(name: str, stored: str) -> Column:
    """For a column that only expressions read, of which the model knows just the type."""
    family = named_type(stored)[1]
    if family in ("text", "boolean"):
        values = _STAND_IN_TEXTS if family == "text" else (False, True)
        return Column(name=name, kind="nominal", type=stored, values=values)
    return Column(name=name, kind="continuous", type=stored, edges=_STAND_IN_NUMBERS)


def _cells(
    column: Column,
    height: int,
    aimed: dict[int, Condition],
    term: Term | None,
    operand: bool,
    random: np.random.Generator,
) -> pl.Series:
    if column.kind == "text":
        return _texts(term.words if isinstance(term, Words) else (), height, random)
    if column.coded:
        return _values(column, height, aimed, random)
    # A number may be scored in any numeric type, and doubles can stand right beside a threshold.
    doubles = column.family in ("integer", "float") and not column.origin and not operand
    dtype = pl.Float64() if doubles else column.dtype
    spans = {row: span for row, span in aimed.items() if isinstance(span, Range)}
    cuts = {*column.edges, *_landmarks(term), *(b for s in spans.values() for b in (s.low, s.high))}
    usual = [cell for cut in sorted(filter(isfinite, cuts)) for cell in _beside(cut, dtype)] or [0]
    odd = [nan, inf, -inf, 0, -1]
    if doubles:
        odd += [1e-300, 1e9, -1e200]
    if operand:
        odd += _ROUNDED_DIFFERENTLY
    numbers = np.where(
        random.random(height) < 0.1, random.choice(odd, height), random.choice(usual, height)
    )
    for row, span in spans.items():
        numbers[row : row + 3] = _inside(span, dtype)
    cells = _typed(numbers, column, dtype)
    return cells.scatter(np.flatnonzero(np.isnan(numbers))[::2], None)


def _inside(span: Range, dtype: pl.DataType) -> tuple[float, float, float]:
    """The cells just within each bound of the range, and a missing one if that passes too."""
    ends: list[float] = []
    if isfinite(span.high):
        ends.append(_beside(span.high, dtype)[0])
    if isfinite(span.low):
        ends.append(_beside(span.low, dtype)[1])
    ends = ends or [nan if span.low == inf else 0]
    return ends[0], ends[-1], nan if span.missing else ends[0]


def _landmarks(term: Term | None) -> Iterator[float]:
    if isinstance(term, Bell):
        yield from (*term.means, *(term.means + term.deviations))
    if isinstance(term, Lookup) and term.cuts is not None:
        yield from term.cuts


def _beside(cut: float, dtype: pl.DataType) -> tuple[float, float]:
    """The cut, or the nearest cell below it, and the next cell up."""
    if dtype.is_float() or dtype.is_decimal():
        return cut, float(np.nextafter(cut, inf))
    return floor(cut), floor(cut) + 1.0


def _typed(numbers: Floats, column: Column, dtype: pl.DataType) -> pl.Series:
    cells = pl.Series(numbers)
    if dtype.is_float() or dtype.is_decimal():
        return cells.cast(dtype, strict=False)
    whole = cells.cast(pl.Int128, strict=False) + pl.Series([column.origin], dtype=pl.Int128)
    if dtype.is_temporal():
        whole = whole.cast(pl.Int64, strict=False) * (1000 if column.family == "time" else 1)
    return whole.cast(dtype, strict=False)


def _values(
    column: Column, height: int, aimed: dict[int, Condition], random: np.random.Generator
) -> pl.Series:
    new = {"text": _NEW_TEXTS, "integer": (-1, 0, 101), "float": (-0.125, nan, inf)}
    strangers = pl.Series([None, *new.get(column.family, ())], strict=False)
    known = column.decode(np.arange(len(column.values)))
    pool = pl.concat([known, strangers.cast(known.dtype, strict=False)])
    usual, odd = (
        random.integers(0, len(pool), height),
        random.integers(len(known), len(pool), height),
    )
    places = np.where(random.random(height) < 0.05, odd, usual)
    codes = column.encode(pool)
    for row, among in aimed.items():
        if isinstance(among, Among) and len(passing := np.flatnonzero(among.holds(codes))):
            places[row : row + 3] = passing[0], random.choice(passing), passing[-1]
    return pool.gather(places)


def _texts(words: Sequence[str], height: int, random: np.random.Generator) -> pl.Series:
    pool = np.array([*words, *_NEW_TEXTS], dtype=object)
    texts: list[str | None] = [None, ""]
    for row in range(height - len(texts)):
        text = " ,.\n-"[row % 5].join(random.choice(pool, 1 + row % 7))
        texts.append(text.upper() if row % 3 else text)
    return pl.Series(texts, dtype=pl.String)
