"""Every search against brute force."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier

from pilah.models.trees import lists
from tests.models.trees.cases import impurity, leaves, mean_impurity, tree_of

CRITERIA = ["gini", "entropy", "error"]


def brute_force(criterion, sides, labels, weights, min_leaf):
    """The least impurity among these ways to choose a left side, or the node's own."""
    classes = labels.max() + 1
    best = impurity(criterion, np.bincount(labels, weights, classes))
    for left in sides:
        counts = [np.bincount(labels[side], weights[side], classes) for side in (left, ~left)]
        if min(side.sum() for side in counts) >= min_leaf:
            best = min(best, mean_impurity(criterion, counts))
    return best


def stump_impurity(criterion, cells, labels, weights, min_leaf, **roles):
    data = pl.DataFrame({"x": cells, "w": weights, "y": labels})
    settings = {"criterion": criterion, "min_leaf": min_leaf, "max_depth": 1, "prune": "none"}
    roles |= {"weight": "w"} if weights.max() > 1 else {"ignore": ["w"]}
    tree = tree_of(data, roles=roles, **settings)
    reached = leaves(tree, data)
    assert np.array_equal(np.bincount(reached, weights)[1:], tree.sizes[1:])
    return mean_impurity(criterion, tree.counts[tree.column < 0])


def random_labels(rng, signal):
    classes = rng.choice([2, 2, 3, 5])
    noise = rng.random(len(signal)) < rng.choice([0.05, 0.5, 1.0])
    labels = np.where(noise, rng.integers(0, classes, len(signal)), signal % classes)
    labels[:2] = 0, 1
    return np.unique(labels, return_inverse=True)[1], rng.integers(
        1, rng.choice([2, 5]), len(signal)
    )


@pytest.mark.parametrize(("criterion", "seed"), list(product(CRITERIA, range(40))))
def test_threshold_is_the_best_there_is(criterion, seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, rng.choice([6, 100, 10_000]), rng.integers(30, 500))
    labels, weights = random_labels(rng, (x * 3 // (x.max() + 1)))
    x = np.where(rng.random(len(x)) < rng.choice([0, 0.3]), np.nan, x / 7)
    cuts, min_leaf = [-np.inf, *np.unique(x[~np.isnan(x)])], rng.choice([1, 12])
    sides = [(x <= cut) | (np.isnan(x) & gaps) for cut in cuts for gaps in (False, True)]
    assert stump_impurity(criterion, x, labels, weights, min_leaf) == pytest.approx(
        brute_force(criterion, sides, labels, weights, min_leaf), abs=1e-9
    )


@pytest.mark.parametrize(("criterion", "seed"), list(product(CRITERIA, range(14))))
def test_subset_is_the_best_there_is(criterion, seed):
    rng = np.random.default_rng(seed)
    values = 12 if seed < 2 else rng.integers(2, 10)
    codes = rng.integers(0, values + seed % 2, rng.choice([25, 200]))
    labels, weights = random_labels(rng, codes)
    cells, min_leaf = [f"v{code}" if code < values else None for code in codes], rng.choice([1, 11])
    sides = ((mask >> codes) & 1 == 1 for mask in range(2 ** codes.max()))
    assert stump_impurity(criterion, cells, labels, weights, min_leaf) == pytest.approx(
        brute_force(criterion, sides, labels, weights, min_leaf), abs=1e-9
    )


def test_many_values_are_still_exact_for_two_classes():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 14, 300)
    labels, weights = (rng.random(300) < rng.random(14)[codes]).astype(int), np.ones(300)
    sides = ((mask >> codes) & 1 == 1 for mask in range(2**13))
    found = stump_impurity("gini", [f"v{code}" for code in codes], labels, weights, 1)
    assert found == pytest.approx(brute_force("gini", sides, labels, weights, 1))


def test_ten_thousand_values_of_four_classes_are_sorted_out():
    codes = np.tile(np.arange(10_000), 3)
    data = {"x": [f"v{code}" for code in codes], "y": codes % 4}
    tree = tree_of(data, prune="none")
    assert tree.leaf_count == 4


@pytest.mark.parametrize("seed", range(6))
def test_ordinal_split_is_the_best_that_keeps_the_order(seed):
    rng = np.random.default_rng(seed)
    ranks = rng.integers(0, 6, 80)
    labels, weights = random_labels(rng, ranks)
    order = list("fbdaec")
    cells, sides = [order[rank] for rank in ranks], [ranks <= cut for cut in range(5)]
    found = stump_impurity("gini", cells, labels, weights, 1, order={"x": order})
    assert found == pytest.approx(brute_force("gini", sides, labels, weights, 1))


@pytest.mark.parametrize(("criterion", "seed"), list(product(["gini", "entropy"], range(4))))
def test_partitions_equal_scikit_learns_down_to_ties(criterion, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3000, 5)).astype(np.float32)
    y = (x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(size=3000) > 0).astype(int) + (x[:, 3] > 1)
    data = pl.DataFrame(x).with_columns(y=y)
    ours = tree_of(data, prune="none", criterion=criterion)
    theirs = DecisionTreeClassifier(criterion=criterion, random_state=0).fit(x, y).tree_
    pending, agreed = [(0, 0, np.arange(3000))], 0
    while pending:
        mine, other, rows = pending.pop()
        assert (ours.column[mine] < 0) == (theirs.children_left[other] < 0)
        if ours.column[mine] < 0:
            continue
        left = x[rows, ours.column[mine]] <= ours.keys[ours.key_start[mine]]
        their_left = x[rows, theirs.feature[other]] <= theirs.threshold[other]
        if np.array_equal(left, their_left):
            agreed += 1
            pending.append((ours.first_child[mine], theirs.children_left[other], rows[left]))
            pending.append((ours.first_child[mine] + 1, theirs.children_right[other], rows[~left]))
        else:
            tied = [[np.bincount(y[rows[s]]) for s in (side, ~side)] for side in (left, their_left)]
            assert mean_impurity(criterion, tied[0]) == pytest.approx(
                mean_impurity(criterion, tied[1])
            )
    assert agreed > 100


@pytest.mark.parametrize("seed", range(5))
def test_attribute_list_sorts_values_that_differ_only_in_their_last_bits(seed):
    rng = np.random.default_rng(seed)
    pool = [np.nan, -0.0, 0.0, 1e308, -1e308, 5e-324, *(1 + np.arange(40) * 2.0**-52)]
    values = rng.choice([*pool, *-np.array(pool)], 500)
    entries = lists.attribute_list(values, np.zeros(500, np.uint8))
    ordered, missing = values[entries & lists.MOST_ROWS], np.isnan(values).sum()
    assert np.isnan(ordered[:missing]).all()
    assert np.array_equal(ordered[missing:], np.sort(values)[:-missing])
    ranks = np.unique(ordered[missing:], return_inverse=True)[1] + 1
    assert np.array_equal(entries[missing:] >> lists.RANK_SHIFT, ranks)
