"""Choosing features from their count tables: one at a time, or by a forward search.

Continuous features are counted in ten ranges of equal frequency. Those are cut without looking
at the class, which keeps the tests of significance honest. Missing is a value like any other.
"""

from collections.abc import Callable, Mapping
from math import inf, log, sqrt

import numpy as np

from pilah.arrays import Floats
from pilah.columns import Batch
from pilah.models.bayes.counts import Cuts, codes_of, count_tables
from pilah.models.discretise import static_cuts
from pilah.models.losses import brier_losses
from pilah.models.preparation.settings import Selector
from pilah.notices import warn
from pilah.rows import Rows

_BINS = 10
_ONE_PERCENT = 2.326
"""The normal deviate that chance exceeds once in a hundred."""
_SEARCH_CELLS = 200_000
"""Rows times classes in the sample that a forward search scores."""
_STANDARD_ERRORS = 2.0


def select(rows: Rows, selector: Selector, top: int | None) -> set[str]:
    """The features to keep. Text has no count table, so it is always kept."""
    texts = {column.name for column in rows.spec.columns if column.kind == "text"}
    names = [name for name in rows.spec.names if name not in texts]
    if not names:
        return texts
    cuts = static_cuts(rows, "frequency", _BINS)
    tables = dict(zip(names, count_tables(rows, [[name] for name in names], cuts), strict=True))
    if selector == "forward":
        sample = rows.select(names).sample(max(_SEARCH_CELLS // len(rows.spec.classes), 2_000))
        chosen = forward_search(tables, cuts, sample.load(), top or len(names))
    else:
        merit, statistic = _RANKINGS[selector]
        ranked = sorted(names, key=lambda name: -merit(tables[name]))
        if top:
            chosen = ranked[:top]
        else:
            chosen = [name for name in ranked if deviate(statistic, tables[name]) > _ONE_PERCENT]
    if not chosen and not texts:
        chosen = [max(names, key=lambda name: _dependence(tables[name]))]
        warn(f"No feature did better than chance, so {selector} kept the best, {chosen[0]!r}.")
    return texts.union(chosen)


def information_gain(table: Floats) -> float:
    """Bits that the feature tells about the class. `table` is (classes, values)."""
    return g_statistic(table) / (2 * log(2) * float(table.sum()))


def g_statistic(table: Floats) -> float:
    observed, expected = _against_independence(table)
    held = observed > 0
    return max(2 * float(observed[held] @ np.log(observed[held] / expected[held])), 0.0)


def chi_square(table: Floats) -> float:
    observed, expected = _against_independence(table)
    return float(((observed - expected) ** 2 / expected).sum())


def deviate(statistic: Callable[[Floats], float], table: Floats) -> float:
    """The statistic's chi-square p-value as a normal deviate (Peizer and Pratt, 1968).

    Unlike the statistic, it can be compared between features with different numbers of values.
    Unlike the p-value, it does not underflow.
    """
    classes, values = map(int, _against_independence(table)[0].shape)
    freedom, found = (classes - 1) * (values - 1), statistic(table)
    if not freedom or not found:
        return -inf
    mode = freedom - 1
    excess = found - freedom + 2 / 3 - 0.08 / freedom
    if abs(found - mode) < 1e-3 * mode:  # The limit of the formula below, which is 0 / 0 here.
        return excess / sqrt(2 * mode)
    deviance = found - mode + (mode * log(mode / found) if mode else 0.0)
    return excess / abs(found - mode) * sqrt(deviance)


def _dependence(table: Floats) -> float:
    return deviate(chi_square, table)


_RANKINGS = {
    "information_gain": (information_gain, g_statistic),
    "chi_square": (_dependence, chi_square),
}


def _against_independence(table: Floats) -> tuple[Floats, Floats]:
    observed = table[np.ix_(table.any(axis=1), table.any(axis=0))]
    return observed, np.outer(observed.sum(axis=1), observed.sum(axis=0)) / observed.sum()


def forward_search(tables: Mapping[str, Floats], cuts: Cuts, sample: Batch, most: int) -> list[str]:
    """Add the feature that most lowers Naive Bayes's leave-one-out Brier score, while any does.

    After Langley and Sage (1994). A feature that repeats a chosen one adds nothing, so it stays
    out. One that fails to help in a round is not tried again, which keeps wide tables quick.
    """
    weights = sample.row_weights()
    totals = next(iter(tables.values())).sum(axis=1, keepdims=True)
    own = (sample.labels == np.arange(len(totals))[:, None]) * weights
    # The prior is not left one out: alone, that would point away from each row's own class.
    scores = np.log(totals + 1) + np.zeros(sample.height)
    codes = {name: codes_of(sample.columns[name], cuts.get(name)) for name in tables}

    def points(name: str) -> Floats:
        values = np.count_nonzero(tables[name].any(axis=0))
        others = tables[name].take(codes[name], axis=1) - own
        return np.asarray(np.log((others + 1) / (totals - own + values)))

    def losses(scores: Floats) -> Floats:
        odds = np.exp(scores - scores.max(axis=0))
        return np.asarray(brier_losses(odds / odds.sum(axis=0), sample.labels) * weights)

    chosen: list[str] = []
    candidates = list(tables)
    while candidates and len(chosen) < most:
        before, helpful, convincing = losses(scores), [], {}
        for name in candidates:
            saved = before - losses(scores + points(name))
            if (saving := saved.mean()) > 0:
                helpful.append(name)
                if saving > _STANDARD_ERRORS * saved.std() / sqrt(sample.height):
                    convincing[name] = saving
        if not convincing:
            break
        chosen.append(best := max(convincing, key=convincing.__getitem__))
        scores = scores + points(best)
        candidates = [name for name in helpful if name != best]
    return chosen
