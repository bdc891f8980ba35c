"""Reasons for models that have no rules: the columns that weigh most for and against an answer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl

from pilah.arrays import Array, Floats
from pilah.columns import Batch, Column
from pilah.models.base import ShareClassifier
from pilah.models.bayes.scorecard import term_points
from pilah.models.bayes.words import occurrences
from pilah.models.fitted import Fitted, Scored
from pilah.models.views import Scorecard, Words
from pilah.report import phrases
from pilah.report.contents import view_of
from pilah.report.origins import Origins

_MOST_FOR = 3
_CELLS_PER_BLOCK = 1 << 21


@dataclass(frozen=True)
class _Scale:
    """Strengths in words. Evidence below the first step is not worth a mention."""

    steps: Floats
    texts: pl.Series


def _odds_scale() -> _Scale:
    factors = np.array([*np.arange(10, 100) / 10, *range(10, 100), *range(100, 1001, 10)])
    steps = [*np.log((factors[:-1] + factors[1:]) / 2), np.log(1005), np.inf]
    texts = [*(f"×{factor:g}" for factor in factors[1:]), "over ×1000", "decisive"]
    return _Scale(np.array(steps), pl.Series([f" ({text})" for text in texts]))


def _share_scale() -> _Scale:
    points = np.arange(1, 101)
    texts = [f" ({phrases.counted(count, 'point')})" for count in points.tolist()]
    return _Scale((points - 0.5) / 100, pl.Series(texts))


def weigher(fitted: Fitted) -> "_Evidence":
    scorecard = view_of(fitted, Scorecard)
    return _Points(fitted, scorecard) if scorecard else _Blanking(fitted)


class _Evidence(ABC):
    def __init__(self, fitted: Fitted, names: list[str], scale: _Scale, opening: str) -> None:
        self._origins, self._names, self._scale = Origins(fitted), names, scale
        self._classes = pl.Series(phrases.class_names(fitted.spec))
        self._opening = opening
        self._facts = cache(self._coded_facts)

    @abstractmethod
    def _weigh(self, batch: Batch, decided: Array, rival: Array) -> Floats:
        """By column and row, how far the cell favours the decided class over its rival."""

    def __call__(self, scored: Scored) -> pl.Series:
        if len(self._classes) == 1 or not self._names:
            same = "the model gives every row this answer"
            return pl.repeat(same, scored.batch.height, eager=True)
        rival = _runner_up(scored)
        columns, steps = self._strongest(scored, rival)
        *pros, con = (
            self._clauses(scored, rival, *slot, against=place == _MOST_FOR)
            for place, slot in enumerate(zip(columns, steps, strict=True))
        )
        listed = pl.concat_str(map(pl.lit, pros), separator=", ", ignore_nulls=True)
        sentence = pl.concat_str(
            pl.lit(self._opening + "for "),
            pl.lit(self._classes.gather(scored.decided)),
            pl.lit(" over "),
            pl.lit(self._classes.gather(rival)),
            pl.lit(": "),
            pl.when(pl.lit(pros[0]).is_null()).then(pl.lit("no single column")).otherwise(listed),
            pl.lit("; against: ") + pl.lit(con),
            ignore_nulls=True,
        )
        return pl.select(sentence).to_series()

    def _strongest(self, scored: Scored, rival: Array) -> tuple[Array, Array]:
        """For each place in the sentence and each row, a column and its step on the scale."""
        height = scored.batch.height
        columns, steps = np.empty((2, _MOST_FOR + 1, height), np.int16)
        block = max(256, _CELLS_PER_BLOCK // max(len(self._names), len(self._classes)))
        for start in range(0, height, block):
            rows = slice(start, start + block)
            with np.errstate(invalid="ignore"):
                weights = self._weigh(scored.batch.take(rows), scored.decided[rows], rival[rows])
            weights = np.ascontiguousarray(np.where(np.isnan(weights), 0, weights).T)
            each = np.arange(len(weights))
            for place in range(_MOST_FOR + 1):
                against = place == _MOST_FOR
                columns[place, rows] = best = weights.argmin(1) if against else weights.argmax(1)
                strength = -weights[each, best] if against else weights[each, best]
                steps[place, rows] = np.searchsorted(self._scale.steps, strength, "right") - 1
                weights[each, best] = np.minimum(weights[each, best], 0)
        return columns, steps

    def _clauses(
        self, scored: Scored, rival: Array, columns: Array, steps: Array, against: bool
    ) -> pl.Series:
        """Each row's chosen cell and its strength, or null where that is too slight."""
        chosen = np.where(steps < 0, -1, columns)
        order = np.argsort(chosen, kind="stable")
        unsaid, *groups = np.split(order, np.searchsorted(chosen[order], range(len(self._names))))
        parts = [pl.Series(dtype=pl.String).extend_constant(None, len(unsaid))]
        for place, rows in enumerate(groups):
            if len(rows):
                sides = scored.decided[rows], rival[rows]
                favoured, other = reversed(sides) if against else sides
                cells = self._origins.cells(scored, self._names[place])[rows]
                facts = self._describe(place, cells, favoured, other)
                parts.append(facts + self._scale.texts.gather(steps[rows]))
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return pl.concat(parts, rechunk=True).gather(places)

    def _describe(self, place: int, cells: Array, favoured: Array, other: Array) -> pl.Series:
        column = self._origins.columns[self._names[place]]
        name = phrases.plain(column.name)
        if column.coded:
            return self._facts(column.name).gather(cells)
        if column.kind == "text":
            return pl.repeat(f"the words of {name}", len(cells), eager=True)
        return (f"{name} = " + _number_texts(column, cells)).fill_null(f"{name} is missing")

    def _coded_facts(self, name: str) -> pl.Series:
        texts, shown = self._origins.spec[name].texts, phrases.plain(name)
        known = (f"{shown} = {phrases.quoted(text)}" for text in texts)
        return pl.Series([*known, f"{shown} is missing", f"{shown} is a new value"])


