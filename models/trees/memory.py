"""Rows held in memory while a tree grows, as attribute lists grouped by node."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import TypeVar

import numpy as np

from pilah.arrays import Array, Ints, Mask
from pilah.models.trees import lists
from pilah.models.trees.attributes import LABELS, WEIGHTS, Attribute, Layout
from pilah.models.trees.coded import CodedColumns
from pilah.models.trees.criteria import MASS
from pilah.models.trees.draft import Draft
from pilah.models.trees.lists import UNWEIGHTED, Move, Segments
from pilah.models.trees.search import Block, Finding, Search
from pilah.models.trees.splitting import send_rows
from pilah.resources import Threads

Item = TypeVar("Item")
Result = TypeVar("Result")

_CELLS_WORTH_THREADS = 30_000
_ROWS = "rows"
"""The list that has the rows in their own order."""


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
            cells = joined(attribute.key)
            if attribute.shape == "sorted":
                self._values[attribute.key] = cells
                self._lists[attribute.key] = grouped(lists.attribute_list(cells, labels))
            else:
                codes[attribute.key] = cells

        self._layout, self._at_root = layout, roots is None
        self._weights = joined(WEIGHTS) if WEIGHTS in pieces[0] else UNWEIGHTED
        labels, move, codes = joined(LABELS), None, dict[str, Array]()
        if roots is not None:
            sizes = np.bincount(roots)
            move = Move(roots, np.zeros(1, np.int64), sizes, sizes > 0)
        self._lists = {_ROWS: grouped(lists.row_list(labels))}
        self._values: dict[str, Array] = {}
        self._branch = np.zeros(len(labels), np.uint8)
        self._spares = [np.empty(0, np.int64) for _ in range(Threads().count)]
        self._each(load, layout.attributes)
        self._coded = CodedColumns([a for a in layout.attributes if a.key in codes], codes)

    def search(self, search: Search) -> list[Finding]:
        attributes, classes = self._layout.attributes, self._layout.classes
        cells = self._coded.cells(self._lists[_ROWS], self._weights, classes, self._at_root)

        def search_in_turn(share: Sequence[Attribute]) -> dict[int, Finding]:
            bar, findings = search.no_bar(), {}
            for attribute in share:
                if (key := attribute.key) in cells:
                    finding = search.coded(attribute, cells[key], bar)
                else:
                    block = Block(self._lists[key], self._values[key], self._weights)
                    finding = search.sorted(attribute, [block], bar)
                findings[attribute.place] = finding
                bar = finding.found[:, MASS] if search.lowest_wins else bar
            return findings

        findings = self._each(search_in_turn, self._shares(attributes))
        merged = {place: finding for share in findings for place, finding in share.items()}
        return [merged[attribute.place] for attribute in attributes]

    def split(self, splits: Draft) -> Ints:
        if splits.fanout.max() > np.iinfo(self._branch.dtype).max:
            self._branch = np.zeros(len(self._branch), np.int32)

        def send(nodes: Sequence[int]) -> Ints:
            held = self._lists[_ROWS], self._values | self._coded.codes, self._weights, self._branch
            return send_rows(splits, self._layout, *held, np.array(nodes))

        shares = self._shares(np.flatnonzero(splits.column >= 0).tolist())
        counts: Ints = reduce(np.add, self._each(send, shares))
        self._first_child, self._sizes = splits.first_child, counts[:, -1]
        return counts

    def hand_off(self, children: Mask, counts: Ints, depth: int) -> Iterator[tuple[Ints, Draft]]:
        return iter(())

    def advance(self, children: Mask) -> None:
        move = Move(self._branch, self._first_child, self._sizes, children)

        def advance(key: str) -> None:
            # Each list moves into the array that an earlier one left, so little is allocated.
            before = self._lists[key]
            self._lists[key] = move.apply(before, self._spares.pop())
            self._spares.append(before.entries)

        self._each(advance, list(self._lists))
        self._at_root = False

    @property
    def _threads(self) -> int:
        cells = self._lists[_ROWS].starts[-1] * len(self._layout.attributes)
        return Threads().count if cells > _CELLS_WORTH_THREADS else 1

    def _shares(self, items: Sequence[Item]) -> list[Sequence[Item]]:
        threads = min(self._threads, len(items))
        return [items[first::threads] for first in range(threads)]

    def _each(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return list(Threads().map(function, items) if self._threads > 1 else map(function, items))
