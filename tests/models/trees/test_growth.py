"""Stopping, missing values, weights and thresholds."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier

import pilah
from pilah.errors import InputError
from pilah.notices import PilahWarning
from tests.models.trees.cases import (
    awkward_table,
    document,
    impurity,
    leaves,
    mean_impurity,
    predictions,
    tree_of,
)

TABLE = awkward_table(600).drop("w")
SHAPES = [
    {"splits": "binary"},
    {"splits": "multiway"},
    {"max_bins": 8},
    *(
        {"splits": "multiway", "discretise": method, "dynamic": dynamic}
        for method in ("width", "frequency", "cluster", "entropy")
        for dynamic in (False, True)
    ),
]


@pytest.mark.parametrize(
    ("criterion", "shape"), list(product(["gini", "entropy", "gain_ratio", "error"], SHAPES))
)
def test_the_stored_tree_sends_training_rows_where_growth_did(criterion, shape):
    tree = tree_of(TABLE, criterion=criterion, prune="none", min_leaf=4, **shape)
    batch, reached = tree.spec.encode(TABLE), leaves(tree, TABLE)
    counts = np.zeros_like(tree.counts)
    np.add.at(counts, (reached, TABLE["y"].to_numpy()), 1)
    assert np.array_equal(counts[tree.column < 0], tree.counts[tree.column < 0])
    assert tree.leaf_count > 2
    assert tree.sizes[tree.sizes > 0].min() >= 4
    for leaf, rule in tree.rules().items():
        held = np.all([c.holds(batch.columns[c.column]) for c in rule.conditions], axis=0)
        assert np.array_equal(held, reached == leaf)


def test_limits_on_depth_and_gain():
    assert tree_of(TABLE, prune="none", max_depth=3).depth == 3
    tree = tree_of(TABLE, prune="none", min_gain=0.03)
    gains = [
        impurity("gini", tree.counts[node])
        - mean_impurity("gini", tree.counts[tree.children(node)])
        for node in np.flatnonzero(tree.fanout)
    ]
    assert 1 < tree.leaf_count < tree_of(TABLE, prune="none").leaf_count
    assert min(gains) >= 0.03


@pytest.mark.parametrize("max_leaves", [2, 7, 25])
def test_max_leaves_grows_best_first(max_leaves):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(4000, 4)).astype(np.float32)
    y = x[:, 0] * x[:, 1] + x[:, 2] + rng.normal(size=4000) > 0
    tree = tree_of(pl.DataFrame(x).with_columns(y=y), prune="none", max_leaves=max_leaves)
    peer = DecisionTreeClassifier(max_leaf_nodes=max_leaves, random_state=0).fit(x, y)
    assert sorted(tree.sizes[tree.column < 0]) == sorted(np.unique_counts(peer.apply(x)).counts)
    assert 1 < tree_of(TABLE, "id3", max_leaves=max_leaves).leaf_count <= max_leaves


def test_growth_stops_at_identical_rows_and_warns_of_a_single_leaf():
    with pytest.warns(PilahWarning, match="single leaf"):
        model = pilah.fit(pl.DataFrame({"x": [1, 1, 1], "y": ["a", "b", "b"]}), "y", "hunt")
    assert model.predict(pl.DataFrame({"x": [5]})).row(0) == ("b", 1 / 3, 2 / 3)


def test_a_split_that_gains_nothing_can_lead_to_ones_that_do():
    xor = {"a": list("ppqq"), "b": list("pqpq"), "y": [0, 1, 1, 0]}
    assert predictions(tree_of(xor, "id3"), xor) == xor["y"]


def test_ties_go_to_the_earliest_column_and_the_lowest_threshold():
    x = list(range(100))
    tree = tree_of({"b": x, "a": x, "y": [0] * 25 + [1] * 50 + [0] * 25}, prune="none")
    assert tree.used == ("b",)
    assert tree.keys.tolist() == [24.5, 74.5]


@pytest.mark.parametrize("padding", [0, 100])
@pytest.mark.parametrize(
    "pair",
    [(0, 1e-7), (16777216, 16777217), (1, np.nextafter(1, 2)), (-1e308, 1e308), (1e308, 1.7e308)],
)
@pytest.mark.parametrize("kind", ["hunt", "c45"])
def test_close_and_huge_values_are_told_apart(pair, padding, kind):
    lower = [-1.5e308 + index * 1e300 for index in range(padding)]
    data = {"x": [*lower, *[float(x) for x in pair for _ in range(30)]]}
    data["y"] = ["a"] * (padding + 30) + ["b"] * 30
    assert predictions(tree_of(data, kind), data) == data["y"]


def test_c45_moves_a_threshold_down_to_a_training_value_even_one_at_the_midpoint():
    x, y = [-0.84] * 9 + [-0.8] * 9 + [-0.83, -0.82] * 15, [0] * 9 + [1] * 9 + [2] * 30
    tree = tree_of({"part": ["a"] * 18 + ["b"] * 30, "x": x, "y": y}, "c45")
    assert tree.keys[-1] == -0.82


def test_thresholds_have_no_stray_digits():
    assert tree_of({"x": [0.1, 0.2], "y": [0, 1]}, "hunt").keys.tolist() == [0.15]


@pytest.mark.parametrize("values", [10, 200])
@pytest.mark.parametrize("label", ["low", "high", "gap"])
def test_missing_values_follow_the_branch_that_training_taught(label, values):
    x = [*range(values), None, None]
    y = ["low"] * (values // 5) + ["high"] * (values - values // 5) + [label] * 2
    tree = tree_of({"x": x, "y": y}, prune="none")
    assert predictions(tree, {"x": [None, np.nan, np.inf, -5.0]}) == [label] * 3 + ["low"]


def test_what_training_never_saw_takes_the_larger_side_or_the_nodes_own_counts():
    data, new = {"x": list("aabbbc"), "y": [0, 0, 1, 1, 1, 1]}, {"x": ["z", None]}
    assert predictions(tree_of(data, prune="none"), new) == [1, 1]
    multiway = tree_of(data, "id3")
    assert multiway.shares[leaves(multiway, new)].tolist() == [[1 / 3, 2 / 3]] * 2
    numeric = tree_of({"x": [1, 2, 3], "y": [0, 1, 1]}, prune="none")
    assert predictions(numeric, {"x": [None]}) == [1]


def test_an_ordinal_value_that_is_new_to_a_node_keeps_its_place_in_the_order():
    data = {"x": ["s", "s", "s", "m", "l"], "y": [0, 0, 0, 1, 1]}
    tree = tree_of(data, roles={"order": {"x": ["xs", "s", "m", "l", "xl"]}}, prune="none")
    assert predictions(tree, {"x": ["xs", "xl"]}) == [0, 1]


@pytest.mark.parametrize("kind", ["id3", "c45", "sliq"])
def test_a_weight_counts_as_that_many_copies(kind):
    weighted = TABLE.with_columns(w=np.arange(TABLE.height) % 4)
    copies = weighted[np.repeat(np.arange(TABLE.height), weighted["w"].to_numpy())].drop("w")
    assert document(weighted, kind, roles={"weight": "w"}) == document(copies, kind)


def test_priors_and_class_weights_set_the_shares_at_the_root():
    data = {"x": list(range(10)), "y": ["a"] * 8 + ["b"] * 2}
    assert tree_of(data, "hunt", prior="uniform").shares[0] == pytest.approx([0.5, 0.5])
    assert tree_of(data, "hunt", prior={"a": 0.1, "b": 0.9}).shares[0] == pytest.approx([0.1, 0.9])
    assert tree_of(data, "hunt", class_weight={"b": 6}).counts[0].tolist() == [8, 12]
    with pytest.raises(InputError, match="no class 'c'"):
        tree_of(data, "hunt", class_weight={"c": 2})


def test_max_bins_limits_the_thresholds():
    tree = tree_of(TABLE.select("x", "y"), prune="none", max_bins=8)
    assert len(set(tree.keys)) == 7


def test_a_column_with_more_branches_than_a_byte_holds():
    codes = np.tile(np.arange(300), 4)
    data = {"x": [f"v{code}" for code in codes], "y": codes * 7 % 3}
    for kind in ("id3", "c45"):
        assert predictions(tree_of(data, kind), data) == data["y"].tolist()
