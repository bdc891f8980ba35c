"""The named tree algorithms, each a choice of defaults for the one builder."""

from copy import copy
from typing import Any, ClassVar

from pilah.models.trees.settings import Criterion, Pruning, Splits, TreeSettings
from pilah.models.trees.tree import Tree
from pilah.notices import warn
from pilah.rows import Rows


def _default(name: str, value: object) -> Any:
    """The builder's setting with another default."""
    field = copy(TreeSettings.model_fields[name])
    field.default = value
    return field


class TreeLearner(TreeSettings):
    def fit(self, rows: Rows) -> Tree:
        # Imported here so that settings can be checked and shown without the compiler.
        from pilah.models.trees import complexity, finishing, growth, pessimistic, pruning

        rows = self.balanced(rows)
        rules = growth.rules_for(rows, self)
        if self.prune == "cost_complexity" and self.alpha is None:
            rules = complexity.validated(rows, rules)
        build = {
            "none": growth.grow,
            "pessimistic": pessimistic.pessimistic,
            "cost_complexity": complexity.cost_complexity,
            "reduced_error": pruning.reduced_error,
            "mdl": pruning.description_length,
        }[self.prune]
        draft = finishing.without_empty_branches(build(rows, rules))
        if len(draft) == 1:
            warn(
                "The tree is a single leaf, so every row gets the same prediction. Either no "
                "column tells the classes apart, or pruning or a limit removed every split."
            )
        return draft.to_tree(rows.spec, rules)


class Hunt(TreeLearner):
    """Hunt's algorithm: split on any column, a branch for each value, until nodes are pure."""

    splits: Splits = _default("splits", "multiway")


class Id3(Hunt):
    """Quinlan's ID3: information gain, a branch for each value, no pruning."""

    criterion: Criterion = _default("criterion", "entropy")


class C45(Hunt):
    """Quinlan's C4.5 as Weka's J48 does it: gain ratio and pessimistic pruning."""

    quinlan: ClassVar[bool] = True

    criterion: Criterion = _default("criterion", "gain_ratio")
    min_leaf: int = _default("min_leaf", 2)
    prune: Pruning = _default("prune", "pessimistic")


class Cart(TreeLearner):
    """Breiman's CART: Gini, binary splits and cost-complexity pruning."""

    prune: Pruning = _default("prune", "cost_complexity")


class Sliq(TreeLearner):
    """SLIQ: Gini, binary splits and pruning by description length."""

    prune: Pruning = _default("prune", "mdl")


class Sprint(Sliq):
    """SLIQ's tree, grown on attribute lists that are partitioned by node and shared by workers."""

    partitioned: ClassVar[bool] = True
