from datetime import UTC, date, datetime, time
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilah.errors import InputError
from pilah.tables.text import notations
from tests.tables.support import read, read_warned

JANUARY = [date(2024, 1, 31), date(2024, 1, 2)]
EVENING = datetime(2024, 1, 31, 21, 5)


def table(cells, separator=";"):
    return f"k{separator}x\n" + "".join(f'{k}{separator}"{x}"\n' for k, x in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["yes", "no"], ["yes", "no"]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["true", "false", "unknown"], ["true", "false", "unknown"]),
        (["10", "-20", "0"], [10, -20, 0]),
        (["0870", "870"], ["0870", "870"]),
        (["12345678901234567891", "7"], [Decimal(12345678901234567891), Decimal(7)]),
        (["NA", "US", "None", "?", ""], ["NA", "US", "None", None, None]),
        (["NA", "NA"], ["NA", "NA"]),
        (["1", "NA", "?", " ", "n/a", "#DIV/0!"], [1, *[None] * 5]),
        (["1", "NaN", "", "inf"], [1.0, None, None, float("inf")]),
        (["3,5", "1.234,5", "1 000"], [3.5, 1234.5, 1000.0]),
        (["$1,234.50", "(2.5)", "−3", "4-", "1e3", "-$5"], [1234.5, -2.5, -3.0, -4.0, 1e3, -5.0]),
        (["1,234,567", "12,34,567"], [1234567, 1234567]),
        (["0.125", "1.250"], [0.125, 1.25]),
        (["1.2.3", "1.10.0", "2.0.1"], ["1.2.3", "1.10.0", "2.0.1"]),
        (["31/01/2024", "2/1/2024"], JANUARY),
        (["1/31/24", "1/2/24"], JANUARY),
        (["31.01.2024", "2024/01/02"], JANUARY),
        (["31-JAN-24", "January 2, 2024"], JANUARY),
        (["1/31/2024 9:05 PM", "1/31/2024"], [EVENING, datetime(2024, 1, 31)]),
        (["2024-01-31T21:05", "2024-01-31 21:05:00.000"], [EVENING] * 2),
        (["2024-01-31T21:05:00Z", "2024-01-31 17:35:00-03:30"], [EVENING.replace(tzinfo=UTC)] * 2),
        (["9:05", "12:00:01 am"], [time(9, 5), time(0, 0, 1)]),
    ],
)
def test_cells(saved, cells, expected):
    found = read(saved(table(cells)))["x"].to_list()
    assert [(type(cell), cell) for cell in found] == [(type(cell), cell) for cell in expected]


