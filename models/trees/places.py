"""Two ways to know which node each row on disk has reached: SLIQ's and SPRINT's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from pilah.arrays import Array, Ints, Mask
from pilah.models.trees import lists
from pilah.models.trees.lists import Segments
from pilah.models.trees.moving import regroup
from pilah.models.trees.pieces import ENTRIES, Piece
from pilah.resources import Workers
from pilah.resources.spill import Spill

_STARTS = "starts"


class Places(Protocol):
    def segments(self, piece: Piece) -> Segments:
        """The piece's entries, grouped by open node."""

    def with_room(self, children: int) -> "Places":
        """The same places, able to record this many children and one more."""

    def record(self, chunk: Piece, children: Array) -> None:
        """Note the child that each row of a chunk went to."""

    def children(self, piece: Piece) -> Array:
        """The child recorded for each row of the piece."""

    def advanced(self, opened: Mask, pieces: Sequence[Piece], workers: Workers) -> "Places":
        """The places once these children are the open nodes."""


def by_child(entries: Ints, children: Array, chosen: Mask) -> Segments:
    """The entries of the chosen children. Rows that went to none have the next number."""
    everyone = lists.whole(entries)
    return regroup(everyone, children, np.zeros(1, np.int64), np.append(chosen, False))


@dataclass(frozen=True)
class ClassList:
    """SLIQ (Mehta, Agrawal and Rissanen, 1996): the lists on disk never change, and one array in
    memory holds every row's node."""

    spill: Spill
    nodes: Array
    opened: Mask | None = None

    def segments(self, piece: Piece) -> Segments:
        entries = self.spill.read(piece.name, [ENTRIES])[ENTRIES]
        if self.opened is None:
            return lists.whole(entries)
        return by_child(entries, self.children(piece), self.opened)

    def with_room(self, children: int) -> Places:
        # Rows are looked up in no order, so the narrowest type saves the most waits for memory.
        wide_enough = np.promote_types(self.nodes.dtype, np.min_scalar_type(children))
        return replace(self, nodes=self.nodes.astype(wide_enough, copy=False))

    def record(self, chunk: Piece, children: Array) -> None:
        self.nodes[chunk.rows] = children

    def children(self, piece: Piece) -> Array:
        return _pick(self.nodes, piece.table_rows(self.spill))

    def advanced(self, opened: Mask, pieces: Sequence[Piece], workers: Workers) -> Places:
        return replace(self, opened=opened)


@dataclass(frozen=True)
class Partitions:
    """SPRINT (Shafer, Agrawal and Mehta, 1996): every list is rewritten grouped by node, less its
    finished rows. The table that is probed to do so is a file, so no worker holds all the rows."""

    spill: Spill
    level: int = 0

    def segments(self, piece: Piece) -> Segments:
        if not self.level:
            return lists.whole(self.spill.read(piece.name, [ENTRIES])[ENTRIES])
        stored = (self.spill.read(self._file(f"{piece.name}-{k}"))[k] for k in (ENTRIES, _STARTS))
        return Segments(*stored)

    def with_room(self, children: int) -> Places:
        return self

    def record(self, chunk: Piece, children: Array) -> None:
        assert chunk.rows
        self.spill.place(self._file("probe"), chunk.rows.start, children)

    def children(self, piece: Piece) -> Array:
        return _pick(self.spill.mapped(self._file("probe"), np.int32), piece.table_rows(self.spill))

    def advanced(self, opened: Mask, pieces: Sequence[Piece], workers: Workers) -> Places:
        following = replace(self, level=self.level + 1)
        list(workers.map(partial(self._partition, opened, following), pieces))
        self.spill.remove(self._file("*"))
        return following

    def _partition(self, opened: Mask, following: "Partitions", piece: Piece) -> None:
        entries, starts = self.segments(piece)
        entries, starts = by_child(entries[: starts[-1]], self.children(piece), opened)
        for key, array in ((ENTRIES, entries), (_STARTS, starts)):
            self.spill.write(following._file(f"{piece.name}-{key}"), {key: array})

    def _file(self, name: str) -> str:
        return f"level-{self.level}-{name}"


def _pick(array: Array, rows: Array | slice) -> Array:
    return array[rows] if isinstance(rows, slice) else array.take(rows)
