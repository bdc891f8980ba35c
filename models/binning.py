"""Finding the range that each continuous cell falls in."""

import numpy as np

from pilah.arrays import Array, Floats
from pilah.kernels import frozen, kernel

_BLOCK = 512
_COMPARED_DIRECTLY = 16


def range_codes(cells: Floats, cuts: Floats) -> Array:
    """The number of cuts below each cell or, for a missing cell, one past the last range."""
    codes = np.empty(len(cells), np.min_scalar_type(len(cuts) + 1))
    _find_ranges(frozen(cells), frozen(cuts), codes)
    return codes


@kernel
def _find_ranges(cells: Floats, cuts: Floats, codes: Array) -> None:
    """A block of cells is searched in step, so that no search waits for its own last look."""
    places = np.empty(_BLOCK, np.uint64)
    for start in range(0, len(cells), _BLOCK):
        block, found, span = cells[start : start + _BLOCK], codes[start:], len(cuts) + 1
        places[:] = 0
        if len(cuts) <= _COMPARED_DIRECTLY:
            for cut in cuts:
                for row in range(len(block)):
                    places[row] += np.uint64(block[row] > cut)
            span = 1
        while span > 1:
            half = span >> 1
            pivots = cuts[half - 1 :]
            for row in range(len(block)):
                places[row] += np.uint64(half * (pivots[places[row]] < block[row]))
            span -= half
        for row in range(len(block)):
            found[row] = places[row] if block[row] == block[row] else np.uint64(len(cuts) + 1)
