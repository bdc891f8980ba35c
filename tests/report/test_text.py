import re
from datetime import date
from math import inf

import numpy as np
import polars as pl
import pytest

from pilah.columns import Column, Spec
from pilah.errors import InputError
from pilah.models.conditions import Among, Range
from pilah.report.outline import Outline
from pilah.report.phrases import clauses, condition_text, percent
from pilah.report.sql.probes import probe_rows
from pilah.report.text import describe, rules_text
from tests.report.cases import deep_model, model, scorable, tree_model
from tests.support import mixed_table

PLANS = {"plan": list("aabbccdd"), "y": ["no", "no", "yes", "yes", "no", "no", "no", "yes"]}


def plans_model(counts):
    """A multiway split, whose last branch is the empty one for other values."""
    return tree_model(
        PLANS,
        column=[0, -1, -1, -1, -1, -1],
        fanout=[5, 0, 0, 0, 0, 0],
        default=[4, 0, 0, 0, 0, 0],
        key_count=[4, 0, 0, 0, 0, 0],
        keys=[0, 1, 2, 3],
        branches=[0, 1, 2, 3],
        counts=[np.sum(counts, axis=0), *counts, [0, 0]],
    )


def test_alike_leaves_are_merged_and_empty_ones_hidden():
    text = describe(plans_model([[2, 0], [0, 2], [2, 0], [15, 1]]))
    assert text.splitlines()[:7] == [
        "cart model of y: 2 classes, 1 of 1 column, 4 leaves, depth 1",
        "",
        "all rows: no (86.4% of 22 rows) [0]",
        "├─ plan in {a, c, d} → no (95% of 20 rows; 3 leaves, 93.8% to 100%)",
        "└─ plan = b → yes (100% of 2 rows)",
        "",
        "A row that fits no branch of a node gets that node's answer.",
    ]


def test_every_leaf_can_be_shown():
    assert describe(plans_model([[2, 0], [0, 2], [2, 0], [3, 1]]), every_leaf=True).count("→") == 4


def test_leaves_of_one_class_stay_apart_when_their_probabilities_differ():
    text = describe(plans_model([[2, 0], [0, 2], [2, 0], [3, 1]]))
    assert "plan in {a, c} → no (100% of 4 rows)" in text
    assert "plan = d → no (75% of 4 rows)" in text


def test_the_ranking_of_a_rare_class_stays_in_view():
    text = describe(plans_model([[4995, 5], [0, 2], [4990, 10], [96, 4]]))
    assert "plan = d → no (96% of 100 rows)" in text
    assert "plan = a → no (99.9% of 5,000 rows)" not in text


def test_a_test_leaves_out_the_values_that_cannot_reach_it():
    fitted = tree_model(
        PLANS,
        column=[0, 0, -1, -1, -1],
        fanout=[2, 2, 0, 0, 0],
        default=[1, 1, 0, 0, 0],
        key_count=[2, 1, 0, 0, 0],
        keys=[0, 1, 0],
        branches=[0, 0, 0],
        counts=[[5, 3], [2, 2], [3, 1], [2, 0], [0, 2]],
    )
    assert "│  └─ plan = b → yes" in describe(fitted)


def test_rules_have_one_condition_per_column_with_support_and_confidence():
    fitted = model({"x": range(1, 11), "y": list("aabbbaaaaa")}, "hunt", {"splits": "binary"})
    lines = rules_text(fitted).splitlines()
    assert lines[1].replace(" *", "") == (
        "IF 2.5 < x <= 5.5 THEN y = b  (support 3 rows, 30%; confidence 100%)"
    )
    assert lines[2].startswith("IF x > 5.5")
    assert sum("*" in line for line in lines[:3]) == 1


@pytest.mark.parametrize(
    "pair", [(0.0, 1e-7), (16777216, 16777217), (2**60, 2**60 + 1), (0.1, 0.3)]
)
def test_a_printed_threshold_reads_back_to_the_same_decision(pair):
    printed = re.search(r"x <= (\S+)", describe(model({"x": pair, "y": ["a", "b"]}, "hunt")))[1]
    assert pair[0] <= (int(printed) if printed.isdigit() else float(printed)) < pair[1]


def test_dates_are_shown_as_dates():
    data = {"day": [date(2024, 2, 28), date(2024, 3, 1)], "y": ["a", "b"]}
    assert "day <= 2024-02-29" in describe(model(data, "hunt"))


def test_a_scaled_column_is_shown_in_its_own_units():
    data = {"x": [10, 20, 30, 40], "y": list("aabb")}
    text = describe(model(data, "hunt", prepare={"scale": "standard"}))
    assert 20 < float(re.search(r"x <= (\S+)", text)[1]) < 30


