"""Likelihoods as tables that people read."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from pilah.arrays import Floats
from pilah.columns import Column, Spec
from pilah.models.bayes.likelihoods import Frequencies, Gaussian, Likelihood, WordCounts, shares
from pilah.models.views import Exhibit

_MOST_LINES = 50
"""Per column. The model file has the rest."""
_MOST_VALUES_ACROSS = 12
_WORDS_PER_CLASS = 10

Line = tuple[str | float | None, ...]


def likelihood_exhibits(likelihoods: Sequence[Likelihood], spec: Spec) -> tuple[Exhibit, ...]:
    """One table for each family of likelihood that is present, and one for any weights."""
    frequencies: list[Line] = []
    gaussians: list[Line] = []
    words: list[Line] = []
    for likelihood in likelihoods:
        match likelihood:
            case Frequencies():
                frequencies += _frequency_lines(likelihood, spec[likelihood.column])
            case Gaussian():
                gaussians += _gaussian_lines(likelihood)
            case WordCounts():
                words += _word_lines(likelihood)
    weights = tuple((each.column, each.weight) for each in likelihoods)
    weighted = any(weight != 1 for _, weight in weights)
    exhibits = (
        Exhibit("Column weights", ("column", "weight"), weights if weighted else ()),
        Exhibit("P(value | class)", ("column", "value", *spec.classes), tuple(frequencies)),
        Exhibit("Gaussians", ("column", "parameter", *spec.classes), tuple(gaussians)),
        Exhibit("Telling words, per 1,000 words", ("column", "word", *spec.classes), tuple(words)),
    )
    return tuple(exhibit for exhibit in exhibits if exhibit.rows)


def conditional_exhibit(
    child: str,
    parents: Sequence[str],
    outcomes: Mapping[str, Sequence[str]],
    table: Floats,
    counts: Floats,
) -> Exhibit:
    """P(child | parents), for its commonest values and their commonest combinations.

    `table` and `counts` have an axis for each parent, and then the child's.
    """
    by_case = counts.reshape(-1, counts.shape[-1])
    cases = _commonest(by_case.sum(axis=1))
    values = _commonest(by_case.sum(axis=0), _MOST_VALUES_ACROSS)
    lines: list[Line] = []
    for case in cases:
        codes = np.unravel_index(case, table.shape[:-1])
        given = (outcomes[name][int(code)] for name, code in zip(parents, codes, strict=True))
        lines.append((*given, *table[codes][values].tolist()))
    title = f"P({child} | {', '.join(parents)})" if parents else f"P({child})"
    if np.count_nonzero(by_case[cases][:, values]) < np.count_nonzero(counts):
        title += ", commonest cases"
    return Exhibit(title, (*parents, *(outcomes[child][value] for value in values)), tuple(lines))


def outcome_names(column: Column, cuts: Floats | None) -> Sequence[str]:
    """A coded column's values, or a continuous one's ranges, in words."""
    if cuts is None:
        return column.texts
    bounds = [str(column.native(cut)).removesuffix(".0") for cut in cuts]
    between = (f"> {low}, ≤ {high}" for low, high in pairwise(bounds))
    return [f"≤ {bounds[0]}", *between, f"> {bounds[-1]}"] if bounds else ["any"]


def _gaussian_lines(likelihood: Gaussian) -> Iterator[Line]:
    yield (likelihood.column, "mean", *likelihood.means.tolist())
    yield (likelihood.column, "deviation", *likelihood.deviations.tolist())


def _commonest(totals: Floats, most: int = _MOST_LINES) -> list[int]:
    """The places of the greatest totals above zero, as many as are shown, in their own order."""
    places = np.sort(np.argsort(-totals, kind="stable")[:most])
    return [place for place in places.tolist() if totals[place]]


def _frequency_lines(likelihood: Frequencies, column: Column) -> Iterator[Line]:
    names, probabilities = outcome_names(column, likelihood.cuts), likelihood.probabilities()
    totals = likelihood.counts.sum(axis=0)
    shown = _commonest(totals)
    for code in shown:
        yield (column.name, names[code], *probabilities[:, code].tolist())
    if hidden := np.count_nonzero(totals) - len(shown):
        rest = np.delete(probabilities, shown, axis=1).sum(axis=1)
        yield (column.name, f"({hidden:,} rarer)", *rest.tolist())


def _word_lines(likelihood: WordCounts) -> Iterator[Line]:
    """For each class, the words that do most to set its texts apart from the rest."""
    probabilities = likelihood.probabilities()
    overall = shares(likelihood.counts.sum(axis=0))
    # The chi-square residual favours words that are both common in the class and rare outside.
    residuals = (probabilities - overall) / np.sqrt(np.maximum(overall, 1e-300))
    telling = np.argsort(-residuals, axis=1, kind="stable")[:, :_WORDS_PER_CLASS]
    for code in dict.fromkeys(telling.ravel().tolist()):
        yield (likelihood.column, likelihood.words[code], *(1000 * probabilities[:, code]).tolist())
