"""Fitting a rule list: grow a tree, simplify its paths, then count what each rule decides."""

from functools import partial

import numpy as np
from pydantic import Field

from pilah.arrays import Floats
from pilah.columns import Batch
from pilah.models.balance import Balance
from pilah.models.conditions import Conjunction, first_to_hold, merge
from pilah.models.rules.model import RulesModel, StoredRule, stored
from pilah.models.trees.presets import C45
from pilah.models.trees.settings import Splits
from pilah.notices import collecting, progress, warn
from pilah.rows import Rows

_SAMPLE_ROWS = 200_000
_SAMPLE_CELLS = 20_000_000
_PATHS_PER_RULE = 10
_PATHS = (500, 2_000)
"""The least and most of the tree's largest leaves that become rules. Smaller ones seldom last."""


class Rules(Balance):
    """An ordered list of IF-THEN rules, simplified from a C4.5 tree."""

    max_rules: int = Field(50, ge=2, description="The most rules, the final ELSE among them.")
    condition_cost: float = Field(
        0.5, ge=0, description="The training errors that a rule must save for each condition."
    )
    min_leaf: int = Field(2, ge=1, description="The fewest rows in a leaf of the tree.")
    splits: Splits = Field(
        "binary", description="Whether a condition takes a subset of values, or a single one."
    )

    def fit(self, rows: Rows) -> RulesModel:
        from pilah.models.rules.covers import Covers  # Showing rules needs no compiler.
        from pilah.models.rules.simplify import simplify

        rows, classes = self.balanced(rows), len(rows.spec.classes)
        size = min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // len(rows.spec.columns), 5_000))
        sample = rows.sample(size)
        with collecting():  # What the tree has to say is not about the model that users get.
            tree = C45(min_leaf=self.min_leaf, splits=self.splits).fit(sample)
        most = np.clip(_PATHS_PER_RULE * self.max_rules, *_PATHS)
        leaves = sorted(tree.rules().values(), key=lambda leaf: -leaf.counts.sum())[:most]
        paths = [leaf.conditions for leaf in leaves if leaf.counts.any()]
        progress("Simplifying the rules")
        covers = Covers(sample.load(tree.used), classes)
        found = [
            merge(rule) for rule in simplify(paths, covers, self.condition_cost, self.max_rules)
        ]

        tested = list(dict.fromkeys(test.column for rule in found for test in rule))
        counts = np.sum(list(rows.map(partial(_decided, found, classes), tested)), axis=0)
        rules = (
            StoredRule(conditions=tuple(map(stored, rule)), counts=decided.tolist())
            for rule, decided in zip(found, counts, strict=True)
        )
        if len(found) == 1:
            warn(
                "No rule makes fewer errors than always answering the commonest class. "
                "If a class is rare, try class_weight=balanced."
            )
        return RulesModel(spec=rows.spec, rules=tuple(rules))


def _decided(rules: list[Conjunction], classes: int, batch: Batch) -> Floats:
    """The weight that each rule decides, shape (rules, classes)."""
    cells = first_to_hold(rules, batch) * classes + batch.labels
    counts = np.bincount(cells, batch.weights, len(rules) * classes)
    return counts.reshape(-1, classes).astype(np.float64)
