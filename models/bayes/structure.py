"""The graph of a belief network: learned as a tree, or read from the user's settings."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

import numpy as np

from pilah.arrays import Floats
from pilah.columns import Spec, find_column
from pilah.errors import InputError
from pilah.models.bayes.counts import Cuts, code_count, count_tables
from pilah.models.bayes.likelihoods import entropy, shares
from pilah.rows import Rows

Parents = dict[str, tuple[str, ...]]
"""Each node's parents. The target is a node like any other."""

_SAMPLE_ROWS = 200_000
_MOST_LINKED_COLUMNS = 60
_MOST_CELLS_PER_PAIR = 200_000


def learn_tree(rows: Rows, cuts: Cuts) -> Parents:
    """The target as every column's parent, plus a Chow-Liu forest over the columns.

    This is Friedman, Geiger and Goldszmidt's TAN (1997), except that a link must pay for its
    parameters by Akaike's criterion. Otherwise columns with many values would win by chance.
    """
    spec = rows.spec
    sample = rows.between((0, _SAMPLE_ROWS / rows.height)) if rows.height > _SAMPLE_ROWS else rows
    singles = count_tables(sample, [[name] for name in spec.names], cuts)
    told = {n: _evidence(t[None, :, :-2]) for n, t in zip(spec.names, singles, strict=True)}
    # Ranked by name on a tie, so that the order of the columns cannot change the graph.
    ranked = sorted(spec.names, key=lambda name: (-told[name], name))[:_MOST_LINKED_COLUMNS]
    sizes = {name: code_count(spec[name], cuts.get(name)) for name in ranked}
    room = _MOST_CELLS_PER_PAIR // len(spec.classes)
    pairs = [(a, b) for a, b in combinations(ranked, 2) if sizes[a] * sizes[b] <= room]
    gains: dict[str, dict[str, float]] = {name: {} for name in ranked}
    for (a, b), table in zip(pairs, count_tables(sample, pairs, cuts), strict=True):
        gains[a][b] = gains[b][a] = _evidence(table[:, :-2, :-2])

    parents: Parents = dict.fromkeys(spec.names, (spec.target.name,))
    offers: dict[str, tuple[float, tuple[str, ...]]] = dict.fromkeys(ranked, (0.0, ()))
    while offers:  # Prim's algorithm. A column with no offer above zero roots a new tree.
        joined = max(offers, key=lambda name: offers[name][0])
        parents[joined] += offers.pop(joined)[1]
        for name, gain in gains[joined].items():
            if name in offers and gain > offers[name][0]:
                offers[name] = gain, (joined,)
    return {spec.target.name: (), **parents}


def read_structure(structure: Mapping[str, Sequence[str]], spec: Spec) -> Parents:
    """The user's graph. If it never names the target, the target is every column's parent."""
    target, known = spec.target.name, dict.fromkeys([spec.target.name, *spec.names])

    def find(name: str) -> str:
        return find_column(name, known, "the target and features, which `structure` must link")

    given: Parents = {}
    for child, parents in structure.items():
        earlier = given.get(find(child), ())
        given[find(child)] = tuple(dict.fromkeys([*earlier, *map(find, parents)]))
    named = {*given, *(parent for parents in given.values() for parent in parents)}
    if target in named:
        graph = {name: given.get(name, ()) for name in known if name in named}
    else:
        graph = {target: (), **{name: (target, *given.get(name, ())) for name in spec.names}}
    check_acyclic(graph)
    return graph


def check_acyclic(graph: Parents) -> None:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cycle = " → ".join(map(repr, error.args[1]))
        raise InputError(f"The structure has a cycle: {cycle}. Remove one of its links.") from None


def _evidence(tables: Floats) -> float:
    """The log likelihood gained by linking the last two axes, less the parameters that it takes."""
    by_row, by_column = tables.sum(axis=2), tables.sum(axis=1)
    joint = entropy(shares(tables.reshape(len(tables), -1)))
    information = entropy(shares(by_row)) + entropy(shares(by_column)) - joint
    free = [np.maximum(np.count_nonzero(sums, axis=1) - 1, 0) for sums in (by_row, by_column)]
    return float(by_row.sum(axis=1) @ information - free[0] @ free[1])
