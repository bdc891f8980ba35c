"""Rows held in memory while a tree grows, as attribute lists grouped by node."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import TypeVar

import numpy as np

from pilah.arrays import Array, Ints, Mask
from pilah.models.counting import count_codes
from pilah.models.trees import lists
from pilah.models.trees.attributes import LABELS, WEIGHTS, Attribute, Layout
from pilah.models.trees.criteria import MASS
from pilah.models.trees.draft import Draft
from pilah.models.trees.lists import UNWEIGHTED, Move, Segments
from pilah.models.trees.matrices import Cells, counted_cells, row_groups
from pilah.models.trees.search import Block, Finding, Search
from pilah.models.trees.splitting import send_rows
from pilah.resources import Threads

Item = TypeVar("Item")
Result = TypeVar("Result")

GROUP_BY_ROWS = 300_000
"""Levels whose nodes average this many rows are counted by group-bys. So is the root."""

_CELLS_WORTH_THREADS = 30_000
_CACHED_ROWS = 50_000
_SCATTER = 24
"""Codes are gathered anew once nodes are this many times smaller than when they last were."""


class MemoryStorage:
    def __init__(
        self, layout: Layout, pieces: Sequence[dict[str, Array]], roots: Array | None = None
    ) -> None:
        """Take over encoded pieces of a table, whose rows start at one root or each at its own."""

        def joined(key: str) -> Array:
            return np.concatenate([piece.pop(key) for piece in pieces])

        def grouped(entries: Ints) -> Segments:
            together = lists.whole(entries)
            return move.apply(together) if move else together

        def load(attribute: Attribute) -> None:
            cells = self._arrays[attribute.key] = joined(attribute.key)
            if attribute.shape == "sorted":
                self._lists[attribute.key] = grouped(lists.attribute_list(cells, labels))

        self._layout, self._at_root, self._in_row_order = layout, roots is None, True
        self._weights = joined(WEIGHTS) if WEIGHTS in pieces[0] else UNWEIGHTED
        labels, move = joined(LABELS), None
        if roots is not None:
            sizes = np.bincount(roots)
            move = Move(roots, np.zeros(1, np.int64), sizes, sizes > 0)
        self._height, self._rows = len(labels), grouped(lists.row_list(labels))
        self._arrays: dict[str, Array] = {}
        self._lists: dict[str, Segments] = {}
        self._branch = np.zeros(len(labels), np.uint8)
        self._spares: list[Ints] = []
        self._coded = [attribute for attribute in layout.attributes if attribute.shape != "sorted"]
        self._gathered_from: float = self._height if self._height > _CACHED_ROWS else 0
        self._each(load, layout.attributes)

    def search(self, search: Search) -> list[Finding]:
        attributes, counted = self._layout.attributes, self._counted(len(search.totals))

        def search_in_turn(share: Sequence[Attribute]) -> dict[int, Finding]:
            bar, findings = search.no_bar(), {}
            for attribute in share:
                cells = self._arrays[attribute.key]
                if attribute.shape == "sorted":
                    block = Block(self._lists[attribute.key], cells, self._weights)
                    finding = search.sorted(attribute, [block], bar)
                else:
                    rows = Cells(self._rows, cells, self._weights)
                    finding = search.coded(attribute, counted.get(attribute.key, rows), bar)
                findings[attribute.place] = finding
                bar = finding.found[:, MASS] if search.lowest_wins else bar
            return findings

        findings = self._each(search_in_turn, self._shares(attributes))
        merged = {place: finding for share in findings for place, finding in share.items()}
        return [merged[attribute.place] for attribute in attributes]

    def split(self, splits: Draft) -> Ints:
        if splits.fanout.max() > np.iinfo(self._branch.dtype).max:
            self._branch = np.zeros(self._height, np.int32)

        def send(nodes: Sequence[int]) -> Ints:
            held = self._rows, self._arrays, self._weights, self._branch
            return send_rows(splits, self._layout, *held, np.array(nodes))

        shares = self._shares(np.flatnonzero(splits.column >= 0).tolist())
        counts: Ints = reduce(np.add, self._each(send, shares))
        self._first_child, self._sizes = splits.first_child, counts[:, -1]
        return counts

    def hand_off(self, children: Mask, counts: Ints, depth: int) -> Iterator[tuple[Ints, Draft]]:
        return iter(())

    def advance(self, children: Mask) -> None:
        move = Move(self._branch, self._first_child, self._sizes, children)

        def moved(segments: Segments) -> Segments:
            try:
                out = self._spares.pop()
            except IndexError:
                out = None
            result = move.apply(segments, out)
            self._spares.append(segments.entries)
            return result

        def advance(key: str) -> None:
            if key in self._lists:
                self._lists[key] = moved(self._lists[key])
            else:
                self._rows = moved(self._rows)

        self._each(advance, [LABELS, *self._lists])
        self._at_root = False
        if self._coded and self._gathered_from > _SCATTER * self._node_rows and not self._grouped:
            self._gather_codes()

    @property
    def _node_rows(self) -> float:
        return float(self._rows.starts[-1] / (len(self._rows.starts) - 1))

    @property
    def _grouped(self) -> bool:
        """Whether this level is counted by group-bys."""
        return self._in_row_order and (self._at_root or self._node_rows >= GROUP_BY_ROWS)

    def _gather_codes(self) -> None:
        """Store the codes node by node, so that reading one node's stays within the cache."""
        entries = self._rows.entries[: self._rows.starts[-1]]
        stored = entries >> lists.RANK_SHIFT

        def gather(attribute: Attribute) -> None:
            self._arrays[attribute.key] = self._arrays[attribute.key].take(stored)

        self._each(gather, self._coded)
        entries += (np.arange(len(entries)) - stored) << lists.RANK_SHIFT
        self._in_row_order = False
        self._gathered_from = self._node_rows if self._node_rows > _CACHED_ROWS else 0

    def _counted(self, nodes: int) -> dict[str, Cells]:
        """The coded attributes' cells as group-bys count them, if this level calls for it."""
        coded = self._coded
        if not coded or not self._grouped:
            return {}
        classes, columns = self._layout.classes, [self._arrays[a.key] for a in coded]
        groups = row_groups(self._rows, classes, len(columns[0]))
        widths = [attribute.width for attribute in coded]
        tables = count_codes(groups, (nodes + 1) * classes, columns, widths, self._weights)
        return {
            attribute.key: counted_cells(table, nodes, classes, attribute.width)
            for attribute, table in zip(coded, tables, strict=True)
        }

    @property
    def _threads(self) -> int:
        cells = self._rows.starts[-1] * len(self._layout.attributes)
        return Threads().count if cells > _CELLS_WORTH_THREADS else 1

    def _shares(self, items: Sequence[Item]) -> list[Sequence[Item]]:
        threads = min(self._threads, len(items))
        return [items[first::threads] for first in range(threads)]

    def _each(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return list(Threads().map(function, items) if self._threads > 1 else map(function, items))
