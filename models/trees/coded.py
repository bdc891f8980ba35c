"""The coded columns of a table in memory, counted in the way that suits each level."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from pilah.arrays import Array, Ints
from pilah.kernels import frozen, lean_kernel
from pilah.models.counting import Counts, count_codes
from pilah.models.trees.attributes import Attribute
from pilah.models.trees.lists import RANK_SHIFT, Segments
from pilah.models.trees.matrices import Cells, Matrices, count_matrices, counted_cells, row_groups
from pilah.models.trees.siblings import Siblings
from pilah.resources import Threads

GROUP_BY_ROWS = 300_000
"""Levels whose nodes average this many rows are counted by group-bys. So is the root."""

_CACHED_ROWS = 50_000
_SCATTER = 24
"""Codes are gathered anew once nodes are this many times smaller than when they last were."""
_ROWS_WORTH_SUBTRACTING = 1_000
_ROWS_PER_KEPT_COUNT = 4


class CodedColumns:
    def __init__(
        self,
        attributes: Sequence[Attribute],
        codes: Mapping[str, Array],
        weights: Ints,
        classes: int,
    ) -> None:
        self.codes = {attribute.key: codes[attribute.key] for attribute in attributes}
        self._widths = np.array([attribute.width for attribute in attributes])
        self._weights, self._classes = weights, classes
        self._gathered_at: float | None = None
        """The size of the nodes when the codes left row order, if they have."""
        self._cells: dict[str, Cells] = {}
        self._siblings: Siblings | None = None
        self._kept: dict[str, Matrices] = {}
        """The last level's matrices, if they were small enough to be worth subtracting from."""
        self._keeping = False
        """Whether this level's will be kept for the next."""

    def enter(self, rows: Segments, siblings: Siblings | None, root: bool) -> None:
        """Begin a level, whose open nodes hold these rows."""
        if not self.codes:
            return
        node_rows = rows.starts[-1] / (len(rows.starts) - 1)
        self._plan_subtraction(node_rows, siblings)
        grouping = self._gathered_at is None and (root or node_rows >= GROUP_BY_ROWS)
        scattered = (self._gathered_at or self._stored) > max(_SCATTER * node_rows, _CACHED_ROWS)
        if scattered and not grouping:
            self._gather(rows)
            self._gathered_at = node_rows
        if self._siblings:
            rows = self._siblings.counted(rows)
        self._cells = self._grouped(rows) if grouping else self._listed(rows)

    def matrices(self, attribute: Attribute) -> Iterable[Matrices]:
        """The attribute's count matrices at every node of the level. They are given once."""
        key, whole = attribute.key, self._keeping or self._siblings is not None
        batches = count_matrices(self._cells.pop(key), self._classes, attribute.width, whole=whole)
        if not whole:
            return batches
        (matrices,) = batches
        if self._siblings:
            matrices = self._siblings.completed(matrices, self._kept.pop(key))
        if self._keeping:
            self._kept[key] = matrices
        return [matrices]

    def _plan_subtraction(self, node_rows: float, siblings: Siblings | None) -> None:
        """It holds a level's matrices all at once, so they must be small beside the rows."""
        node_counts = self._classes * np.minimum(self._widths, node_rows).mean()
        least_rows = _ROWS_PER_KEPT_COUNT * node_counts
        # Splitting in two halves the rows of a node. Splitting many ways can leave far fewer.
        if self._keeping and node_rows >= least_rows / 2:
            self._siblings = siblings
        else:
            self._siblings, self._kept = None, {}
        self._keeping = node_rows >= max(least_rows, _ROWS_WORTH_SUBTRACTING)

    @property
    def _stored(self) -> int:
        return len(next(iter(self.codes.values())))

    def _listed(self, rows: Segments) -> dict[str, Cells]:
        return {key: Cells(rows, codes, self._weights) for key, codes in self.codes.items()}

    def _grouped(self, rows: Segments) -> dict[str, Cells]:
        nodes, classes, widths = len(rows.starts) - 1, self._classes, self._widths.tolist()
        tables = count_by_node(rows, list(self.codes.values()), widths, self._weights, classes)
        return {
            key: counted_cells(table, nodes, classes, width)
            for key, table, width in zip(self.codes, tables, widths, strict=True)
        }

    def _gather(self, rows: Segments) -> None:
        """Store the codes node by node, so that reading one node's stays within the cache."""
        entries = rows.entries[: rows.starts[-1]]
        self.codes = dict(zip(self.codes, _taken(self.codes.values(), entries), strict=True))
        _renumber(entries)


def count_by_node(
    rows: Segments, columns: Sequence[Array], widths: Sequence[int], weights: Ints, classes: int
) -> list[Counts]:
    """Group-bys over the rows of open nodes. The columns and any weights are in row order."""
    groups = row_groups(rows, classes, len(columns[0]))
    if rows.starts[-1] < len(groups):
        entries = rows.entries[: rows.starts[-1]]
        groups, *columns = _taken([groups, *columns], entries)
        weights = weights[entries >> RANK_SHIFT] if len(weights) else weights
    return count_codes(groups, (len(rows.starts) - 1) * classes, columns, widths, weights)


def _taken(columns: Iterable[Array], entries: Ints) -> list[Array]:
    """Each column's cells in the order of the entries."""

    def take(cells: Array) -> Array:
        taken = np.empty(len(entries), cells.dtype)
        _take(frozen(cells), entries, taken)
        return taken

    return list(Threads().map(take, columns))


@lean_kernel
def _take(cells: Array, entries: Ints, taken: Array) -> None:
    for place in range(len(entries)):
        taken[place] = cells[np.uint64(entries[place] >> RANK_SHIFT)]


@lean_kernel
def _renumber(entries: Ints) -> None:
    """Make each entry's rank its own place, which is where its codes now are."""
    for place in range(len(entries)):
        entries[place] += (place - (entries[place] >> RANK_SHIFT)) << RANK_SHIFT
