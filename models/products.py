"""Matrix products over many rows, in pieces so small that BLAS keeps to the calling thread.

Batches already run in parallel. BLAS's own threads would spin while they wait for a core.
"""

import numpy as np

from pilah.arrays import Floats

_MULTIPLICATIONS = 1 << 18
_LEAST_ROWS = 16


def cross(left: Floats, right: Floats) -> Floats:
    """`left @ right.T`, for arrays of shape (few, rows)."""
    total = np.zeros((len(left), len(right)))
    for rows in _pieces(total.size, left.shape[1]):
        total += left[:, rows] @ right[:, rows].T
    return total


def transform(matrix: Floats, cells: Floats) -> Floats:
    """`matrix @ cells`, for cells of shape (few, rows)."""
    product = np.empty((len(matrix), cells.shape[1]))
    for rows in _pieces(matrix.size, cells.shape[1]):
        np.matmul(matrix, cells[:, rows], out=product[:, rows])
    return product


def _pieces(cost_per_row: int, rows: int) -> list[slice]:
    step = _MULTIPLICATIONS // cost_per_row
    if step < _LEAST_ROWS:  # A product this wide repays the threads.
        return [slice(None)]
    return [slice(start, start + step) for start in range(0, rows, step)]
