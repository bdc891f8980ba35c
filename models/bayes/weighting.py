"""One weight per column, so that Naive Bayes stops counting the same evidence twice.

The weights maximise the conditional likelihood, as in WANBIA (Zaidi, Cerquides, Carman and Webb,
2013).
"""

from collections.abc import Sequence

import numpy as np

from pilah.arrays import Floats
from pilah.models.bayes.likelihoods import Likelihood
from pilah.models.softmax import SoftmaxRegression
from pilah.rows import Rows

_MOST_COLUMNS = 1_000
_MOST_POINTS = 8_000_000
_SAMPLE_ROWS = (200, 100_000)
_PULL = 2.0
"""How firmly each parameter is held near its plain Naive Bayes value."""
_DECIMALS = 4


def weigh(
    rows: Rows, likelihoods: Sequence[Likelihood], prior: Floats
) -> tuple[list[Likelihood], Floats]:
    """The likelihoods that earn a weight, and the factor by which each class's prior is to move."""
    ranked = sorted(likelihoods, key=lambda likelihood: -likelihood.information(prior))
    chosen, present = ranked[:_MOST_COLUMNS], np.flatnonzero(prior)
    size = int(np.clip(_MOST_POINTS // (len(chosen) * len(prior)), *_SAMPLE_ROWS))
    batch = rows.select([likelihood.column for likelihood in chosen]).sample(size).load()
    points = np.stack([likelihood.held_out_points(batch)[present] for likelihood in chosen])
    # Only differences between classes matter, and no one row may outweigh all the others.
    points = np.maximum(points, -1e300)
    points = np.maximum(points - points.max(axis=1, keepdims=True), -1e3)
    copies = batch.row_weights()
    labels = np.searchsorted(present, batch.labels)
    regression = SoftmaxRegression(points, np.log(prior[present]), labels, copies, _PULL)
    solution = regression.solve(_DECIMALS)

    weighted = [
        likelihood.model_copy(update={"weight": weight})
        for likelihood, weight in zip(chosen, solution.tolist(), strict=False)
        if weight > 0
    ]
    shifts = np.zeros(len(prior))
    shifts[present] = solution[len(chosen) :]
    return weighted, np.exp(shifts - shifts.max())
