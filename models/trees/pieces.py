"""A table on disk for tree growing: chunks of rows, and externally sorted attribute lists."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pilah.arrays import Array
from pilah.models.trees import lists
from pilah.models.trees.attributes import LABELS, WEIGHTS, Attribute, Layout
from pilah.resources.spill import Spill
from pilah.rows.rows import Chunk

ENTRIES, VALUES, ROWS = "entries", "values", "rows"

_PIVOTS_PER_BLOCK = 2
_SAMPLES_PER_RUN = 256


@dataclass(frozen=True)
class Piece:
    """A file with `ENTRIES` whose row numbers are places within the piece."""

    name: str
    rows: slice | None = None
    """The table's rows that a chunk holds. A block of an attribute list stores its `ROWS`."""

    def table_rows(self, spill: Spill) -> Array | slice:
        return self.rows or spill.read(self.name, [ROWS])[ROWS]


def write_chunk(spill: Spill, layout: Layout, numbered: tuple[int, Chunk]) -> int:
    """Encode one chunk of the table, and return its height."""
    number, chunk = numbered
    arrays = layout.encode(chunk([attribute.column.name for attribute in layout.attributes]))
    spill.write(chunk_name(number), arrays | {ENTRIES: lists.row_list(arrays[LABELS])})
    return len(arrays[LABELS])


def chunk_name(number: int) -> str:
    return f"chunk-{number}"


def write_list(
    spill: Spill, chunks: Sequence[Piece], block_rows: int, attribute: Attribute
) -> list[Piece]:
    """Sort a column into blocks of about `block_rows`, holding about that many at a time.

    Sorted runs are cut at common pivots, and the stretches between two pivots are merged.
    """
    runs, samples = list[str](), list[Array]()
    for pieces in _batches(_column(spill, chunks, attribute), block_rows):
        run = _sorted(pieces)
        runs.append(f"{attribute.key}-run-{len(runs)}")
        spill.write(runs[-1], {key: array for key, array in run.items() if key != ENTRIES})
        samples.append(_keys(run[VALUES][:: max(block_rows // _SAMPLES_PER_RUN, 1)]))
    pivots = np.unique(np.sort(np.concatenate(samples))[:: _SAMPLES_PER_RUN // _PIVOTS_PER_BLOCK])
    blocks: list[Piece] = []
    for pieces in _batches(_stretches(spill, runs, pivots), block_rows):
        blocks.append(Piece(f"{attribute.key}-block-{len(blocks)}"))
        block = _sorted(pieces)
        spill.write(blocks[-1].name, {key: array for key, array in block.items() if key != LABELS})
    spill.remove(f"{attribute.key}-run-*")
    return blocks


Stretch = list[dict[str, Array]]


def _column(spill: Spill, chunks: Sequence[Piece], attribute: Attribute) -> Iterator[Stretch]:
    last_row = max(chunk.rows.stop for chunk in chunks if chunk.rows)
    for chunk in chunks:
        assert chunk.rows
        arrays = spill.read(chunk.name, [attribute.key, LABELS, WEIGHTS])
        rows = np.arange(chunk.rows.start, chunk.rows.stop, dtype=np.min_scalar_type(last_row))
        yield [{VALUES: arrays.pop(attribute.key), ROWS: rows, **arrays}]


def _stretches(spill: Spill, runs: Sequence[str], pivots: Array) -> Iterator[Stretch]:
    """The runs' rows in order of value. Those equal to a pivot, however many, come run by run."""
    bounds = []
    for run in runs:
        keys = _keys(spill.read(run, [VALUES])[VALUES])
        sides = [np.searchsorted(keys, pivots, "left"), np.searchsorted(keys, pivots, "right")]
        bounds.append([0, *np.stack(sides, axis=1).ravel(), len(keys)])
    for gap in range(2 * len(pivots) + 1):
        cuts = ((run, slice(*at[gap : gap + 2])) for run, at in zip(runs, bounds, strict=True))
        pieces = (spill.read(run, rows=rows) for run, rows in cuts if rows.start < rows.stop)
        yield from ([piece] for piece in pieces) if gap % 2 else [list(pieces)]


def _batches(stretches: Iterator[Stretch], least_rows: int) -> Iterator[Stretch]:
    batch: Stretch = []
    rows = 0
    for stretch in stretches:
        batch += stretch
        rows += sum(len(piece[VALUES]) for piece in stretch)
        if rows >= least_rows:
            yield batch
            batch, rows = [], 0
    if rows:
        yield batch


def _sorted(pieces: Stretch) -> dict[str, Array]:
    arrays = {key: np.concatenate([piece[key] for piece in pieces]) for key in pieces[0]}
    entries = lists.attribute_list(arrays[VALUES], arrays[LABELS])
    order = entries & lists.MOST_ROWS
    renumbered = entries - order + np.arange(len(order))
    return {key: array.take(order) for key, array in arrays.items()} | {ENTRIES: renumbered}


def _keys(values: Array) -> Array:
    return np.where(np.isnan(values), -np.inf, values)