def spec_with(missing):
    sizes = ("xs", "s", "m", "l", "xl")
    columns = (
        Column(name="age", kind="continuous", counts=(9, missing, 0)),
        Column(name="size", kind="ordinal", values=sizes, counts=(*[1] * 5, missing, 0)),
        Column(name="tag", kind="nominal", values=("", "a,b", "missing", *"pqrst")),
    )
    return Spec(target=Column(name="y", kind="nominal", values=("a",)), columns=columns)


@pytest.mark.parametrize(
    ("condition", "missing", "text"),
    [
        (Range("age", high=30, missing=True), 0, "age <= 30 *"),
        (Range("age", high=30, missing=True), 2, "age <= 30 or missing"),
        (Range("age", inf, inf, missing=True), 2, "age is missing"),
        (Range("age"), 2, "age is present"),
        (Among("size", frozenset({1, 2, 3})), 0, "s <= size <= l"),
        (Among("size", frozenset({0}), negated=True), 0, "size >= s *"),
        (Among("size", frozenset({0, 5}), negated=True), 2, "size >= s *"),
        (Among("size", frozenset({0, 1, 5})), 2, "size <= s or missing"),
        (Among("size", frozenset({0, 5})), 0, "size = xs or missing"),
        (Among("tag", frozenset({0, 1, 2})), 0, 'tag in {"", "a,b", "missing"}'),
        (Among("tag", frozenset({3}), negated=True), 0, "tag != p *"),
        (Among("tag", frozenset(range(6))), 0, "tag not in {s, t}"),
    ],
)
def test_conditions_in_words(condition, missing, text):
    assert condition_text(condition, spec_with(missing)) == text


def test_an_or_is_bracketed_within_a_conjunction():
    conditions = [Range("age", high=30, missing=True), Among("size", frozenset({0}), negated=True)]
    texts = ("(age <= 30 or missing)", "(size >= s or missing) *")
    assert clauses(conditions, spec_with(2), None) == texts


def test_a_share_is_never_rounded_to_all_or_none():
    assert list(map(percent, [0, 1e-5, 0.25, 0.99999, 1])) == [
        "0%",
        "<0.1%",
        "25%",
        ">99.9%",
        "100%",
    ]


@pytest.mark.parametrize(
    "name", ["binary tree", "multiway tree", "prepared tree", "calibrated tree"]
)
def test_the_display_decides_every_row_as_the_model_does(name):
    _, fitted = scorable(name)
    tree, outline = fitted.classifier, Outline(fitted, fitted.classifier)
    scored = fitted.score(fitted.encode(probe_rows(fitted)))
    cells = scored.batch.columns | scored.source.columns
    matches = np.zeros(scored.batch.height, int)
    for conditions, leaf in outline.paths():
        holds = np.all([each.holds(cells[each.column]) for each in conditions], axis=0)
        assert (scored.decided[holds] == leaf.label).all()
        matches += holds
    assert matches.max() == 1
    assert matches[tree.sizes[tree.leaves(scored.batch)] > 0].all()


def test_a_tree_3000_deep_prints_in_space_that_grows_with_its_size():
    lines = describe(deep_model()).splitlines()
    assert sum("→" in line for line in lines) == 3001
    assert max(map(len, lines)) < 160
    assert rules_text(deep_model()).count("IF ") == 3001


def test_a_tree_can_be_cut_off():
    text = describe(deep_model(), max_depth=2)
    assert text.count("→") == 2
    assert "2,999 leaves below" in text


@pytest.mark.parametrize("name", ["hostile tree", "hostile scorecard"])
def test_no_control_character_reaches_the_text(name):
    text = describe(scorable(name)[1])
    assert "\\x1b[31mred\\nline" in text
    assert all(line.isprintable() for line in text.split("\n"))


def test_a_rule_list_is_numbered_in_order():
    lines = rules_text(scorable("rule list")[1]).split("\n\n")[0].splitlines()
    assert lines[0].lstrip().startswith("1. IF ")
    assert lines[-1].startswith(f"{len(lines)}. ELSE y = ")


def test_other_kinds_show_their_tables_and_have_no_rules():
    fitted = model(mixed_table().drop("region"), "bayes_net")
    assert "plan ← y" in describe(fitted)
    assert "P(y)" in describe(fitted)
    with pytest.raises(InputError, match="has no rules"):
        rules_text(fitted)


def test_a_decision_rule_that_overrides_the_majority_is_stated():
    data = pl.DataFrame({"x": [0] * 10 + [1] * 10, "y": [0] * 17 + [1] * 3})
    text = describe(model(data, "hunt", decide={"threshold": 0.25}))
    assert "It answers 1 from a probability of 0.25 up." in text
    assert "→ 1 (30% of 10 rows)" in text
