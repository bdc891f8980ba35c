"""The loops over single cells that these models need. Imported only when one is about to run."""

import numpy as np

from pilah.arrays import Array, Floats, Ints
from pilah.kernels import kernel, routine, step

LIMB_BITS = 32
LIMB_VALUES = 2.0 ** (LIMB_BITS * np.arange(-16, 16))
"""What a one stands for in each limb of an exact sum."""

_FARTHEST = 2.0**200


@step
def _bits(number: float) -> int:
    return int(np.float64(number).view(np.int64))


@routine
def _deposit(terms: Floats, count: int, limbs: Ints) -> None:
    """Add the terms to the limbs without rounding, digit by digit, which uses them up.

    Adding and subtracting a large number rounds a term to a limb's grid and leaves the digit in
    the low bits (Rump, Ogita and Oishi's extraction). Integer sums then vectorise.
    """
    left = 0
    for i in range(count):
        left = max(left, _bits(abs(terms[i])))
    limb = min(((left >> 52) - 1021) // LIMB_BITS + len(limbs) // 2, len(limbs) - 1)
    while left != 0 and limb >= 0:
        rounder = 1.5 * 2.0**52 * LIMB_VALUES[limb]
        zero = _bits(rounder)
        digits = left = 0
        for i in range(count):
            shifted = terms[i] + rounder
            digits += _bits(shifted) - zero
            rest = terms[i] - (shifted - rounder)
            terms[i] = rest
            left |= _bits(rest) << 1
        limbs[limb] += digits
        limb -= 1


@kernel
def add_powers(
    cells: Floats,
    centre: float,
    scale: float,
    order: Array,
    ends: Ints,
    weights: Floats,
    terms: Floats,
    limbs: Ints,
) -> None:
    """Add to `limbs` (classes, 3, limbs) the w of missing cells, and w·d and w·d² of the others.

    Here w is a weight of at most 1, and d = (cell - centre) · scale.
    `order` lists the rows class by class up to `ends`, and `weights` follow that order.
    `terms` (3, block) is room to work in.
    """
    start = 0
    for label in range(len(ends)):
        while start < ends[label]:
            count = min(terms.shape[1], ends[label] - start)
            rows, row_weights = order[start:], weights[start:]
            for i in range(count):
                terms[2, i] = cells[rows[i]]
            for i in range(count):
                distance = (terms[2, i] / 2 - centre / 2) * (2 * scale)  # Halves never overflow.
                present = distance == distance
                weight = row_weights[i] if present else 0.0
                distance = max(min(distance if present else 0.0, _FARTHEST), -_FARTHEST)
                terms[0, i] = row_weights[i] - weight
                terms[1, i] = weight * distance
                terms[2, i] = weight * distance * distance
            for power in range(3):
                _deposit(terms[power], count, limbs[label, power])
            start += count


@kernel
def add_bells(cells: Floats, shapes: Floats, scores: Floats) -> None:
    """Add peak - ((cell - mean) · slope)² to `scores` (classes, rows). `shapes` has the three."""
    for label in range(len(scores)):
        mean, slope, peak = shapes[label, 0], shapes[label, 1], shapes[label, 2]
        for row in range(len(cells)):
            distance = (cells[row] - mean) * slope
            scores[label, row] += peak - distance * distance if distance == distance else 0.0


@kernel
def add_lookups(codes: Array, points: Floats, scores: Floats) -> None:
    """Add each row's column of `points` (classes, codes) to `scores` (classes, rows)."""
    for label in range(len(scores)):
        for row in range(len(codes)):
            scores[label, row] += points[label, codes[row]]
