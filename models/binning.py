"""Finding the range that each continuous cell falls in."""

import numpy as np

from pilah.arrays import Array, Floats
from pilah.kernels import frozen, kernel, step

_BLOCK = 512
_SLOTS_PER_CUT = 8


def range_codes(cells: Floats, cuts: Floats) -> Array:
    """The number of cuts below each cell or, for a missing cell, one past the last range."""
    codes = np.empty(len(cells), np.min_scalar_type(len(cuts) + 1))
    _find_ranges(frozen(cells), frozen(cuts), codes)
    return codes


@kernel
def _find_ranges(cells: Floats, cuts: Floats, codes: Array) -> None:
    """An even grid narrows each search to the cuts of one slot, which are usually one or none.

    A block of cells is then searched in step, so that no search waits for its own last look.
    """
    slots, low = _SLOTS_PER_CUT * len(cuts), cuts[0] if len(cuts) else 0.0
    scale = min(max(slots / (cuts[-1] - low), 1e-300), 1e300) if len(cuts) else 1.0
    # `earlier` counts the cuts before each slot. `pivots` is padded for searches that overrun.
    earlier, widest = np.zeros(slots + 2, np.int64), 0
    pivots = np.full(2 * len(cuts), np.inf)
    for place, cut in enumerate(cuts):
        earlier[_slot(cut, low, scale, slots) + 1] += 1
        pivots[place] = cut
    for slot in range(slots + 1):
        widest = max(widest, earlier[slot + 1])
        earlier[slot + 1] += earlier[slot]

    places = np.empty(_BLOCK, np.uint64)
    for start in range(0, len(cells), _BLOCK):
        block, found, span = cells[start : start + _BLOCK], codes[start:], widest + 1
        for row in range(len(block)):
            places[row] = earlier[np.uint64(_slot(block[row], low, scale, slots))]
        while span > 1:
            half = span >> 1
            ahead = pivots[half - 1 :]
            for row in range(len(block)):
                places[row] += np.uint64(half * (ahead[places[row]] < block[row]))
            span -= half
        for row in range(len(block)):
            found[row] = places[row] if block[row] == block[row] else np.uint64(len(cuts) + 1)


@step
def _slot(cell: float, low: float, scale: float, slots: int) -> int:
    """It never falls as the cell rises, whatever the rounding. NaN gets the first."""
    position = (cell - low) * scale
    return int(min(position, slots) if position > 0 else 0.0)