@pytest.mark.parametrize(
    ("cells", "option", "readings"),
    [
        (["1.234", "5"], "decimal", {"point": 1.234, "comma": 1234}),
        (["1,234", "5"], "decimal", {"point": 1234, "comma": 1.234}),
        (["01/02/2024"], "dates", {"day-first": date(2024, 2, 1), "month-first": JANUARY[1]}),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(saved, cells, option, readings):
    path = saved(table(cells))
    with pytest.raises(InputError, match=f"row 1 of column 'x'.*--{option}"):
        read(path)
    assert {answer: read(path, **{option: answer})["x"][0] for answer in readings} == readings


def test_other_columns_and_the_separator_settle_an_ambiguity(saved):
    path = saved("a;b;c;d\n1.234;3,5;01/02/2024;31/01/2024\n")
    assert read(path).row(0) == (1234, 3.5, date(2024, 2, 1), JANUARY[0])
    assert read(saved(table(["1.234"], ",")))["x"][0] == 1.234
    frame, warnings = read_warned(saved(table(["1,234"], ",")))
    assert frame["x"][0] == 1234
    assert "--decimal comma" in warnings


@pytest.mark.parametrize(
    ("usual", "last", "first"),
    [
        ("1", "1.6", 1.0),
        ("1", "01", "1"),
        ("1.234", "3,5", 1234.0),
        ("2/1/24", "31/1/24", JANUARY[1]),
    ],
)
def test_the_last_of_30_002_rows_has_a_say(saved, usual, last, first):
    found = read(saved(table([usual] * 30_001 + [last])))["x"][0]
    assert (type(found), found) == (type(first), first)


def test_a_numeric_column_never_turns_nominal_quietly(saved):
    path = saved(table(["1"] * 30_000 + ["abc"]))
    with pytest.raises(InputError, match=r"'x'.*row 30001 has 'abc'"):
        read(path)
    assert read(path, missing=["abc"])["x"].sum() == 30_000
    assert read(path, as_text=["X"])["x"][-1] == "abc"
    with pytest.raises(InputError, match="row 1 has 'abc'"):
        read(saved(table(["abc"] + ["1"] * 99)))
    for cells in (["2", "3", "4", "5more"] * 5, ["1 kg", "2 kg", "3.5 kg"]):
        frame, warnings = read_warned(saved(table(cells)))
        assert frame["x"].to_list() == cells
        assert "read as text" in warnings


def test_a_sparse_column_is_typed_by_the_cells_it_has(saved):
    assert read(saved(table(["NA"] * 5001 + ["2.5"] + [""] * 9)))["x"].sum() == 2.5


@pytest.mark.parametrize(
    "cells", [["0870", "870"], ["12345678901234567890", "1"], ["1.50", "2"], ["NA", "?"], ["1e3"]]
)
def test_keys_keep_their_spelling(saved, cells):
    frame = read(saved(table(cells)), verbatim=["X", "k"])
    assert frame["x"].to_list() == cells
    assert frame["k"].dtype == pl.Int64


def test_a_column_declared_nominal_may_mix_numbers_and_names(saved):
    assert read(saved(table(["1", "2", "3", "x", "?"])), nominal=["x"])["x"][-2:].to_list() == [
        "x",
        None,
    ]


def test_a_model_decides_the_types_when_scoring(saved):
    path = saved("code,n,day,extra\n870,007,,1\n12,NA,,2\n5,1,,3\n6,2,,oops\n")
    expect = {"CODE": pl.String(), "n": pl.Float64(), "day": pl.Date()}
    frame = read(path, expect=expect)
    assert frame.row(0) == ("870", 7.0, None, "1")
    assert frame.dtypes[:3] == list(expect.values())
    with pytest.raises(InputError, match="row 4 has 'oops'"):
        read(path, expect={"extra": pl.Int64()})


@given(
    cents=st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=5),
    marks=st.sampled_from([(",", "."), (".", ","), ("\u00a0", ","), ("'", "."), ("", ",")]),
    days=st.lists(st.dates(date(1900, 1, 1), date(2100, 1, 1)), min_size=5, max_size=5),
    layout=st.sampled_from(
        ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d"]
    ),
)
def test_formatted_cells_are_read_rightly_or_refused(tmp_path_factory, cents, marks, days, layout):
    local = str.maketrans(dict(zip(",.", marks, strict=True)))
    rows = [(cent / 100, day) for cent, day in zip(cents, days, strict=False)]
    lines = (f"{amount:,.2f}".translate(local) + ";" + day.strftime(layout) for amount, day in rows)
    path = tmp_path_factory.mktemp("formats") / "t.csv"
    path.write_text("amount;day\n" + "\n".join(lines), "utf-8")
    reversible = all(d.day <= 12 for _, d in rows) and any(d.day != d.month for _, d in rows)
    if reversible and layout.endswith("/%Y"):
        with pytest.raises(InputError, match="--dates"):
            read(path)
    else:
        assert read(path).rows() == rows


@pytest.mark.parametrize(
    ("cells", "warning"), [(["5%", "6 %"], "12% is 12"), (["$5", "6 €"], "mixes")]
)
def test_units_that_may_mislead_are_dropped_aloud(saved, cells, warning):
    frame, warnings = read_warned(saved(table(cells)))
    assert frame["x"].to_list() == [5, 6]
    assert warning in warnings


def test_a_clean_column_is_parsed_once(saved, monkeypatch):
    parsed, cast = [], notations._cast
    monkeypatch.setattr(notations, "_cast", lambda *given: parsed.append(given[1]) or cast(*given))
    assert read(saved(table(range(50_000))), needed=["x"])["x"].to_list() == list(range(50_000))
    assert 50_000 <= sum(map(len, parsed)) < 55_000


@pytest.mark.parametrize(
    ("usual", "last"),
    [("0.5", "NaN"), ("1", "-999"), ("1", "n/a"), ("007", "n/a")],
)
def test_a_mark_of_missing_that_the_sample_lacks(saved, usual, last):
    cells = read(saved(table([*[usual] * 5001, last])), missing=("-999",))["x"]
    assert (str(cells[0]), cells[-1]) == (usual, None)


@pytest.mark.parametrize("layout", ["%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%d/%m/%y %H:%M"])
def test_two_digit_birth_years_keep_their_order(tmp_path, layout):
    born = [date(1950, 1, 31), date(1964, 2, 29), date(1985, 3, 30), date(2004, 5, 20)]
    (file := tmp_path / "t.csv").write_text("born,y\n" + "".join(f"{d:{layout}},a\n" for d in born))
    rows, warnings = read_warned(file)
    assert rows["born"].cast(pl.Date).to_list() == born
    assert "1950 to 2049" in warnings
