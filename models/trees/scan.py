"""The exact search for thresholds: one pass over sorted rows with running class counts."""

from typing import NamedTuple

import numpy as np

from pilah.arrays import Floats, Ints
from pilah.kernels import kernel, step
from pilah.models.trees.criteria import (
    HIGH,
    LOW,
    MASS,
    MISSING_LEFT,
    SPREAD,
    TRIED,
    Contest,
    add_to,
    binary_spread,
    sides_mass,
    weight_of,
)
from pilah.models.trees.lists import (
    MISSING_RANK,
    RANK_SHIFT,
    Segments,
    label_of,
    row_of,
    weight_at,
)

_SHORTEST_LEAP = 16


class Progress(NamedTuple):
    """How far each node's scan has come, so that a list on disk can be scanned block by block."""

    below: Ints
    missing: Ints
    last_value: Floats

    @classmethod
    def start(cls, contest: Contest) -> "Progress":
        counts = np.zeros((2, *contest.totals.shape), np.int64)
        return cls(counts[0], counts[1], np.full(len(contest.totals), -np.inf))


@step
def try_cut(
    contest: Contest, node: int, below: Ints, missing: Ints, size: int, sizes: tuple[int, int],
    found: Floats,
) -> bool:  # fmt: skip
    """Try the missing rows on each side of a cut, and say whether that made a new best.

    `sizes` holds the weights of `below` and of `missing`.
    """
    improved, least = False, contest.least[node]
    for missing_left in range(2 if sizes[1] else 1):
        left = sizes[0] + missing_left * sizes[1]
        if min(left, size - left) >= least:
            total = contest.totals[node]
            split = sides_mass(contest.criterion, below, below, total, missing, missing_left)
            if split < found[MASS] - contest.margin[node]:
                found[MASS], found[SPREAD] = split, binary_spread(left, size)
                found[MISSING_LEFT] = missing_left if sizes[1] else -1
                improved = True
    return improved


@step
def is_admissible(least: float, size: int, below: int, missing: int) -> bool:
    return (below + missing >= least) & (size - below >= least)


@kernel
def scan(
    contest: Contest, segments: Segments, values: Floats, weights: Ints, progress: Progress,
    found: Floats,
) -> None:  # fmt: skip
    """Update each node's row of `found` with the cuts in its segment of an attribute list."""
    ahead = np.empty(contest.totals.shape[1], np.int64)
    for node in range(len(found)):
        entries = segments.entries[segments.starts[node] : segments.starts[node + 1]]
        first = 0
        while first < len(entries) and entries[first] >> RANK_SHIFT == MISSING_RANK:
            progress.missing[node, label_of(entries[first])] += weight_at(weights, entries[first])
            first += 1
        if first < len(entries):
            _scan_node(
                contest, node, entries[first:], values, weights, progress, ahead, found[node]
            )


@step
def _scan_node(
    contest: Contest, node: int, entries: Ints, values: Floats, weights: Ints, progress: Progress,
    ahead: Ints, found: Floats,
) -> None:  # fmt: skip
    below, missing, total = progress.below[node], progress.missing[node], contest.totals[node]
    size, missing_size, below_size = weight_of(total), weight_of(missing), weight_of(below)
    least, last_value = contest.least[node], progress.last_value[node]
    rank = entries[0] >> RANK_SHIFT if values[row_of(entries[0])] == last_value else -1
    place, leap, tried, best = 0, _SHORTEST_LEAP, 0, -1
    while place < len(entries):
        # Leap over the next rows if no cut among them can win; if one may, walk through them.
        stretch = entries[place : place + leap]
        if len(stretch) >= _SHORTEST_LEAP:
            add_to(ahead, ahead, -1)
            add_to(ahead, below, 1)
            ahead_size, ahead_rank, cuts = below_size, rank, 0
            for entry in stretch:
                admissible = is_admissible(least, size, ahead_size, missing_size)
                cuts += admissible & (entry >> RANK_SHIFT != ahead_rank)
                ahead_rank, weight = entry >> RANK_SHIFT, weight_at(weights, entry)
                ahead[np.uint64(label_of(entry))] += weight
                ahead_size += weight
            floor = np.inf
            for missing_left in range(0 if not cuts else 2 if missing_size else 1):
                bound = sides_mass(contest.criterion, below, ahead, total, missing, missing_left)
                floor = min(floor, bound)
            if floor >= found[MASS]:
                add_to(below, below, -1)
                add_to(below, ahead, 1)
                below_size, rank, tried = ahead_size, ahead_rank, tried + cuts
                place, leap = place + len(stretch), leap + leap // 4
                continue
            leap = max(leap // 2, _SHORTEST_LEAP)
        for entry in entries[place : place + 2 * leap]:
            if entry >> RANK_SHIFT != rank and is_admissible(least, size, below_size, missing_size):
                tried += 1
                if try_cut(contest, node, below, missing, size, (below_size, missing_size), found):
                    best = place
            rank, weight = entry >> RANK_SHIFT, weight_at(weights, entry)
            below[np.uint64(label_of(entry))] += weight
            below_size += weight
            place += 1
    found[TRIED] += tried
    if best >= 0:
        found[LOW] = values[row_of(entries[best - 1])] if best else last_value
        found[HIGH] = values[row_of(entries[best])]
    progress.last_value[node] = values[row_of(entries[-1])]
