from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest

from pilah.columns.derived import derive, inputs, with_doubles
from pilah.errors import InputError
from tests.support import rows_of

FRAME = pl.DataFrame(
    {
        "a": [1, -3, 7],
        "unit price": [2.0, 0.5, None],
        "plan": ["x", "O'Neil", None],
        "day": [date(2024, 2, 29)] * 3,
        "*": [10, 20, 30],
        "^a$": [4, 5, 6],
    }
)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('a * "unit price"', [2.0, -1.5, None]),
        ("A / 2", [0.5, -1.5, 3.5]),
        ("a / 1000000000.0", [1e-9, -3e-9, 7e-9]),
        ("a IN (1, 7)", [True, False, True]),
        (
            "CASE WHEN plan = 'O''Neil' THEN 'select now()' ELSE 'no' END",
            ["no", "select now()", "no"],
        ),
        ("extract(month FROM day)", [2, 2, 2]),
        ('"*" + "^a$" + a', [15, 22, 43]),
    ],
)
def test_row_wise_expressions_are_computed(expression, expected):
    assert derive(FRAME, "^new$", expression).to_list() == pytest.approx(expected, abs=1e-20)


@pytest.mark.parametrize(
    "expression",
    [
        "a - avg(a)",
        "max(a)",
        "first(a)",
        "a + count(*)",
        "row_number() OVER (ORDER BY a)",
        "lag(a) OVER (ORDER BY day)",
        "sum(a) OVER (PARTITION BY plan)",
        "a + random()",
        "a > ALL(a)",
        "a + (SELECT 1)",
        "a IN (SELECT a FROM read_csv('secrets.csv'))",
        "COLUMNS('a')",
        "date(plan)",
    ],
)
def test_an_expression_that_reads_other_rows_is_refused(expression):
    with pytest.raises(InputError, match="one row at a time"):
        derive(FRAME, "new", expression)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("current_date - day", "reads the clock"),
        ("NOW() > day", "reads the clock"),
        ("'a'", "reads no column"),
        ("a +", "Cannot read"),
        ("a; DROP TABLE t", "Cannot read"),
        ("", "Cannot read"),
        ("a + plan", "Cannot compute 'new'"),
        ("plam", "Did you mean 'plan'"),
        pytest.param("+".join("a" * 3000), "200 operators", id="long"),
        pytest.param("nullif(" * 30 + "a" + ", 1)" * 30, "levels of brackets", id="deep"),
    ],
)
def test_unusable_expressions_say_why(expression, message):
    with pytest.raises(InputError, match=message):
        derive(FRAME, "new", expression)


@pytest.mark.parametrize(
    "dtype", [pl.UInt8, pl.Int8, pl.UInt64, pl.Float32, pl.Float64, pl.Decimal(9, 2)]
)
def test_a_value_does_not_depend_on_how_its_operand_is_stored(dtype):
    frame = pl.DataFrame({"a": pl.Series([Decimal(1), Decimal(100)]).cast(dtype)})
    found = derive(frame, "new", "(a - 5) * a / 7.0").to_list()
    assert found == pytest.approx([-4 / 7, 9500 / 7], rel=1e-14)


def test_nan_and_infinity_are_missing_operands():
    frame = pl.DataFrame({"a": [float("nan"), float("inf"), None, 9.0]})
    assert derive(frame, "new", "a > 5").to_list() == [None, None, None, True]


def test_zoned_times_are_read_in_utc():
    seen = pl.Series("at", [datetime(2024, 1, 1, 23, tzinfo=UTC)])
    frame = seen.dt.convert_time_zone("Asia/Jakarta").to_frame()
    assert derive(frame, "new", 'extract(hour FROM "at")').to_list() == [23]


def test_only_fractions_outside_quotes_become_doubles():
    found = with_doubles("""1.5 + .5 + 2 + 1.0e-3 + "v1.0" + length('2.5')""")
    assert found == """1.5e0 + .5e0 + 2 + 1.0e-3 + "v1.0" + length('2.5')"""


def test_inputs_are_listed_once():
    assert inputs("a * a + b") == ["a", "b"]


def test_the_spec_derives_a_column_from_ignored_ones_when_scoring():
    table = {"debt": [1, 6, 2, 9], "pay": [2, 3, 8, 3], "y": list("abab")}
    spec = rows_of(table, derive={"ratio": "debt / pay"}, ignore=("debt", "pay")).spec
    assert (spec.names, spec.inputs()) == (("ratio",), ["debt", "pay"])
    new = pl.DataFrame({"Pay": [4.0], "debt": [1]})
    assert spec.encode(new).columns["ratio"].tolist() == [0.25]


@pytest.mark.parametrize(
    ("derived", "message"),
    [
        ({"leak": "Y = 'a'"}, "must not read the target"),
        ({"x": "x + 1"}, "not yet taken"),
        ({"centred": "x - avg(x)"}, "one row at a time"),
    ],
)
def test_training_refuses_a_leak_or_a_clash(derived, message):
    with pytest.raises(InputError, match=message):
        rows_of({"x": [1, 2], "y": ["a", "b"]}, derive=derived)
