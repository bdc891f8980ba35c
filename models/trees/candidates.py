"""Each column's best split at one node, ranked as the builder saw them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pilah.columns import Batch
from pilah.errors import InputError
from pilah.models.conditions import Condition
from pilah.models.trees import criteria
from pilah.models.trees.builder import Storage
from pilah.models.trees.choice import choose, merits
from pilah.models.trees.draft import Draft
from pilah.models.trees.finishing import finish, without_empty_branches
from pilah.models.trees.growth import root_totals, rules_for, storage_for
from pilah.models.trees.search import Search
from pilah.models.trees.settings import TreeSettings
from pilah.models.trees.splitting import make_splits
from pilah.models.trees.tree import Tree
from pilah.rows import Rows


@dataclass(frozen=True)
class Candidate:
    column: str
    stump: Tree
    """The split alone, with the class counts of its branches."""
    impurities: tuple[float, ...]
    """Of the node, and then of each branch."""
    impurity: float
    """The branches' impurities, weighted by their sizes."""
    gain: float
    score: float
    """What the criterion compares: the gain, or the gain ratio."""
    chosen: bool


def rank_splits(settings: TreeSettings, rows: Rows, tree: Tree, node: int) -> list[Candidate]:
    """The candidates for those of the rows that reach the node, best first."""
    if not 0 <= node < len(tree.column):
        raise InputError(f"The tree's nodes are 0 to {len(tree.column) - 1}; there is no {node}.")
    settings = settings.model_copy(update={"min_leaf": tree.min_leaf})
    rows = settings.balanced(rows)
    rules, path = rules_for(rows, settings), tree.path(node)
    tested = [condition.column for condition in path]
    here = rows.transform(rows.spec, partial(_reaching, path), lambda names: [*names, *tested])
    if not here.height:
        raise InputError(f"None of the rows reaches node {node}.")
    search, candidates = Search(rules, root_totals(here, rules), exhaustive=True), []
    with storage_for(here, rules) as storage:
        findings = storage.search(search)
        merit = merits(search, findings)
        winner = choose(rules, merit)[0]
        for place in np.flatnonzero(np.isfinite(merit.gain[:, 0])):
            grown = _stump(storage, make_splits(search, findings, np.array([place])))
            draft = without_empty_branches(finish(grown, rules, rows))
            mass = criteria.masses(rules.criterion, draft.counts)
            candidate = Candidate(
                rows.spec.names[place],
                draft.to_tree(rows.spec, rules),
                tuple((mass / np.maximum(draft.sizes, 1)).tolist()),
                float(mass[1:].sum() / draft.sizes[0]),
                float(merit.gain[place, 0]),
                float(merit.score[place, 0]),
                chosen=bool(place == winner),
            )
            candidates.append(candidate)
    return sorted(candidates, key=lambda found: (-round(found.score, 11), not found.chosen))


def _reaching(path: list[Condition], batch: Batch, names: object) -> Batch:
    held = np.ones(batch.height, np.bool_)
    for condition in path:
        held &= condition.holds(batch.columns[condition.column])
    return batch.take(np.flatnonzero(held))


def _stump(storage: Storage, split: Draft) -> Draft:
    children = Draft.leaves(np.ascontiguousarray(storage.split(split)[:, :-1]))
    root = replace(storage.with_values(split), first_child=np.ones(1, np.int64))
    return Draft.concat([root, children]).arranged()
