"""A scorecard's posteriors in SQL, by the scorer's own arithmetic in the scorer's own order."""

from collections.abc import Sequence
from math import inf, log, sqrt, tau

import numpy as np

from pilah.models.bayes.words import WORD
from pilah.models.views import Bell, Lookup, Scorecard, Term, Words
from pilah.report.sql.dialects import array, double, number, numbers
from pilah.report.sql.features import Cell, Features
from pilah.report.sql.query import Query

_VANISHING = -700  # PostgreSQL raises an error where exp() would round to zero.
_FEW_VALUES = 64


def posteriors(card: Scorecard, features: Features, query: Query) -> list[str]:
    """A name for each class's posterior. A row that every class rules out gets the prior."""
    terms = [_points(term, features.cell(term.column), query) for term in card.terms]
    scores = [
        query.add_up("score", [double(number(base)), *(term[code] for term in terms)])
        for code, base in enumerate(card.base)
    ]
    top = query.let("top", f"greatest({', '.join(scores)})")
    odds = [
        f"CASE WHEN {top} = {number(-inf)} THEN {number(prior)} "
        f"WHEN {score} - {top} < {_VANISHING} THEN 0 ELSE exp({score} - {top}) END"
        for score, prior in zip(scores, np.exp(card.base - card.base.max()), strict=True)
    ]
    return normalised(odds, query)


def normalised(weights: Sequence[str], query: Query) -> list[str]:
    named = [query.let("odds", weight) for weight in weights]
    total = query.add_up("total", named)
    return [query.let("posterior", f"{weight} / {total}") for weight in named]


def _points(term: Term, cell: Cell, query: Query) -> list[str]:
    """What the term adds to each class."""
    dialect = query.dialect
    match term:
        case Bell():
            slopes = sqrt(term.weight / 2) / term.deviations
            peaks = -term.weight * (np.log(term.deviations) + log(tau) / 2)
            return [
                f"coalesce({dialect.bell(cell.sql, mean, slope, peak)}, 0)" if slope else "0"
                for mean, slope, peak in zip(term.means, slopes, peaks, strict=True)
            ]
        case Words():
            places = query.let(term.column, dialect.word_places(cell.sql, WORD, term.words))
            return [f"coalesce({dialect.sum_at(numbers(row), places)}, 0)" for row in term.points]
        case Lookup():
            place = query.let(f"{term.column} place", _place(term, cell, query))
            points = term.points if cell.codes is None else term.points[:, cell.codes]
            return [f"({numbers(row)})[{place}]" for row in points]


def _place(term: Lookup, cell: Cell, query: Query) -> str:
    """The place, from 1, of the cell's points."""
    if term.cuts is not None:
        cuts, size = enumerate(term.cuts, 1), len(term.cuts) + 1
        ranges = "".join(f" WHEN {cell.sql} <= {number(cut)} THEN {at}" for at, cut in cuts)
        return f"CASE WHEN {cell.sql} IS NULL THEN {size + 1}{ranges} ELSE {size} END"
    size = len(cell.literals)
    if len(cell.texts) > _FEW_VALUES and all(map(str.isprintable, cell.texts)):
        found = query.dialect.place(cell.sql, cell.texts)
    else:
        found = f"array_position({array(cell.literals)}, {cell.sql})" if size else "NULL"
    return f"CASE WHEN {cell.sql} IS NULL THEN {size + 1} ELSE coalesce({found}, {size + 2}) END"
