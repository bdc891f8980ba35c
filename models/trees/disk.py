"""Rows kept on disk while a tree grows: a level is one pass, until a node fits in memory."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import accumulate, pairwise

import numpy as np

from pilah.arrays import Array, Ints, Mask
from pilah.models.counting import Counts
from pilah.models.trees import lists, pieces
from pilah.models.trees.attributes import LABELS, WEIGHTS, Attribute, Layout
from pilah.models.trees.builder import build
from pilah.models.trees.coded import count_by_node
from pilah.models.trees.draft import Draft
from pilah.models.trees.lists import UNWEIGHTED
from pilah.models.trees.matrices import count_matrices, counted_cells, row_groups
from pilah.models.trees.memory import MemoryStorage
from pilah.models.trees.pieces import ENTRIES, VALUES, Piece
from pilah.models.trees.places import ClassList, Partitions, Places, by_child
from pilah.models.trees.search import Block, Finding, Rules, Search
from pilah.models.trees.sending import send_rows
from pilah.notices import progress
from pilah.resources import Threads
from pilah.resources.spill import Spill
from pilah.rows import Rows

_CLASS_LIST_BYTES = 4
_BYTES_TO_SORT_A_ROW = 400
_LEAST_BLOCK_ROWS, _MOST_BLOCK_ROWS = 256, 1 << 20
_EXPORT = "export-"


def rows_that_fit(layout: Layout, memory: int) -> int:
    """Half the memory goes to rows. The rest is for the libraries, the reader and the tree."""
    return min(max(memory // 2 // layout.bytes_per_row, _LEAST_BLOCK_ROWS), lists.MOST_ROWS)


class DiskStorage:
    def __init__(self, rows: Rows, rules: Rules, spill: Spill, shared: bool) -> None:
        """Write the rows out. If they are `shared`, each worker finishes some of the nodes."""
        layout, memory, workers = rules.layout, rows.resources.memory_limit, rows.resources.workers
        self._rules, self._spill, self._workers = rules, spill, workers
        class_list = rows.height * _CLASS_LIST_BYTES
        self._places: Places = Partitions(spill)
        if not shared and class_list <= memory // 4:
            self._places = ClassList(spill, np.empty(rows.height, np.uint8))
            memory -= class_list
        self._fitting = rows_that_fit(layout, memory)
        if shared:
            self._fitting = min(self._fitting, rows.height // workers.count)

        progress(f"Writing {rows.height:,} rows to disk and sorting them")
        heights = workers.map(partial(pieces.write_chunk, spill, layout), enumerate(rows.chunks))
        self._chunks = [
            Piece(pieces.chunk_name(number), slice(start, end))
            for number, (start, end) in enumerate(pairwise(accumulate(heights, initial=0)))
            if start < end
        ]
        self._coded = [a for a in layout.attributes if a.shape != "sorted"]
        sortable = [a for a in layout.attributes if a.shape == "sorted"]
        affordable = memory // Threads().count // _BYTES_TO_SORT_A_ROW
        block = min(max(affordable, _LEAST_BLOCK_ROWS), _MOST_BLOCK_ROWS)
        blocks = workers.map(partial(pieces.write_list, spill, self._chunks, block), sortable)
        self._lists = list(zip(sortable, blocks, strict=True))

    def search(self, search: Search) -> list[Finding]:
        scan = partial(_scan_list, self._spill, self._places, search)
        scanned = zip(self._lists, self._workers.map(scan, self._lists), strict=True)
        findings = {attribute.place: finding for (attribute, _), finding in scanned}
        if self._coded:
            nodes, classes = search.totals.shape
            count = partial(_count_chunk, self._spill, self._places, self._coded, classes)
            tables = reduce(_merge, self._workers.map(count, self._chunks))
            for attribute, table in zip(self._coded, tables, strict=True):
                cells = counted_cells(table, nodes, classes, attribute.width)
                batches = count_matrices(cells, classes, attribute.width)
                findings[attribute.place] = search.coded(attribute, batches, search.no_bar())
        return [findings[place] for place in sorted(findings)]

    def split(self, splits: Draft) -> Ints:
        self._places = self._places.with_room(int(splits.fanout.sum()))
        send = partial(_split_chunk, self._spill, self._places, self._rules.layout, splits)
        return reduce(np.add, self._workers.map(send, self._chunks))

    def hand_off(self, children: Mask, counts: Ints, depth: int) -> Iterator[tuple[Ints, Draft]]:
        progress(f"Growing level {depth} of the tree")
        small = children & (counts[:, -1] <= self._fitting)
        if not small.any():
            return
        export = partial(_export, self._spill, self._places, small)
        starts = np.array(list(self._workers.map(export, self._chunks)))
        nodes = np.flatnonzero(small)
        spans = list(_bundles(counts[nodes, -1], self._fitting))
        bundles = [
            (starts[:, span.start : span.stop + 1], counts[nodes[span], :-1]) for span in spans
        ]
        finish = partial(_finish, self._spill, self._chunks, self._rules, depth)
        # Here, bundles take turns, since each may use all the memory and all the threads.
        drafts = (self._workers.map if self._workers.remote else map)(finish, bundles)
        yield from zip((nodes[span] for span in spans), drafts, strict=True)
        self._spill.remove(f"{_EXPORT}*")

    def advance(self, children: Mask) -> None:
        everything = [*self._chunks, *(block for _, blocks in self._lists for block in blocks)]
        self._places = self._places.advanced(children, everything, self._workers)

    def with_values(self, draft: Draft) -> Draft:
        return draft


def _scan_list(
    spill: Spill, places: Places, search: Search, listed: tuple[Attribute, Sequence[Piece]]
) -> Finding:
    def read(piece: Piece) -> Block:
        arrays = spill.read(piece.name, [VALUES, WEIGHTS])
        return Block(places.segments(piece), arrays[VALUES], arrays.get(WEIGHTS, UNWEIGHTED))

    return search.sorted(listed[0], map(read, listed[1]), search.no_bar())


def _count_chunk(
    spill: Spill, places: Places, coded: Sequence[Attribute], classes: int, chunk: Piece
) -> list[Counts]:
    segments, arrays = places.segments(chunk), spill.read(chunk.name, [WEIGHTS, *_keys(coded)])
    columns = [arrays[attribute.key] for attribute in coded]
    widths, weights = [attribute.width for attribute in coded], arrays.get(WEIGHTS, UNWEIGHTED)
    return count_by_node(segments, columns, widths, weights, classes)


def _merge(first: list[Counts], second: list[Counts]) -> list[Counts]:
    return list(map(Counts.merged, first, second))


def _split_chunk(spill: Spill, places: Places, layout: Layout, splits: Draft, chunk: Piece) -> Ints:
    assert chunk.rows
    segments, nodes = places.segments(chunk), np.flatnonzero(splits.column >= 0)
    tested = [layout.attributes[index] for index in np.unique(splits.column[nodes])]
    arrays = spill.read(chunk.name, [WEIGHTS, *_keys(tested)])
    branch = np.zeros(chunk.rows.stop - chunk.rows.start, np.int32)
    weights = arrays.get(WEIGHTS, UNWEIGHTED)
    counts = send_rows(splits, layout, segments, arrays, weights, branch, nodes)
    nodes_by_row = row_groups(segments, layout.classes, len(branch)) // layout.classes
    # Rows of nodes that stay leaves, and rows in no open node, go to one past the last child.
    no_child = len(counts)
    first_child = np.where(splits.column >= 0, splits.first_child, no_child)
    first_child = np.append(first_child, no_child).astype(np.int32)
    places.record(chunk, first_child.take(nodes_by_row) + branch)
    return counts


def _export(spill: Spill, places: Places, small: Mask, chunk: Piece) -> Ints:
    """Write out the chunk's rows that are in small nodes, by node, and say where each starts."""
    arrays = spill.read(chunk.name)
    entries, starts = by_child(arrays.pop(ENTRIES), places.children(chunk), small)
    rows = entries[: starts[-1]] & lists.MOST_ROWS
    spill.write(_EXPORT + chunk.name, {key: array.take(rows) for key, array in arrays.items()})
    return starts


