"""Lists of rows grouped by node, and the sorted attribute lists of SLIQ and SPRINT.

An entry packs a row into one word: the rank of its value, its class and its number. A scan then
reads nothing but consecutive words, and sorting them sorts the rows.
"""

from typing import NamedTuple

import numpy as np

from pilah.arrays import Array, Floats, Ints
from pilah.kernels import frozen, kernel, step

ROW_BITS, LABEL_BITS = 26, 11
RANK_SHIFT = ROW_BITS + LABEL_BITS
MOST_ROWS = (1 << ROW_BITS) - 1
MISSING_RANK = 0
_MISSING_KEY = -(1 << 63)
UNWEIGHTED = np.empty(0, np.int64)


class Segments(NamedTuple):
    """Entries grouped by node: those of node i are `entries[starts[i] : starts[i + 1]]`."""

    entries: Ints
    starts: Ints


@step
def row_of(entry: int) -> int:
    return entry & MOST_ROWS


@step
def label_of(entry: int) -> int:
    return (entry >> ROW_BITS) & ((1 << LABEL_BITS) - 1)


@step
def weight_at(weights: Ints, entry: int) -> int:
    return weights[row_of(entry)] if len(weights) else 1


def row_list(labels: Array) -> Ints:
    """Entries for rows in their own order. Their ranks say where their codes are stored."""
    entries = np.empty(len(labels), np.int64)
    _number(frozen(labels, np.uint16), entries)
    return entries


@kernel
def _number(labels: Array, entries: Ints) -> None:
    for row in range(len(labels)):
        entries[row] = row << RANK_SHIFT | labels[row] << ROW_BITS | row


def whole(entries: Ints) -> Segments:
    return Segments(entries, np.array([0, len(entries)]))


def attribute_list(values: Floats, labels: Array) -> Ints:
    """Entries by ascending value, with the missing ones first."""
    values, words = frozen(values), np.empty(len(values), np.int64)
    # Sorting words that hold a value's leading bits and its row is several times quicker than
    # an argsort. It leaves out of order only values that agree in all those bits.
    _pack(values, words)
    words.sort()
    unsettled = np.flatnonzero(_disordered_runs(words, values))
    tied = words[unsettled]
    words[unsettled] = tied[np.argsort(values[tied & MOST_ROWS])]
    _rank(words, values, frozen(labels))
    return words


@kernel
def _pack(values: Floats, words: Ints) -> None:
    """Each word gets the leading bits of an integer that sorts as its value does, and its row."""
    bits = values.view(np.int64)
    for row in range(len(values)):
        magnitude = bits[row] & 0x7FFFFFFFFFFFFFFF
        key = -magnitude if bits[row] < 0 else magnitude
        words[row] = (_MISSING_KEY if values[row] != values[row] else key) & ~MOST_ROWS | row


@kernel
def _disordered_runs(words: Ints, values: Floats) -> Array:
    """Mark each run of words with the same leading bits whose values are out of order."""
    marked, start, disordered = np.zeros(len(words), np.bool_), 0, False
    for place in range(1, len(words) + 1):
        if place < len(words) and words[place] >> ROW_BITS == words[start] >> ROW_BITS:
            disordered |= values[row_of(words[place])] < values[row_of(words[place - 1])]
            continue
        for member in range(start, place if disordered else start):
            marked[member] = True
        start, disordered = place, False
    return marked


@kernel
def _rank(words: Ints, values: Floats, labels: Array) -> None:
    """Turn sorted words into entries. Equal values share a rank."""
    rank, previous = MISSING_RANK, _MISSING_KEY
    for place, word in enumerate(words):
        row = row_of(word)
        rank += word >> ROW_BITS != previous >> ROW_BITS or values[row] > values[row_of(previous)]
        words[place], previous = rank << RANK_SHIFT | labels[row] << ROW_BITS | row, word
