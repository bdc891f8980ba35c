import re
from cProfile import Profile
from datetime import date

import numpy as np
import polars as pl
import pytest

from pilah.notices import collecting
from pilah.report.phrases import usual_text
from pilah.report.reasons import Reasons
from pilah.report.sql.probes import probe_rows
from tests.report.cases import SCORABLE, deep_model, model, scorable
from tests.support import mixed_table

REPORTS = {
    "maker": [("Dell", "Compaq", "Gateway")[code] for code in (0, 1, 0, 2, 0, 1, 2, 0, 1, 1)],
    "os": ["Win", "Win", "Win", "Linux", "Win", "Win", "Linux", "Win", "Win", "Win"],
    "symptom": ["print"] * 5 + ["display", "print", "display", "display", "print"],
    "y": ["Driver"] * 5 + ["Hardware"] * 5,
}


def reasons(fitted, data):
    with collecting():
        return Reasons(fitted)(fitted.score(fitted.encode(pl.DataFrame(data)))).to_list()


def is_true(clause, row, spec):
    """Reads a clause as a person would, knowing nothing of how it was made."""
    name = next(word for word in clause.split() if word in row)
    cell = row[name]
    if cell is None or (isinstance(cell, float) and not np.isfinite(cell)):
        return clause == f"{name} is missing"
    if isinstance(cell, str):
        if cell not in spec[name].values:
            return clause == f"{name} is a new value"
        listed = cell in re.findall(r"\w+", clause.removeprefix(name))
        return listed != bool(re.search("!=|not in", clause)) or "any known" in clause
    lows = re.findall(rf"(\S+) < {name}", clause) + re.findall(r" > (\S+)", clause)
    highs = re.findall(r"<= (\S+)", clause)
    within = all(cell > float(low) for low in lows) and all(cell <= float(high) for high in highs)
    return within and "missing" not in clause


@pytest.mark.parametrize("prepare", [{}, {"impute": "mean", "scale": "range", "group_rare": 55}])
@pytest.mark.parametrize("kind", ["cart", "c45", "id3", "rules"])
def test_every_clause_of_a_rule_is_true_of_its_row(kind, prepare):
    fitted = model(mixed_table(classes=3, nulls=0.08), kind, prepare=prepare)
    rows = probe_rows(fitted).sample(500, seed=0)
    for row, reason in zip(rows.to_dicts(), reasons(fitted, rows), strict=True):
        if not reason.endswith("no other rule holds"):
            clauses = re.sub(r"^rule \d+: ", "", reason).split(" AND ")
            assert all(is_true(clause, row, fitted.spec) for clause in clauses), (row, reason)


def noise(rows):
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "x": rng.normal(size=rows),
            "count": rng.integers(-50, 50, rows),
            "plan": rng.choice(list("abcd"), rows),
            "region": rng.choice(list("abcd"), rows),
            "y": rng.integers(0, 3, rows),
        }
    )


@pytest.mark.parametrize("settings", [{}, {"splits": "binary"}, {"discretise": "frequency"}])
def test_a_reason_is_the_rule_of_its_leaf(settings):
    data = noise(600).with_columns(
        any_size=pl.col("x").reverse() * 10.0 ** (pl.col("count") // 2),
        day=pl.col("count").reverse().cast(pl.Date),
        serial=pl.col("count").shift(1, fill_value=0) + 2**60,
    )
    fitted = model(data, "hunt", settings)
    rules, leaves = fitted.classifier.rules(), fitted.classifier.leaves(fitted.encode(data))
    assert reasons(fitted, data) == [
        " AND ".join(usual_text(each, fitted.spec[each.column]) for each in rules[leaf].conditions)
        for leaf in leaves
    ]


def test_reasons_call_no_python_for_each_leaf():
    data = noise(30_000)
    fitted = model(data, "hunt", {"splits": "binary"})
    scored = fitted.score(fitted.encode(data.with_columns(pl.col("count").replace(0, None))))
    Reasons(fitted)(scored)
    with Profile() as profile:
        Reasons(fitted)(scored)
    assert fitted.classifier.leaf_count > 10_000
    assert max(entry.callcount for entry in profile.getstats()) < 3_000


def test_a_tree_gives_the_merged_rule_that_fired():
    assert reasons(deep_model(), {"x": [0, 1500, None]}) == [
        "x <= 0.5",
        "1499.5 < x <= 1500.5",
        "x is missing",
    ]


def test_a_scorecard_gives_its_likelihood_ratios_for_and_against():
    fitted = model(REPORTS, "naive_bayes", {"smoothing": 0})
    rows = {
        "maker": ["Dell", "Dell", None],
        "os": ["Linux"] * 3,
        "symptom": ["print", "display", "x"],
    }
    assert reasons(fitted, rows) == [
        "for Driver over Hardware: maker = Dell (×3), symptom = print (×2.5)",
        "for Hardware over Driver: symptom = display (decisive); against: maker = Dell (×3)",
        "for Driver over Hardware: no single column",
    ]


def test_evidence_quotes_dates_and_unscaled_numbers():
    days = [date(2024, 1, day) for day in (1, 2, 3, 21, 22, 23)]
    data = {"day": days, "x": [1.5, 2, 3, 10, 11, 12], "y": list("aaabbb")}
    first = reasons(model(data, "naive_bayes", prepare={"scale": "standard"}), data)[0]
    assert "day = 2024-01-01 (" in first
    assert "x = 1.5 (" in first


def test_a_date_part_is_never_quoted_scaled():
    data = {"at": [date(2024, month, day) for month in (1, 2, 3) for day in (2, 3, 27, 28)]}
    prepare = {"date_parts": True, "scale": "range"}
    fitted = model(data | {"y": list("aabb") * 3}, "hunt", prepare=prepare)
    assert reasons(fitted, data)[0] == "at (day) <= 15"


def test_evidence_quotes_the_telling_word():
    [reason] = reasons(scorable("words")[1], {"note": ["Refund the order, REFUND it"]})
    assert reason.startswith('for angry over fine: note has "refund"')


@pytest.mark.parametrize("kind", ["lda", "knn", "ensemble", "bayes_net"])
def test_other_kinds_name_the_column_whose_absence_would_matter_most(kind):
    noise = np.random.default_rng(0).normal(size=200)
    data = {"noise": noise, "x": np.arange(200), "y": ["low"] * 150 + ["high"] * 50}
    [reason] = reasons(model(data, kind), {"noise": [0.0], "x": [195]})
    assert reason.startswith("compared with a blank cell, for high over low: x = 195 (")


@pytest.mark.parametrize("name", SCORABLE)
def test_a_reason_does_not_depend_on_the_batch(name):
    with collecting():
        data, fitted = scorable(name)
    whole = reasons(fitted, data)
    assert all(reason and reason.isprintable() for reason in whole)
    assert reasons(fitted, data[3:1:-1]) == whole[3:1:-1]
    assert reasons(fitted, data.clear()) == []
