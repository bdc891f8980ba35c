"""Proper scores of each row's posteriors, which have the shape (classes, rows)."""

from functools import reduce

import numpy as np

from pilah.arrays import Array, Floats, Ints

UNIT = 1 << 38
"""One, in fixed point. A quarter of a million log losses then sum within 64 bits."""

_LEAST_PROBABILITY = np.finfo(np.float64).eps


def brier_losses(posteriors: Floats, labels: Array) -> Floats:
    """Squared distances from the truth. Halved for two classes, to run from 0 to 1 as is usual."""
    losses = reduce(np.add, posteriors**2) - 2 * _of_truth(posteriors, labels) + 1
    return np.asarray(losses / 2 if len(posteriors) == 2 else losses)


def log_losses(posteriors: Floats, labels: Array) -> Floats:
    """In nats. A certain mistake costs 36, not infinity."""
    return -np.log(np.maximum(_of_truth(posteriors, labels), _LEAST_PROBABILITY))


def fixed_point(values: Floats) -> Ints:
    """The values as integers, whose sum does not depend on its order."""
    return np.rint(values * UNIT).astype(np.int64)


def _of_truth(posteriors: Floats, labels: Array) -> Floats:
    return posteriors[labels, np.arange(len(labels))]
