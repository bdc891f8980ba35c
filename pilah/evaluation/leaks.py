"""Spotting a column that gives the label away, such as a date filled in only after the event."""

from dataclasses import replace
from functools import partial

import numpy as np

from pilah.arrays import Array, Mask
from pilah.columns import Batch, Column
from pilah.errors import listing
from pilah.models.bayes.likelihoods import entropy
from pilah.notices import warn
from pilah.rows import Rows
from pilah.rows.hashing import mix

_SAMPLE_ROWS = 2_000
_CHUNKS_READ = 4
_RARE_SHARE = 0.05
_LEAST_EVIDENCE = 10
# Of the label changes that chance would give. One wrong label in 100 gives about 0.04.
_MOST_CHANGES = 0.03
_MOST_STRAYS = 0.01
# Of the label's entropy. To mark one class among many is only to be a good column.
_LEAST_SETTLED = 0.2


def warn_of_leaks(rows: Rows) -> None:
    """Warn of each feature that all but decides the label alone. It reads only a sample."""
    sample = _sample(rows)
    leaks = [column.name for column in rows.spec.columns if _leaks(column, sample)]
    if leaks:
        warn(
            f"{'Column' if len(leaks) == 1 else 'Each of'} {listing(leaks)} gives the label away, "
            "so the model may look better than it is. If it is not known before the label is, "
            "leave it out with --ignore."
        )


def _sample(rows: Rows) -> Batch:
    """Rows from all over the table, with as many again of its rare classes, in a mixed order."""
    chunks = rows.chunks
    if not rows.in_memory and len(chunks) > _CHUNKS_READ:
        chunks = tuple(chunks[i] for i in np.linspace(0, len(chunks) - 1, _CHUNKS_READ, dtype=int))
    sizes = np.array(rows.spec.target.counts[: len(rows.spec.classes)])
    rare = sizes < _RARE_SHARE * sizes.sum()
    take = partial(_take, -(-_SAMPLE_ROWS // len(chunks)), rare)
    sample = Batch.concat(list(replace(rows, chunks=chunks).map(take)))
    return sample.take(np.argsort(mix(np.arange(sample.height, dtype=np.uint64))))


def _take(size: int, rare: Mask, batch: Batch) -> Batch:
    def scattered(height: int) -> Array:
        if height <= size:
            return np.arange(height)
        return (mix(np.arange(size, dtype=np.uint64)) % np.uint64(height)).astype(np.int64)

    scarce = np.flatnonzero(rare.take(batch.labels)) if rare.any() else np.arange(0)
    taken = batch.take(np.union1d(scattered(batch.height), scarce[scattered(len(scarce))]))
    return Batch(taken.height, taken.columns, taken.labels)


def _leaks(column: Column, sample: Batch) -> bool:
    cells, labels = sample.columns[column.name], sample.labels
    missing = column.missing(cells)
    if missing.any() and (_marks_a_class(missing, labels) or _marks_a_class(~missing, labels)):
        return True
    return column.kind != "text" and _sorts_the_labels(cells, labels, column.kind == "nominal")


def _marks_a_class(marked: Mask, labels: Array) -> bool:
    """Whether the marked rows are most of one major class, and next to none of any other."""
    sizes = np.bincount(labels)
    hits = np.bincount(labels[marked], minlength=len(sizes))
    top = hits.argmax()
    strays, others = hits.sum() - hits[top], sizes.sum() - sizes[top]
    enough = min(hits[top], others) >= _LEAST_EVIDENCE and 2 * hits[top] >= sizes[top]
    settled = entropy(np.array([sizes[top], others]) / len(labels))
    major = settled >= _LEAST_SETTLED * entropy(sizes / len(labels))
    return bool(enough and major and strays <= _MOST_STRAYS * min(others, hits[top]))


def _sorts_the_labels(cells: Array, labels: Array, nominal: bool) -> bool:
    """The runs test (Wald and Wolfowitz, 1940): in the column's order, labels seldom change."""
    order = np.argsort(cells)
    cells, labels = cells[order], labels[order]
    changes = labels[1:] != labels[:-1]
    shares = np.bincount(labels) / max(len(labels), 1)
    if nominal:
        changes, unavoidable = changes[cells[1:] == cells[:-1]], 0
    else:
        unavoidable = int(np.count_nonzero(shares)) - 1
    by_chance = len(changes) * (1 - shares @ shares) - unavoidable
    enough = by_chance >= _LEAST_EVIDENCE and 2 * len(changes) >= len(labels)
    return bool(enough and changes.sum() - unavoidable <= _MOST_CHANGES * by_chance)
