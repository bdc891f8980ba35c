"""Rows held in memory while a tree grows, as attribute lists grouped by node."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import TypeVar

import numpy as np

from pilah.arrays import Array, Ints, Mask
from pilah.models.trees import lists
from pilah.models.trees.attributes import LABELS, WEIGHTS, Attribute, Layout
from pilah.models.trees.coded import CodedColumns
from pilah.models.trees.criteria import MASS
from pilah.models.trees.draft import Draft
from pilah.models.trees.lists import UNWEIGHTED, Segments
from pilah.models.trees.moving import Move
from pilah.models.trees.search import Block, Finding, Search
from pilah.models.trees.sending import send_rows
from pilah.models.trees.siblings import Siblings
from pilah.resources import Threads

Item = TypeVar("Item")
Result = TypeVar("Result")

_CELLS_WORTH_THREADS = 30_000
_NO_VALUES = np.empty(0)
_ROWS = "rows"
"""The list that has the rows in their own order."""


Reader = Callable[[Sequence[Attribute]], Iterable[dict[str, Array]]]
"""Reads a table piece by piece: these attributes, encoded, with the labels and any weights."""


class MemoryStorage:
    """Sorted columns are held as ranks alone. The few values that cuts need are read again."""

    _splits: Draft
    _sizes: Ints
    """What `split` leaves for `advance`: the level's tests, and the rows in each child."""

    def __init__(
        self, layout: Layout, read: Reader, height: int, roots: Array | None = None
    ) -> None:
        """Load a table whose rows start at one root, or each at its own."""
        self._layout, self._read, self._at_root = layout, read, roots is None
        arrays = _joined(read(layout.attributes), height)
        labels, to_roots = arrays[LABELS], None if roots is None else _move_to(roots)

        def grouped(entries: Ints) -> Segments:
            together = lists.whole(entries)
            return to_roots.apply(together) if to_roots else together

        def sort(key: str) -> Segments:
            return grouped(lists.attribute_list(arrays.pop(key), labels))

        self._weights = arrays.get(WEIGHTS, UNWEIGHTED)
        self._lists = {_ROWS: grouped(lists.row_list(labels))}
        keys = [attribute.key for attribute in layout.attributes if attribute.shape == "sorted"]
        self._lists |= zip(keys, self._each(sort, keys), strict=True)
        coded = [attribute for attribute in layout.attributes if attribute.shape != "sorted"]
        self._coded = CodedColumns(coded, arrays, self._weights, layout.classes)
        self._siblings: Siblings | None = None
        self._branch = np.zeros(height, np.uint8)
        self._spares = [np.empty(0, np.int64) for _ in range(Threads().count)]

    def search(self, search: Search) -> list[Finding]:
        attributes = self._layout.attributes
        self._coded.enter(self._lists[_ROWS], self._siblings, self._at_root)

        def search_in_turn(share: Sequence[Attribute]) -> dict[int, Finding]:
            bar, findings = search.no_bar(), {}
            for attribute in share:
                if attribute.shape == "sorted":
                    block = Block(self._lists[attribute.key], _NO_VALUES, self._weights)
                    finding = search.sorted(attribute, [block], bar)
                else:
                    finding = search.coded(attribute, self._coded.matrices(attribute), bar)
                findings[attribute.place] = finding
                bar = finding.found[:, MASS] if search.lowest_wins else bar
            return findings

        findings = self._each(search_in_turn, self._shares(attributes))
        merged = {place: finding for share in findings for place, finding in share.items()}
        return [merged[attribute.place] for attribute in attributes]

    def split(self, splits: Draft) -> Ints:
        if splits.fanout.max() > np.iinfo(self._branch.dtype).max:
            self._branch = np.zeros(len(self._branch), np.int32)

        rows, columns = self._lists[_ROWS], self._lists | self._coded.codes
        send = partial(send_rows, splits, self._layout, rows, columns, self._weights, self._branch)
        shares = self._shares(np.flatnonzero(splits.column >= 0).tolist())
        counts: Ints = reduce(np.add, self._each(send, [np.array(nodes) for nodes in shares]))
        self._splits, self._sizes = splits, counts[:, -1]
        return counts

    def hand_off(self, children: Mask, counts: Ints, depth: int) -> Iterator[tuple[Ints, Draft]]:
        return iter(())

    def advance(self, children: Mask) -> None:
        first_child, fanout = self._splits.first_child, self._splits.fanout
        move = Move(self._branch, first_child, self._sizes, children)
        self._siblings = Siblings.of(first_child, fanout, self._sizes, children)

        def advance(key: str) -> None:
            # Each list moves into the array that an earlier one left, so little is allocated.
            before = self._lists[key]
            self._lists[key] = move.apply(before, self._spares.pop())
            self._spares.append(before.entries)

        self._each(advance, list(self._lists))
        self._at_root = False

    def with_values(self, draft: Draft) -> Draft:
        tested = (self._layout.attributes[place] for place in np.unique(draft.column) if place >= 0)
        used = [attribute for attribute in tested if attribute.shape == "sorted"]
        if not used:
            return draft
        cuts = [draft.key_start[:-1][draft.column == attribute.place] for attribute in used]
        sides, start = np.stack([draft.keys, draft.highs]), 0
        row_numbers = [sides[:, own] for own in cuts]  # By attribute, (2 sides, its cuts).
        # A cut that parts the missing cells from the rest is infinite, and so is in no piece.
        for piece in self._read(used):
            end = start + len(piece[LABELS])
            for attribute, own, wanted in zip(used, cuts, row_numbers, strict=True):
                side, cut = np.nonzero((start <= wanted) & (wanted < end))
                within = wanted[side, cut].astype(np.int64) - start
                sides[side, own[cut]] = piece[attribute.key][within]
            start = end
        return replace(draft, keys=sides[0], highs=sides[1])

    @property
    def _threads(self) -> int:
        cells = self._lists[_ROWS].starts[-1] * len(self._layout.attributes)
        return Threads().count if cells > _CELLS_WORTH_THREADS else 1

    def _shares(self, items: Sequence[Item]) -> list[Sequence[Item]]:
        threads = min(self._threads, len(items))
        return [items[first::threads] for first in range(threads)]

    def _each(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return list(Threads().map(function, items) if self._threads > 1 else map(function, items))


def _move_to(roots: Array) -> Move:
    """The move that takes each row from one common node to its own root."""
    sizes = np.bincount(roots)
    return Move(roots, np.zeros(1, np.int64), sizes, sizes > 0)


def _joined(pieces: Iterable[dict[str, Array]], height: int) -> dict[str, Array]:
    """The pieces end to end. Each is let go as soon as it is copied."""
    arrays, start = dict[str, Array](), 0
    for piece in pieces:
        arrays = arrays or {key: np.empty(height, cells.dtype) for key, cells in piece.items()}
        end = start + len(piece[LABELS])
        for key, cells in piece.items():
            arrays[key][start:end] = cells
        start = end
    return arrays