class _Points(_Evidence):
    """A scorecard's terms add up to its answer, so each one's share is exact."""

    def __init__(self, fitted: Fitted, scorecard: Scorecard) -> None:
        super().__init__(fitted, [term.column for term in scorecard.terms], _odds_scale(), "")
        self._terms = scorecard.terms

    def _weigh(self, batch: Batch, decided: Array, rival: Array) -> Floats:
        return np.array([_lead(term_points(term, batch), decided, rival) for term in self._terms])

    def _describe(self, place: int, cells: Array, favoured: Array, other: Array) -> pl.Series:
        term = self._terms[place]
        if not isinstance(term, Words):
            return super()._describe(place, cells, favoured, other)
        return f"{phrases.plain(term.column)} has " + _telling_words(term, cells, favoured, other)


class _Blanking(_Evidence):
    """Any model can be asked again with one column left blank. The changes need not add up."""

    def __init__(self, fitted: Fitted) -> None:
        self._classifier = classifier = fitted.classifier
        # Shares are often 0 or 1, where odds say nothing.
        by_shares = isinstance(classifier, ShareClassifier)
        self._answer = classifier.posteriors if by_shares else classifier.scores
        self._by_shares = by_shares
        scale = _share_scale() if by_shares else _odds_scale()
        super().__init__(fitted, list(classifier.used), scale, "compared with a blank cell, ")

    def _weigh(self, batch: Batch, decided: Array, rival: Array) -> Floats:
        def standing(rows: Batch) -> Floats:
            answer = self._answer(rows)
            return _pick(answer, decided) if self._by_shares else _lead(answer, decided, rival)

        whole = standing(batch)
        return np.array([whole - standing(self._without(batch, name)) for name in self._names])

    def _without(self, batch: Batch, name: str) -> Batch:
        blank = self._classifier.spec[name].encode(pl.repeat(None, batch.height, eager=True))
        return replace(batch, columns=batch.columns | {name: blank})


def _pick(by_class: Floats, classes: Array) -> Floats:
    return np.asarray(by_class[classes, np.arange(len(classes))])


def _lead(by_class: Floats, decided: Array, rival: Array) -> Floats:
    return _pick(by_class, decided) - _pick(by_class, rival)


def _runner_up(scored: Scored) -> Array:
    if len(scored.posteriors) == 2:
        return 1 - scored.decided
    others = scored.posteriors.copy()
    others[scored.decided, np.arange(len(scored.decided))] = -1
    return np.asarray(others.argmax(axis=0))


def _number_texts(column: Column, cells: Floats) -> pl.Series:
    numbers = pl.Series(cells, nan_to_null=True)
    if column.origin:
        whole = numbers.cast(pl.Int128, strict=False) + pl.Series([column.origin], dtype=pl.Int128)
        return whole.cast(pl.String)
    if column.dtype.is_temporal():
        ticks = numbers.cast(pl.Int64) * (1000 if column.family == "time" else 1)
        layout = {"date": "%F", "datetime": "%F %T%.f", "time": "%T%.f", "duration": "polars"}
        return ticks.cast(column.dtype).dt.to_string(layout[column.family])
    if column.dtype == pl.Float32:
        numbers = numbers.cast(pl.Float32)
    return numbers.cast(pl.String).str.strip_suffix(".0")


def _telling_words(term: Words, cells: Array, favoured: Array, other: Array) -> pl.Series:
    """The two words of each cell that most favour its class."""
    rows, codes = occurrences(cells, term.words)
    with np.errstate(invalid="ignore"):
        lead = term.points[favoured[rows], codes] - term.points[other[rows], codes]
    words = pl.Series(term.words).gather(codes)
    best = (
        pl.DataFrame({"row": rows, "word": words, "lead": lead}, nan_to_null=True)
        .filter(pl.col("lead") > 0)
        .sort("lead", "word", descending=[True, False])
        .group_by("row")
        .agg(
            word=('"' + pl.col("word") + '"').unique(maintain_order=True).head(2).str.join(" and ")
        )
    )
    return pl.repeat("its words", len(cells), eager=True).scatter(best["row"], best["word"])
