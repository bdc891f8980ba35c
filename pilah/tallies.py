"""Counting small codes on several threads at once, which numpy's `bincount` does not allow."""

from collections.abc import Callable
from functools import cache

import numpy as np

from pilah.arrays import Array, Ints

_CELLS_WORTH_A_KERNEL = 100_000
"""Small jobs, such as inspecting a file, are spared the compiler."""


def count_each(codes: Array, size: int) -> Ints:
    """How often each code occurs. All must be from 0 to `size` - 1."""
    if len(codes) < _CELLS_WORTH_A_KERNEL:
        return np.bincount(codes, minlength=size)
    from pilah.kernels import frozen

    counts = np.zeros(size, np.int64)
    _compiled()(frozen(codes), counts)
    return counts


@cache
def _compiled() -> Callable[[Array, Ints], None]:
    from pilah.kernels import lean_kernel

    return lean_kernel(_add_up)


def _add_up(codes: Array, counts: Ints) -> None:
    for place in range(len(codes)):
        counts[codes[place]] += 1
