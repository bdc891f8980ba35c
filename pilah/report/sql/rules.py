"""Trees and rule lists as a CASE that numbers the rule which decides each row."""

import numpy as np

from pilah.arrays import Floats, Ints
from pilah.models.trees.tree import Tree
from pilah.models.views import RuleList
from pilah.report.sql.features import Features


def list_case(rule_list: RuleList, features: Features) -> tuple[str, Floats]:
    """The expression, which counts from 1, and each rule's class shares."""
    *tested, _ = rule_list.rules
    whens = [f"WHEN {features.test(r.conditions)} THEN {at}" for at, r in enumerate(tested, 1)]
    return _case(whens, len(whens) + 1, 1), np.array([rule.shares for rule in rule_list.rules])


def tree_case(tree: Tree, features: Features) -> tuple[str, Floats]:
    """The expression, which counts from 1, and each leaf's class shares.

    A node's largest child goes on in the same CASE, and only the others nest. Each of those has
    at most half of the node's leaves, so even the deepest tree nests a few dozen times at most.
    """
    sizes, leaves = _leaves_below(tree), []

    def descend(node: int, depth: int) -> str:
        whens = []
        while children := tree.children(node):
            # Among equals the default branch goes on, since its test is the longest to write.
            default = children[tree.default[node]]
            node = max(children, key=lambda child: (sizes[child], child == default))
            for child in children:
                if child != node:
                    test = features.test([tree.condition(child)])
                    whens.append(f"WHEN {test} THEN {descend(child, depth + 1)}")
        leaves.append(node)
        return _case(whens, len(leaves), depth)

    return descend(0, 1), tree.shares[leaves]


def _leaves_below(tree: Tree) -> Ints:
    sizes = (tree.column < 0).astype(np.int64)
    for level in reversed(tree.levels[1:]):
        np.add.at(sizes, tree.parent[level], sizes[level].copy())
    return sizes


def _case(whens: list[str], otherwise: int, depth: int) -> str:
    line = "\n" + "  " * (depth + 1)
    return line.join(["CASE", *whens, f"ELSE {otherwise} END"]) if whens else str(otherwise)
