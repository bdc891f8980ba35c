"""Finding the best split of every node of a level on one attribute."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pilah.arrays import Array, Floats, Ints
from pilah.kernels import frozen
from pilah.models.discretise import METHOD_NAMES
from pilah.models.trees import criteria
from pilah.models.trees.attributes import Attribute, Layout
from pilah.models.trees.criteria import FOUND_FIELDS, MASS, SPREAD, Contest
from pilah.models.trees.lists import Segments
from pilah.models.trees.matrices import Matrices
from pilah.models.trees.multiway import EVERY_VALUE, JOIN_NEIGHBOURS, POOL_RARE, search_multiway
from pilah.models.trees.ordered import search_ordered
from pilah.models.trees.ranges import mark_ranges
from pilah.models.trees.scan import Progress, scan
from pilah.models.trees.settings import TreeSettings
from pilah.models.trees.subsets import search_subsets

_IMPURITIES = {
    "gini": criteria.GINI,
    "entropy": criteria.ENTROPY,
    "gain_ratio": criteria.ENTROPY,
    "error": criteria.ERROR,
}
_ROUNDING = 1e-12
_QUINLAN_TIE = 1e-6
_QUINLAN_MOST_LEAST = 25
_NONE_LISTED = np.empty(0, np.int32)


class Finding(NamedTuple):
    """One attribute's best split at each node."""

    found: Floats
    """By node; `criteria` names the columns."""
    nodes: Array = _NONE_LISTED
    """With `codes` and `branches`: the branch of each value that occurs in a node that split."""
    codes: Array = _NONE_LISTED
    branches: Array = _NONE_LISTED


class Block(NamedTuple):
    """A stretch of an attribute list, with the values and weights that its entries point to."""

    segments: Segments
    values: Floats
    """If there are none, a cut is given by the numbers of the rows on its two sides."""
    weights: Ints


@dataclass(frozen=True)
class Rules:
    """The settings, in the terms that searches use."""

    settings: TreeSettings
    layout: Layout
    height: int
    """Rows in the whole training table."""

    @property
    def criterion(self) -> int:
        return _IMPURITIES[self.settings.criterion]

    @property
    def quinlan(self) -> bool:
        return self.settings.quinlan and self.criterion == criteria.ENTROPY

    @property
    def wary(self) -> bool:
        """Whether a many-valued column pays for its luck, lest pruning cut the root it won."""
        return self.criterion == criteria.GINI and self.settings.prune != "none"

    @property
    def tie(self) -> float:
        """Impurities this close are equal."""
        return _QUINLAN_TIE if self.quinlan else _ROUNDING

    @property
    def least(self) -> float:
        """The least count on a branch. `min_leaf=1` asks only for a row, however light."""
        rows = self.settings.min_leaf
        return 1.0 if rows == 1 else max(1.0, (rows - _QUINLAN_TIE) * self.layout.row)


@dataclass(frozen=True)
class Search:
    """The search for splits at the open nodes of one level."""

    rules: Rules
    totals: Ints
    exhaustive: bool = False
    """Whether each attribute's best split is wanted even where it cannot win."""

    @property
    def lowest_wins(self) -> bool:
        """Whether a split that is less pure than another attribute's can be passed over."""
        by_ratio = self.rules.quinlan or self.rules.settings.criterion == "gain_ratio"
        return not (by_ratio or self.exhaustive)

    @cached_property
    def sizes(self) -> Floats:
        return self.totals @ np.ones(self.totals.shape[1])

    def no_bar(self) -> Floats:
        """The mass that a split must get under at each node, before any is known."""
        return np.full(len(self.totals), np.inf)

    def sorted(self, attribute: Attribute, blocks: Iterable[Block], bar: Floats) -> Finding:
        contest, found = self._contest(attribute), _blank(bar)
        progress = Progress.start(contest)
        for segments, values, weights in blocks:
            scan(contest, segments, frozen(values), weights, progress, found)
        return Finding(found)

    def coded(self, attribute: Attribute, batches: Iterable[Matrices], bar: Floats) -> Finding:
        contest, found, kept = self._contest(attribute), _blank(bar), []
        for matrices in batches:
            branches = self._divide(attribute, contest, matrices, found)
            nodes = matrices.first_node + np.arange(len(matrices.starts) - 1, dtype=np.int32)
            sizes, split = matrices.starts[1:] - matrices.starts[:-1], found[nodes, SPREAD] > 0
            wanted = split.repeat(sizes)
            kept.append((nodes.repeat(sizes * split), matrices.codes[wanted], branches[wanted]))
        return Finding(
            found, *(np.concatenate(part, dtype=np.int32) for part in zip(*kept, strict=True))
        )

    def _divide(
        self, attribute: Attribute, contest: Contest, matrices: Matrices, found: Floats
    ) -> Ints:
        settings, shape = self.rules.settings, attribute.shape
        branches = np.full(len(matrices.codes), int(shape == "bins"))
        arguments = contest, matrices, attribute.missing_code, found, branches
        if shape == "ordered":
            search_ordered(*arguments)
        elif shape == "subsets":
            search_subsets(*arguments, self.rules.wary)
        elif shape == "values":
            search_multiway(*arguments, EVERY_VALUE if settings.quinlan else POOL_RARE)
        else:
            if shape == "ranges" and settings.discretise and attribute.bounds is not None:
                method, row = METHOD_NAMES.index(settings.discretise), self.rules.layout.row
                mark_ranges(method, matrices, attribute.bounds, settings.bins, row, branches)
            search_multiway(*arguments, JOIN_NEIGHBOURS)
        return branches

    def _contest(self, attribute: Attribute) -> Contest:
        if not (self.rules.quinlan and has_threshold(attribute)):
            return self._plain_contest
        layout, slack = self.rules.layout, _QUINLAN_TIE * self.rules.layout.row
        share = np.minimum(0.1 * self.sizes / layout.classes, _QUINLAN_MOST_LEAST * layout.row)
        return self._plain_contest._replace(least=np.maximum(share - slack, self.rules.least))

    @cached_property
    def _plain_contest(self) -> Contest:
        least = np.full(len(self.totals), self.rules.least)
        margin = self.sizes * self.rules.tie
        return Contest(self.rules.criterion, self.totals, least, margin, self.rules.layout.row)


def has_threshold(attribute: Attribute) -> bool:
    return attribute.column.kind == "continuous" and attribute.shape in ("sorted", "ordered")


def _blank(bar: Floats) -> Floats:
    found = np.zeros((len(bar), FOUND_FIELDS))
    found[:, MASS] = bar
    return found
