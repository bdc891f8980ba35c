"""The exact search for thresholds: one pass over sorted rows with running class counts."""

from typing import NamedTuple

import numpy as np

from pilah.arrays import Floats, Ints
from pilah.kernels import lean_kernel, step
from pilah.models.trees.criteria import (
    GINI,
    HIGH,
    LOW,
    MASS,
    MISSING_LEFT,
    SPREAD,
    TRIED,
    Contest,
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

_SHORTEST_LEAP = 12


class Progress(NamedTuple):
    """How far each node's scan has come, so that a list on disk can be scanned block by block."""

    below: Ints
    """(nodes, classes), as is `missing`: the weight of the rows that have been passed."""
    missing: Ints
    last_value: Floats
    room: Ints
    """Two rows of class counts to work in."""

    @classmethod
    def start(cls, contest: Contest) -> "Progress":
        counts = np.zeros((2, *contest.totals.shape), np.int64)
        room = np.empty((2, contest.totals.shape[1]), np.int64)
        return cls(counts[0], counts[1], np.full(len(contest.totals), -np.inf), room)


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


@lean_kernel
def scan(
    contest: Contest, segments: Segments, values: Floats, weights: Ints, progress: Progress,
    found: Floats,
) -> None:  # fmt: skip
    """Update each node's row of `found` with the cuts in its segment of an attribute list.

    `values` and `weights` are by row, and either may be empty.
    """
    for node in range(len(found)):
        entries = segments.entries[segments.starts[node] : segments.starts[node + 1]]
        first = 0
        while first < len(entries) and entries[first] >> RANK_SHIFT == MISSING_RANK:
            progress.missing[node, label_of(entries[first])] += weight_at(weights, entries[first])
            first += 1
        if first == len(entries):
            continue
        state = node, entries[first:], values, progress, found[node]
        # The same call twice: in the commonest case the compiler then sees constants.
        if contest.criterion == GINI and contest.totals.shape[1] == 2 and not len(weights):
            gini = Contest(GINI, contest.totals, contest.least, contest.margin, contest.row)
            _scan_node(gini, weights[:0], *state)
        else:
            _scan_node(contest, weights, *state)


@step
def _scan_node(
    contest: Contest, weights: Ints, node: int, entries: Ints, values: Floats, progress: Progress,
    found: Floats,
) -> None:  # fmt: skip
    total, least, last_value = contest.totals[node], contest.least[node], progress.last_value[node]
    below, missing = progress.below[node], progress.missing[node]
    ahead, corner = progress.room[0], progress.room[1]
    size, missing_size, below_size = weight_of(total), weight_of(missing), weight_of(below)
    resumes = below_size and _value(values, entries[0]) == last_value
    rank = entries[0] >> RANK_SHIFT if resumes else -1
    place, leap, tried, best = 0, _SHORTEST_LEAP, 0, -1
    while place < len(entries):
        # Leap over the next rows if no cut among them can win; if one may, walk through some.
        stretch = entries[place : place + leap]
        if len(stretch) >= _SHORTEST_LEAP:
            cuts = _count_ahead(stretch, weights, rank, below, ahead)
            ahead_size = weight_of(ahead)
            throughout = min(below_size + missing_size, size - ahead_size) >= least
            if not cuts or (
                throughout
                and _floor(contest.criterion, below, ahead, total, missing, corner) >= found[MASS]
            ):
                for label in range(len(total)):
                    below[label] = ahead[label]
                below_size, rank, tried = ahead_size, stretch[-1] >> RANK_SHIFT, tried + cuts
                place, leap = place + len(stretch), leap + leap // 4
                continue
            if leap > 4 * _SHORTEST_LEAP and best < place - 2 * _SHORTEST_LEAP:
                leap //= 2
                continue
            leap = max(leap // 2, _SHORTEST_LEAP)
        for entry in entries[place : place + 2 * _SHORTEST_LEAP]:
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
        found[LOW] = _value(values, entries[best - 1]) if best else last_value
        found[HIGH] = _value(values, entries[best])
    progress.last_value[node] = _value(values, entries[-1])


@step
def _value(values: Floats, entry: int) -> float:
    """Where a list has no values beside it, a row's number stands for its value."""
    return float(values[row_of(entry)] if len(values) else row_of(entry))


@step
def _count_ahead(stretch: Ints, weights: Ints, rank: int, below: Ints, ahead: Ints) -> int:
    """Set `ahead` to `below` plus the stretch's rows, and return how many cuts precede them."""
    cuts, ones = int(stretch[0] >> RANK_SHIFT != rank), label_of(stretch[0])
    following = stretch[1:]
    for place in range(len(following)):
        cuts += (following[place] ^ stretch[place]) >> RANK_SHIFT != 0
        ones += label_of(following[place])
    if len(below) == 2 and not len(weights):
        ahead[0], ahead[1] = below[0] + len(stretch) - ones, below[1] + ones
        return cuts
    for label in range(len(below)):
        ahead[label] = below[label]
    for entry in stretch:
        ahead[np.uint64(label_of(entry))] += weight_at(weights, entry)
    return cuts


@step
def _floor(
    criterion: int, below: Ints, ahead: Ints, total: Ints, missing: Ints, corner: Ints
) -> float:
    """A mass that no cut between the counts `below` and `ahead` gets under.

    A split's mass is concave in its left counts, so with two classes it is least at a corner of
    their box. With more there are too many corners, and the rows between are left out instead.
    """
    floor, boxed = np.inf, len(total) == 2
    for trial in range((4 if boxed else 1) * (2 if weight_of(missing) else 1)):
        missing_left, left, passed = trial, below, ahead
        if boxed:
            corner[0] = ahead[0] if trial & 1 else below[0]
            corner[1] = ahead[1] if trial & 2 else below[1]
            missing_left, left, passed = trial >> 2, corner[:2], corner[:2]
        floor = min(floor, sides_mass(criterion, left, passed, total, missing, missing_left))
    return floor
