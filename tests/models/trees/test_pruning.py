"""Each way to prune, against a peer, a textbook case or a plain recursive version."""

from math import sqrt

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from tests.models.trees.cases import awkward_table, leaves, predictions, tree_of


def noisy_step(rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random((rows, 3)).astype(np.float32)
    return x, (x[:, 0] > 0.5) ^ (rng.random(rows) < 0.1)


@pytest.mark.parametrize("prune", ["pessimistic", "cost_complexity", "reduced_error", "mdl"])
def test_noise_is_cut_away_and_the_signal_kept(prune):
    x, y = noisy_step()
    data = pl.DataFrame(x).with_columns(y=y)
    tree, full = (tree_of(data, prune=method, min_leaf=2) for method in (prune, "none"))
    assert 2 <= tree.leaf_count < full.leaf_count / 4
    assert np.mean(np.array(predictions(tree, data)) == (x[:, 0] > 0.5)) > 0.97


@pytest.mark.parametrize("alpha", [0.0006, 0.002, 0.01])
def test_cost_complexity_equals_scikit_learns(alpha):
    x, y = noisy_step()
    y ^= (x[:, 1] > 0.8) & (x[:, 2] > 0.3)
    tree = tree_of(pl.DataFrame(x).with_columns(y=y), alpha=alpha, min_leaf=25)
    peer = DecisionTreeClassifier(ccp_alpha=alpha, min_samples_leaf=25, random_state=0).fit(x, y)
    assert sorted(tree.sizes[tree.column < 0]) == sorted(np.unique_counts(peer.apply(x)).counts)


def test_default_cart_ranks_a_class_that_is_never_the_majority():
    data = {"x": [1] * 20 + [0] * 80, "y": [1] * 6 + [0] * 14 + [1] + [0] * 79}
    tree = tree_of(data)
    assert tree.shares[leaves(tree, {"x": [1, 0]}), 1].tolist() == [0.3, 0.0125]


def fraud(seed, rows=40_000):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 5))
    risk = np.exp(1.2 * x[:, 0] + 0.9 * x[:, 1])
    return pl.DataFrame(x).with_columns(y=rng.random(rows) < 0.005 * risk / risk.mean())


def test_default_cart_ranks_fraud_of_half_a_percent():
    tree, test = tree_of(fraud(0)), fraud(1)
    assert roc_auc_score(test["y"], tree.shares[leaves(tree, test), 1]) > 0.72


def test_default_cart_ranks_fraud_from_some_twenty_cases():
    trees, test = [tree_of(fraud(seed, 4000)) for seed in range(2, 10)], fraud(1)
    areas = [roc_auc_score(test["y"], tree.shares[leaves(tree, test), 1]) for tree in trees]
    assert min(areas) > 0.6
    assert np.mean(areas) > 0.7


def test_a_rare_class_with_a_crisp_rule_keeps_its_small_leaf():
    x = np.random.default_rng(0).random((4000, 3))
    tree = tree_of(pl.DataFrame(x).with_columns(y=x[:, 0] > 0.995))
    assert sorted(tree.shares[tree.column < 0, 1]) == [0, 1]


@pytest.mark.parametrize("kind", ["cart", "sliq"])
def test_a_many_valued_column_wins_only_by_more_than_luck(kind):
    rng = np.random.default_rng(0)
    x, codes = rng.random(1000), rng.integers(0, 400, (2, 1000))
    noise, town = [f"n{code}" for code in codes[0]], [f"t{code % 40}" for code in codes[1]]
    by_x = {"noise": noise, "x": x, "y": rng.random(1000) < np.where(x > 0.5, 0.7, 0.3)}
    assert tree_of(by_x, kind).used == ("x",)
    assert tree_of({"noise": noise, "town": town, "y": codes[1] % 2}, kind).used == ("town",)


def estimate(labels, z=0.67448975):
    size = len(labels)
    wrong = size - np.bincount(labels).max() if size else 0
    if not wrong:
        return size * (1 - 0.25 ** (1 / size)) if size else 0.0
    p = (wrong + 0.5) / size
    margin = z * sqrt(p * (1 - p) / size + z * z / (4 * size * size))
    return size * (p + z * z / (2 * size) + margin) / (1 + z * z / size)


class Recursive:
    """C4.5's collapsing and pruning as the book tells them. A node is (tree node, children)."""

    def __init__(self, tree, data):
        self.tree, self.cells, self.raised = tree, tree.spec.encode(data).columns, 0
        self.labels = data["y"].to_numpy()

    def collapsed(self, node=0):
        below = [self.collapsed(child) for child in self.tree.children(node)]
        own = self.tree.sizes[node] - self.tree.counts[node].max()
        if not below or sum(errors for _, errors in below) >= own:
            return (node, []), own
        return (node, [child for child, _ in below]), sum(errors for _, errors in below)

    def parts(self, node, rows):
        conditions = [self.tree.condition(child) for child in self.tree.children(node[0])]
        return [rows[c.holds(self.cells[c.column][rows])] for c in conditions]

    def leaves(self, node, rows):
        if not node[1]:
            return [rows]
        pairs = zip(node[1], self.parts(node, rows), strict=True)
        return [leaf for child, own in pairs for leaf in self.leaves(child, own)]

    def cost(self, node, rows):
        return sum(estimate(self.labels[leaf]) for leaf in self.leaves(node, rows))

    def pruned(self, node, rows):
        if not node[1]:
            return node
        parts = self.parts(node, rows)
        node = node[0], [self.pruned(*pair) for pair in zip(node[1], parts, strict=True)]
        largest = node[1][max(range(len(parts)), key=lambda i: (len(parts[i]), i))]
        as_tree, as_branch = self.cost(node, rows), self.cost(largest, rows)
        if estimate(self.labels[rows]) <= min(as_tree, as_branch) + 0.1:
            return node[0], []
        if as_branch > as_tree + 0.1:
            return node
        self.raised += 1
        return self.pruned(largest, rows)


@pytest.mark.parametrize("seed", [0, 1, 3])
def test_pessimistic_pruning_raises_subtrees_as_the_recursive_version_does(seed):
    data = awkward_table(700, seed=seed).select("x", "tied", "few", "y")
    rows, slow = np.arange(data.height), Recursive(tree_of(data, "c45", prune="none"), data)
    expected = slow.leaves(slow.pruned(slow.collapsed()[0], rows), rows)
    tree = tree_of(data, "c45")
    reached = leaves(tree, data)
    found = [np.flatnonzero(reached == leaf) for leaf in np.unique(reached)]
    assert sorted(map(tuple, found)) == sorted(map(tuple, expected))
    assert np.array_equal(tree.sizes[np.unique(reached)], [len(leaf) for leaf in found])
    assert slow.raised
