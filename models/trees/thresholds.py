"""Where a threshold goes between two neighbouring values."""

import numpy as np

from pilah.arrays import Floats

_SLACK = 1e-3
_HAIR = 1e-9
_EXACT_POWERS = 22


def midpoints(low: Floats, high: Floats) -> Floats:
    """Halfway, or `low` where halfway would round up to `high`. Never overflows."""
    middle = low / 2 + high / 2
    return np.where((low <= middle) & (middle < high), middle, low)


def generous_midpoints(low: Floats, high: Floats) -> Floats:
    """Midpoints raised by a hair, since (-0.84 - 0.8) / 2 rounds to just below -0.82."""
    middle = midpoints(low, high)
    raised = middle + (high / 2 - low / 2) * _HAIR
    return np.where(raised < high, raised, middle)


def readable_midpoints(low: Floats, high: Floats) -> Floats:
    """Midpoints without digits that are under a thousandth of the gap: 0.15, not 0.150000002."""
    middle = midpoints(low, high)
    with np.errstate(all="ignore"):
        digits = np.maximum(np.ceil(-np.log10((high - low) * _SLACK)), 1)
        scale = 10.0 ** np.minimum(digits, _EXACT_POWERS)
        rounded = np.round(middle * scale) / scale + 0.0
    return np.where(
        (low <= rounded) & (rounded < high) & (digits <= _EXACT_POWERS), rounded, middle
    )
