import json
from math import inf

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilah.columns import Batch
from pilah.models.conditions import Among, Range
from pilah.models.registry import dump_classifier, load_classifier
from pilah.models.rules import Rules
from pilah.models.rules.covers import Covers
from pilah.models.rules.model import stored
from pilah.notices import PilahWarning
from pilah.resources import Resources
from tests.support import fitted_on, mixed_table, posteriors, rows_of


def accuracy(fitted, table):
    decided = np.array(fitted.spec.classes)[posteriors(fitted, table).argmax(axis=1)]
    return np.mean(decided == table["y"].to_numpy())


def test_the_tenure_rule_comes_back_as_two_conditions():
    ranks = pl.DataFrame({"rank": ["assistant", "associate", "professor"] * 3})
    table = ranks.join(pl.DataFrame({"years": range(1, 10)}), how="cross").with_columns(
        y=pl.when((pl.col("rank") == "professor") | (pl.col("years") > 6))
        .then(pl.lit("yes"))
        .otherwise(pl.lit("no"))
    )
    fitted = fitted_on(table, "rules")
    assert [len(rule.conditions) for rule in fitted.classifier.rules] == [2, 0]
    assert posteriors(fitted, {"rank": ["professor"], "years": [4]}).tolist() == [[0, 1]]
    assert accuracy(fitted, table) == 1


def test_rules_are_fewer_than_the_leaves_and_as_accurate():
    train, test = (mixed_table(3000, classes=3, seed=seed, nulls=0.05) for seed in (0, 1))
    rules, tree = fitted_on(train, "rules"), fitted_on(train, "c45")
    assert len(rules.classifier.rules) < tree.classifier.leaf_count / 2
    assert accuracy(rules, test) > accuracy(tree, test) - 0.01


@pytest.mark.parametrize("most", [2, 5])
def test_max_rules(most):
    assert 2 <= len(fitted_on(mixed_table(2000), "rules", max_rules=most).classifier.rules) <= most


def test_counts_are_of_the_rows_that_each_rule_decides():
    rows = rows_of(mixed_table(nulls=0.1))
    model, batch = Rules().fit(rows), rows.load()
    fired = model.listed.fired(batch)
    for index, rule in enumerate(model.rules):
        assert list(rule.counts) == np.bincount(batch.labels[fired == index], minlength=2).tolist()
    assert sum(model.importances().values()) == pytest.approx(1)


def test_weights_count_as_copies_and_parts_change_nothing():
    table = mixed_table(700, nulls=0.1).with_columns(w=1 + pl.int_range(700) % 3)
    weighted = rows_of(table, weight="w", resources=Resources(50_000))
    copied = rows_of(table[np.repeat(np.arange(700), table["w"])], ignore=("w",))
    assert Rules().fit(weighted).rules == Rules().fit(copied).rules


def test_a_rare_class_draws_a_warning_whose_advice_works():
    table = {"x": [1] * 20 + [0] * 80, "y": ["p"] * 6 + ["n"] * 14 + ["p"] + ["n"] * 79}
    with pytest.warns(PilahWarning, match="class_weight=balanced"):
        fitted_on(table, "rules")
    balanced = fitted_on(table, "rules", class_weight="balanced")
    assert posteriors(balanced, {"x": [0, 1]}).argmax(axis=1).tolist() == [0, 1]


@given(st.integers(1, 900), st.integers(1, 4), st.integers(0, 99))
def test_covers_agree_with_masks(height, heaviest, seed):
    rng = np.random.default_rng(seed)
    columns = {"x": rng.normal(size=height), "c": rng.integers(0, 4, height)}
    weights = rng.integers(1, heaviest + 1, height) / 2
    batch = Batch(height, columns, rng.integers(0, 3, height), weights)
    tests = (Range("x", low=-0.5), Range("x", high=1), Among("c", frozenset({0}), negated=True))
    holds = np.array([test.holds(columns[test.column]) for test in tests])
    alone = ~holds & (holds.sum(axis=0) == 2)
    covers = Covers(batch, 3)
    sets = np.vstack([covers.lacking_one(tests), covers.of(tests)])
    expected = [np.bincount(batch.labels, batch.weights * m, 3) for m in (*alone, holds.all(0))]
    np.testing.assert_array_equal(covers.counts(sets, covers.everything), expected)


@pytest.mark.parametrize(
    "condition",
    [Range("x", 1, 2), Range("x", high=0, missing=True), Range("x", inf, inf, True), Range("x")],
)
def test_ranges_survive_json(condition):
    record = stored(condition)
    assert type(record).model_validate_json(record.model_dump_json()).condition == condition


@pytest.mark.parametrize(
    "rule",
    [
        {"conditions": [], "counts": [0, 0]},
        {"conditions": [], "counts": [1]},
        {"conditions": [{"column": "age", "codes": [0], "negated": False}], "counts": [1, 1]},
        {"conditions": [{"column": "plan", "codes": [99], "negated": False}], "counts": [1, 1]},
        {"conditions": [{"column": "absent", "codes": [], "negated": False}], "counts": [1, 1]},
    ],
)
def test_a_malformed_rule_is_refused(rule):
    model = fitted_on(mixed_table(), "rules").classifier
    document = json.loads(json.dumps(dump_classifier(model)))
    assert load_classifier(document, model.spec).rules == model.rules
    with pytest.raises(ValueError, match="rule"):
        load_classifier(document | {"rules": [rule, *document["rules"]]}, model.spec)
