"""Rewriting a grown draft's tests in the columns' own terms, so that they hold for any row."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from pilah.arrays import Array, Floats, Ints
from pilah.columns import Batch
from pilah.models.trees.attributes import Attribute
from pilah.models.trees.draft import Draft, spans
from pilah.models.trees.search import Rules
from pilah.models.trees.splitting import UNDECIDED
from pilah.models.trees.thresholds import generous_midpoints, readable_midpoints
from pilah.rows import Rows


def finish(draft: Draft, rules: Rules, rows: Rows) -> Draft:
    draft = _with_defaults(draft)
    tested = draft.column[draft.key_owner]
    by_column = np.argsort(tested, kind="stable")
    places, firsts = np.unique(tested[by_column], return_index=True)
    parts, snapped = [], {}
    for place, mine in zip(places, np.split(by_column, firsts[1:]), strict=False):
        attribute = rules.layout.attributes[place]
        owner, keys, branches = draft.key_owner[mine], draft.keys[mine], draft.branches[mine]
        if attribute.column.kind == "continuous":
            owner, low, high = _gaps(attribute, owner, keys, draft.highs[mine], branches)
            keys, branches = readable_midpoints(low, high), np.zeros_like(owner)
            if rules.quinlan and attribute.exact:
                keys = snapped[attribute.column.name] = generous_midpoints(low, high)
        elif attribute.shape == "ordered":
            owner, keys, branches = _every_rank(attribute, owner, keys, branches)
        parts.append((owner, keys, branches, np.full(len(owner), attribute.column.coded)))
    if not parts:
        return draft
    if snapped:
        _snap_down(snapped, rows)

    owner, keys, branches, coded = map(np.concatenate, zip(*parts, strict=True))
    listed = np.flatnonzero(~coded | (branches != draft.default[owner]))
    order = listed[np.argsort(owner[listed], kind="stable")]
    key_count = np.bincount(owner[order], minlength=len(draft))
    keys = keys[order].astype(np.float64)
    return replace(draft, key_count=key_count, keys=keys, highs=keys, branches=branches[order])


def without_empty_branches(draft: Draft) -> Draft:
    """Leave values that no row brought to a node to its default branch."""
    inner = np.flatnonzero(draft.fanout)
    kept = draft.sizes > 0
    kept[draft.first_child[inner] + draft.default[inner]] = True
    if kept.all():
        return draft
    renumbered = np.append(0, np.cumsum(kept))
    first, owner = renumbered[draft.first_child], draft.key_owner
    targets = draft.first_child[owner] + draft.branches
    slimmed = replace(
        draft,
        first_child=first,
        fanout=renumbered[draft.first_child + draft.fanout] - first,
        default=renumbered[draft.first_child + draft.default] - first,
        branches=renumbered[targets] - first[owner],
    )
    return slimmed.with_keys(kept[targets]).arranged(link=np.flatnonzero(kept))


def _with_defaults(draft: Draft) -> Draft:
    """Where no missing cell showed the way, the largest branch is the default."""
    nodes = np.flatnonzero((draft.default == UNDECIDED) & (draft.fanout > 0))
    children = spans(draft.first_child[nodes], draft.fanout[nodes])
    ranked = children[np.lexsort((-draft.sizes[children], nodes.repeat(draft.fanout[nodes])))]
    default = draft.default.copy()
    largest = ranked[np.cumsum(draft.fanout[nodes]) - draft.fanout[nodes]]
    default[nodes] = largest - draft.first_child[nodes]
    return replace(draft, default=default)


def _changes(attribute: Attribute, owner: Ints, codes: Floats, branches: Ints) -> Ints:
    """The keys after which a node's ordered codes pass to the next branch."""
    follows = (owner[1:] == owner[:-1]) & (codes[1:] != attribute.missing_code)
    return np.flatnonzero(follows & (branches[1:] != branches[:-1]))


def _gaps(
    attribute: Attribute, owner: Ints, keys: Floats, highs: Floats, branches: Ints
) -> tuple[Ints, Floats, Floats]:
    """Each cut's node, and the values that it must fall between."""
    if attribute.bounds is None:
        cuts = np.isfinite(keys)
        return owner[cuts], keys[cuts], highs[cuts]
    last = _changes(attribute, owner, keys, branches)
    low, high = (attribute.bounds[keys[at].astype(np.int64)] for at in (last, last + 1))
    return owner[last], low, high if attribute.exact else low


def _every_rank(
    attribute: Attribute, owner: Ints, codes: Floats, branches: Ints
) -> tuple[Ints, Array, Ints]:
    """List all of an ordinal's values, so that those new to a node still keep their order."""
    nodes, last = np.unique(owner), _changes(attribute, owner, codes, branches)
    cuts, ranks = np.full(len(nodes), np.inf), np.arange(attribute.missing_code)
    cuts[np.searchsorted(nodes, owner[last])] = (codes[last] + codes[last + 1]) / 2
    sides = (ranks > cuts[:, None]).astype(np.int64)
    return nodes.repeat(len(ranks)), np.tile(ranks, len(nodes)), sides.ravel()


def _snap_down(thresholds: Mapping[str, Floats], rows: Rows) -> None:
    """C4.5 moves each threshold down to a value in the training rows. This does so in place."""
    below = list(rows.map(partial(_greatest_up_to, thresholds), list(thresholds)))
    for name, own in thresholds.items():
        own[:] = np.max([chunk[name] for chunk in below], axis=0)


def _greatest_up_to(thresholds: Mapping[str, Floats], batch: Batch) -> dict[str, Floats]:
    greatest = {}
    for name, cells in batch.columns.items():
        ordered = np.sort(np.append(cells, -np.inf)) + 0.0
        greatest[name] = ordered[np.searchsorted(ordered, thresholds[name], "right") - 1]
    return greatest
