"""The coded columns of a table in memory, stored in the order that suits the level."""

from collections.abc import Mapping, Sequence

import numpy as np

from pilah.arrays import Array, Ints
from pilah.models.counting import count_codes
from pilah.models.trees.attributes import Attribute
from pilah.models.trees.lists import RANK_SHIFT, Segments
from pilah.models.trees.matrices import Cells, counted_cells, row_groups
from pilah.resources import Threads

GROUP_BY_ROWS = 300_000
"""Levels whose nodes average this many rows are counted by group-bys. So is the root."""

_CACHED_ROWS = 50_000
_SCATTER = 24
"""Codes are gathered anew once nodes are this many times smaller than when they last were."""


class CodedColumns:
    def __init__(self, attributes: Sequence[Attribute], codes: Mapping[str, Array]) -> None:
        self._attributes = attributes
        self.codes = {attribute.key: codes[attribute.key] for attribute in attributes}
        self._gathered_at: float | None = None
        """The size of the nodes when the codes left row order, if they have."""

    def cells(self, rows: Segments, weights: Ints, classes: int, root: bool) -> dict[str, Cells]:
        """What to tally for each attribute at a level: what group-bys count, or the rows."""
        if not self.codes:
            return {}
        nodes, stored = len(rows.starts) - 1, len(next(iter(self.codes.values())))
        node_rows = rows.starts[-1] / nodes
        if self._gathered_at is None and (root or node_rows >= GROUP_BY_ROWS):
            return self._grouped(row_groups(rows, classes, stored), weights, nodes, classes)
        if (self._gathered_at or stored) > max(_SCATTER * node_rows, _CACHED_ROWS):
            self._gather(rows)
            self._gathered_at = node_rows
        return {key: Cells(rows, codes, weights) for key, codes in self.codes.items()}

    def _grouped(self, groups: Array, weights: Ints, nodes: int, classes: int) -> dict[str, Cells]:
        columns, widths = list(self.codes.values()), [a.width for a in self._attributes]
        tables = count_codes(groups, (nodes + 1) * classes, columns, widths, weights)
        return {
            key: counted_cells(table, nodes, classes, width)
            for key, table, width in zip(self.codes, tables, widths, strict=True)
        }

    def _gather(self, rows: Segments) -> None:
        """Store the codes node by node, so that reading one node's stays within the cache."""
        entries = rows.entries[: rows.starts[-1]]
        places = entries >> RANK_SHIFT
        gathered = list(Threads().map(lambda codes: codes.take(places), self.codes.values()))
        self.codes = dict(zip(self.codes, gathered, strict=True))
        entries += (np.arange(len(entries)) - places) << RANK_SHIFT
