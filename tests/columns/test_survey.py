from datetime import date

import polars as pl
import pytest

from pilah import limits
from pilah.errors import InputError
from pilah.notices import collecting
from pilah.resources import Resources
from pilah.rows import FrameTable, Roles, Split, split_table
from tests.support import rows_of

ROWS = range(40)
LABELS = [row % 2 for row in ROWS]


def kind_of(name, cells):
    frame = pl.DataFrame({name: cells, "other": LABELS, "y": LABELS})
    with collecting() as warnings:
        found = split_table(FrameTable(frame), Roles(target="y"), Split(test_size=0), Resources())
    kind = found.verdicts[name].kind
    assert any(repr(name) in warning for warning in warnings) == (kind is None)
    return kind


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("amount", list(ROWS), "continuous"),
        ("paid", list(ROWS), "continuous"),
        ("customer_id", list(ROWS), None),
        ("branch_id", [row % 3 for row in ROWS], "continuous"),
        ("code", [f"C{row}" for row in ROWS], None),
        ("plan", [f"p{row % 3}" for row in ROWS], "nominal"),
        ("active", [row > 9 for row in ROWS], "nominal"),
        ("since", [date(2024, 1, 1 + row % 9) for row in ROWS], "continuous"),
        ("size", pl.Series(["s", "l"] * 20, dtype=pl.Enum(["s", "m", "l"])), "ordinal"),
        ("note", [f"the printer on floor {row} is jammed again" for row in ROWS], "text"),
        ("tags", [[row] for row in ROWS], None),
        ("blank", [None] * 40, None),
    ],
)
def test_kinds_are_inferred_and_what_is_left_out_is_named(name, cells, kind):
    assert kind_of(name, cells) == kind


def test_a_declared_kind_wins_even_over_an_id():
    spec = rows_of({"x": [f"C{row}" for row in ROWS], "y": LABELS}, kinds={"X": "nominal"}).spec
    assert len(spec["x"].values) == 40


def test_an_order_is_kept_and_must_be_complete():
    data = {"x": ["large", "small"], "y": [0, 1]}
    column = rows_of(data, order={"x": ("small", "medium", "large")}).spec["x"]
    assert (column.values, column.counts) == (("small", "medium", "large"), (1, 0, 1, 0, 0))
    with pytest.raises(InputError, match="leaves out 'large'"):
        rows_of(data, order={"x": ("small",)})
    with pytest.raises(InputError, match="needs its order"):
        rows_of(data, kinds={"x": "ordinal"})


def test_too_many_values_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "DISTINCT_VALUES", 2)
    with pytest.raises(InputError, match="more than 2 distinct values"):
        rows_of({"x": list("abca"), "y": [0, 1, 0, 1]})


def test_a_derived_column_is_computed_from_its_operands():
    rows = rows_of({"a": [2, 6], "B": [1, 3], "y": [0, 1]}, derive={"d": "a * b"}, ignore=("a",))
    assert rows.spec.names == ("B", "d")
    assert rows.load().columns["d"].tolist() == [2, 18]


@pytest.mark.parametrize(
    ("derive", "message"),
    [
        ({"d": "y + 1"}, "must not read the target"),
        ({"a": "a + 1"}, "not yet taken"),
        ({"d": "a +"}, "Cannot read the expression"),
        ({"d": "nope + 1"}, "no column 'nope'"),
        ({"d": "a - avg(a)"}, "one row at a time"),
        ({"d": "lag(a) over (order by a)"}, "one row at a time"),
    ],
)
def test_bad_derived_columns_are_refused(derive, message):
    with pytest.raises(InputError, match=message):
        rows_of({"a": [2, 6], "y": [0, 1]}, derive=derive)
