"""The best threshold on a coded column whose codes are in order: ordinal, binned or few-valued."""

import numpy as np

from pilah.arrays import Floats, Ints
from pilah.kernels import kernel
from pilah.models.trees.criteria import MISSING_LEFT, TRIED, Contest, add_to, clear, weight_of
from pilah.models.trees.matrices import Matrices, span
from pilah.models.trees.scan import is_admissible, try_cut


@kernel
def search_ordered(
    contest: Contest, matrices: Matrices, missing_code: int, found: Floats, branches: Ints
) -> None:
    """Update `found` for the nodes of `matrices`, and give each of their values its branch."""
    below = np.zeros(matrices.counts.shape[1], np.int64)
    none = np.zeros(matrices.counts.shape[1], np.int64)
    for index in range(len(matrices.starts) - 1):
        node, start, end = span(matrices, index)
        present_end = end - (matrices.codes[end - 1] == missing_code)
        missing = matrices.counts[present_end] if present_end < end else none
        size, missing_size = weight_of(contest.totals[node]), weight_of(missing)
        below_size, best = 0, start
        clear(below)
        for place in range(start, present_end):
            if is_admissible(contest.least[node], size, below_size, missing_size):
                found[node, TRIED] += 1
                if try_cut(
                    contest, node, below, missing, size, (below_size, missing_size), found[node]
                ):
                    best = place
            add_to(below, matrices.counts[place], 1)
            below_size += weight_of(matrices.counts[place])
        for place in range(start, present_end):
            branches[place] = place >= best > start
        if present_end < end:
            # A cut below every value parts the missing rows from the rest, and they go last.
            branches[present_end] = best == start or not found[node, MISSING_LEFT]
