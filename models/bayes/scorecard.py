"""Adding up a scorecard's points."""

from math import log, sqrt, tau

import numpy as np

from pilah.arrays import Array, Floats
from pilah.columns import Batch
from pilah.models.bayes.counts import codes_of
from pilah.models.bayes.words import occurrences
from pilah.models.views import Bell, Lookup, Scorecard, Term

_SCORES_IN_CACHE = 1 << 16
_LEAST_ROWS_AT_ONCE = 4096


def total_points(card: Scorecard, batch: Batch) -> Floats:
    """The base plus every term's points: (classes, rows)."""
    scores = np.empty((len(card.base), batch.height))
    step = max(_SCORES_IN_CACHE // len(card.base), _LEAST_ROWS_AT_ONCE)
    for start in range(0, batch.height, step):
        block = np.repeat(card.base[:, None], min(step, batch.height - start), axis=1)
        for term in card.terms:
            _add(term, batch.columns[term.column][start : start + step], block)
        scores[:, start : start + step] = block
    return scores


def term_points(term: Term, batch: Batch) -> Floats:
    """What one term gives each row: (classes, rows)."""
    classes = len(term.means if isinstance(term, Bell) else term.points)
    return total_points(Scorecard(np.zeros(classes), (term,)), batch)


def _add(term: Term, cells: Array, scores: Floats) -> None:
    from pilah.kernels import frozen
    from pilah.models.bayes.kernels import add_bells, add_lookups

    if isinstance(term, Lookup):
        add_lookups(frozen(codes_of(cells, term.cuts), np.uint32), frozen(term.points), scores)
    elif isinstance(term, Bell):
        slopes = sqrt(term.weight / 2) / term.deviations
        peaks = -term.weight * (np.log(term.deviations) + log(tau) / 2)
        add_bells(frozen(cells), np.column_stack([term.means, slopes, peaks]), scores)
    else:
        rows, codes = occurrences(cells, term.words)
        for class_scores, points in zip(scores, term.points, strict=True):
            class_scores += np.bincount(rows, points[codes], len(cells))
