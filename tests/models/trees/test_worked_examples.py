"""The textbook numbers and trees, through the public interface."""

from itertools import product

import polars as pl
import pytest

import pilah
from pilah.notices import collecting
from tests.cli_support import run_cli


def branching(*branches):
    """A table whose one column has a value for each branch, with these class counts."""
    rows = [
        (f"b{branch}", f"c{label}")
        for branch, counts in enumerate(branches)
        for label, count in enumerate(counts)
        for _ in range(count)
    ]
    return pl.DataFrame(rows, ["x", "y"], orient="row")


def ranked(data, **settings):
    with collecting():
        return pilah.splits(pilah.fit(data, "y", "hunt", **settings), data)


@pytest.mark.parametrize(
    ("criterion", "expected"),
    [("gini", [0, 0.278, 0.444]), ("entropy", [0, 0.650, 0.918]), ("error", [0, 1 / 6, 1 / 3])],
)
def test_impurities(criterion, expected):
    [split] = ranked(branching((0, 6), (1, 5), (2, 4)), criterion=criterion)
    assert split.impurities[1:4] == pytest.approx(expected, abs=5e-4)


def test_a_split_can_lower_gini_and_leave_the_error():
    data = branching((3, 0), (4, 3))
    [gini], [error] = ranked(data), ranked(data, criterion="error")
    assert (gini.impurities[0], gini.impurity) == pytest.approx((0.420, 0.343), abs=5e-4)
    assert (error.impurities[0], error.impurity) == pytest.approx((0.3, 0.3))
    assert (gini.chosen, error.chosen) == (True, False)


def test_branch_impurity_divides_by_the_branchs_own_size():
    [split] = ranked(branching((5, 2), (1, 4)))
    assert (*split.impurities[1:3], split.impurity) == pytest.approx((0.408, 0.32, 0.371), abs=5e-4)


def test_gain_favours_a_unique_column_and_gain_ratio_does_not():
    data = branching((7, 1), (0, 8)).with_columns(serial=pl.format("n{}", pl.row_index()))
    assert ranked(data, criterion="entropy")[0].column == "serial"
    assert ranked(data, criterion="gain_ratio")[0].column == "x"


def test_nominal_values_may_pair_freely_but_ordinal_ones_keep_their_order():
    sizes = ["small", "medium", "large"]
    data = pl.DataFrame({"x": sizes * 4, "y": [0, 1, 0] * 4})
    free = pilah.fit(data, "y", "cart", prune="none")
    ordered = pilah.fit(data, "y", "cart", prune="none", order={"x": sizes})
    assert (free.fitted.classifier.leaf_count, ordered.fitted.classifier.leaf_count) == (2, 3)


def table(rule, **values):
    rows = [(*cells, rule(*cells)) for cells in product(*values.values())]
    return pl.DataFrame(rows, [*values, "y"], orient="row")


def tax(refund, status, income):
    return "no" if refund == "yes" or status == "married" or income < 80 else "yes"


@pytest.mark.parametrize("kind", ["hunt", "id3", "c45", "cart", "sliq", "sprint"])
def test_the_tax_tree(kind):
    people = {"refund": ["yes", "no"], "status": ["single", "married", "divorced"]}
    model = pilah.fit(table(tax, **people, income=range(41, 140, 2)), "y", kind)
    new = table(tax, **people, income=[5, 78, 79, 81, 82, 500])
    assert model.predict(new)["prediction"].equals(new["y"])


def test_id3_gives_back_the_computer_tree():
    def buys(age, income, student, credit):
        return {"<=30": student == "yes", "31-40": True, ">40": credit == "fair"}[age]

    ages, incomes = ["<=30", "31-40", ">40"], ["low", "medium", "high"]
    data = table(buys, age=ages, income=incomes, student=["yes", "no"], credit=["fair", "good"])
    tree = pilah.fit(data, "y", "id3").fitted.classifier
    assert tree.spec.names[tree.column[0]] == "age"
    asked = {
        tree.spec["age"].values[min(tree.condition(child).codes)]: tree.column[child]
        for child in tree.children(0)[:3]
    }
    assert asked == {"<=30": 2, "31-40": -1, ">40": 3}
    assert tree.leaf_count == 5


def test_a_professor_of_four_years_is_tenured():
    ranks = ["assistant", "associate", "professor"]
    data = table(
        lambda rank, years: rank == "professor" or years > 6, rank=ranks, years=[2, 3, 6, 7]
    )
    professor = pl.DataFrame({"rank": ["professor"], "years": [4]})
    assert pilah.fit(data, "y", "id3").predict(professor)["prediction"].to_list() == [True]


def test_the_command_line_ranks_the_splits_on_the_runs_own_training_rows(tmp_path):
    data = table(tax, refund=["yes", "no"], status=["single", "married"], income=range(41, 140, 2))
    data.write_parquet(tmp_path / "tax.parquet")
    assert (
        run_cli("train", tmp_path / "tax.parquet", "--target", "y", "--model", "id3").exit_code == 0
    )
    tree = pilah.api.model.resolve("tax").fitted.classifier
    for node in (0, 1):
        best = run_cli("splits", "tax", "--node", node, "--json").json["splits"][0]
        assert (best["column"], best["chosen"]) == (tree.spec.names[tree.column[node]], True)
        assert best["counts"] == tree.counts[tree.children(node)].tolist()
    assert "income <= 80" in run_cli("splits", "tax").stdout.replace("≤", "<=")
    assert run_cli("splits", "tax", "--node", 99).exit_code == 2