def _bundles(heights: Ints, most: int) -> Iterator[slice]:
    """Runs of nodes that fit in memory together."""
    start, ends = 0, np.cumsum(heights)
    while start < len(heights):
        end = int(np.searchsorted(ends, ends[start] - heights[start] + most, "right"))
        yield slice(start, end)
        start = end


def _finish(
    spill: Spill, chunks: Sequence[Piece], rules: Rules, depth: int, bundle: tuple[Ints, Ints]
) -> Draft:
    """Grow a bundle's nodes in memory. `starts` is (chunks, nodes + 1), into the exports."""
    starts, totals = bundle
    stretches = [
        (_EXPORT + chunk.name, slice(own[0], own[-1]))
        for chunk, own in zip(chunks, starts, strict=True)
        if own[0] < own[-1]
    ]

    def read(attributes: Sequence[Attribute]) -> Iterator[dict[str, Array]]:
        keys = [LABELS, WEIGHTS, *_keys(attributes)]
        return Threads().map(lambda stretch: spill.read(stretch[0], keys, stretch[1]), stretches)

    roots = np.tile(np.arange(len(totals), dtype=np.int32), len(chunks))
    roots = roots.repeat(np.diff(starts).ravel())
    storage = MemoryStorage(rules.layout, read, len(roots), roots)
    return build(storage, rules, np.ascontiguousarray(totals), depth)


def _keys(attributes: Sequence[Attribute]) -> list[str]:
    return [attribute.key for attribute in attributes]
