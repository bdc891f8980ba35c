from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from pilah.columns import Column, Spec, find_column
from pilah.columns.values import count_values
from pilah.errors import InputError
from tests.support import rows_of

NAN = float("nan")


def learned(cells, kind=None):
    """The column that training on these cells gives."""
    frame = pl.DataFrame({"x": cells}).with_columns(y=pl.int_range(pl.len()) % 2)
    return rows_of(frame, kinds={"x": kind} if kind else {}).spec["x"]


def test_missing_unseen_and_empty_text_differ():
    column = learned(["b", "", "a", None])
    assert column.values == ("", "a", "b")
    assert column.encode(pl.Series(["b", "", None, "c"])).tolist() == [2, 0, 3, 4]
    assert (column.missing_code, column.unseen_code) == (3, 4)


def test_null_nan_and_infinity_are_all_missing():
    cells = pl.Series([1.0, None, NAN, np.inf, -np.inf, 2.0])
    assert_array_equal(learned(cells).encode(cells), [1, NAN, NAN, NAN, NAN, 2])
    assert learned(cells, "nominal").encode(cells).tolist() == [0, 2, 2, 2, 2, 1]


@pytest.mark.parametrize(
    "cells",
    [
        pl.Series([30.0, None]),
        pl.Series(["30", None]),
        pl.Series([30, None], dtype=pl.UInt8),
        pl.Series([Decimal("30.00"), None]),
    ],
    ids=lambda cells: str(cells.dtype),
)
def test_lossless_changes_of_type_are_accepted(cells):
    assert learned([10, 30], "nominal").encode(cells).tolist() == [1, 2]
    assert_array_equal(learned([10, 30]).encode(cells), [30, NAN])


@pytest.mark.parametrize("dtype", [pl.Null, pl.String, pl.Int32, pl.Float64, pl.Boolean, pl.Date])
def test_an_all_null_column_of_any_type_is_missing(dtype):
    nulls = pl.Series([None, None], dtype=dtype)
    assert learned(["a", "b"]).encode(nulls).tolist() == [2, 2]
    assert np.isnan(learned([1, 2]).encode(nulls)).all()


def test_a_word_in_a_continuous_column_is_named():
    with pytest.raises(InputError, match=r"'x' is continuous .* holds 'abc'"):
        learned([1, 2]).encode(pl.Series(["1", "abc"]))


def test_a_date_is_not_taken_for_a_number():
    with pytest.raises(InputError, match="has type Date"):
        learned([1, 2]).encode(pl.Series([date(2024, 1, 1)]))


def test_integers_beyond_a_double_stay_apart():
    cells = pl.Series([2**60 + 1, 2**60 + 2])
    column = learned(cells)
    low, high = column.encode(cells)
    assert high - low == 1
    assert column.native((low + high) / 2) == 2**60 + 1


def test_a_zone_does_not_change_an_instant():
    moments = pl.Series([datetime(2024, 3, 31, hour, tzinfo=UTC) for hour in (0, 5)])
    column = learned(moments)
    elsewhere = moments.dt.convert_time_zone("Asia/Jakarta")
    assert_array_equal(column.encode(elsewhere), column.encode(moments))


ORDERED = [
    [date(1969, 12, 30), date(2024, 2, 29)],
    [datetime(2024, 1, 1, 8, 30), datetime(2024, 1, 1, 8, 30, 0, 1)],
    [time(8, 30), time(23, 59, 59)],
    [timedelta(seconds=-1), timedelta(days=400)],
    [-3, 7],
]


@pytest.mark.parametrize("values", ORDERED, ids=lambda values: type(values[0]).__name__)
def test_encoded_cells_read_back_in_their_own_terms(values):
    column = learned(values)
    assert [column.native(number) for number in column.encode(pl.Series(values))] == values


@pytest.mark.parametrize(
    "cells",
    [
        pl.Series([True, False]),
        pl.Series([-5, 10**12]),
        pl.Series([0.1, 2.0], dtype=pl.Float32),
        pl.Series([Decimal("1.50"), Decimal("2.25")]),
        pl.Series([datetime(2024, 1, 1, tzinfo=UTC), datetime(2024, 1, 1, 0, 0, 0, 5, UTC)]),
        *map(pl.Series, ORDERED[:3]),
    ],
    ids=lambda cells: str(cells.dtype),
)
def test_saved_values_decode_to_what_went_in(cells):
    column = Column.model_validate_json(learned(cells, "nominal").model_dump_json())
    decoded = column.decode(column.encode(cells))
    assert (decoded.dtype, decoded.to_list()) == (cells.dtype, cells.to_list())


@given(
    st.one_of(
        st.lists(st.none() | values, min_size=1)
        for values in (
            st.integers(0, 5),
            st.integers(-(2**62), 2**62),
            st.booleans(),
            st.text(max_size=2),
            st.floats(allow_nan=False, allow_infinity=False),
        )
    )
)
def test_counts_equal_a_plain_tally(values):
    assert count_values(pl.Series(values)) == {value: values.count(value) for value in values}


def test_a_threshold_beyond_the_calendar_is_its_end():
    column = learned(ORDERED[0])
    assert (column.native(-1e300), column.native(2**31)) == (date.min, date.max)


def test_bins_agree_with_the_stored_histogram():
    cells = pl.Series([*range(50), *[7] * 30, None])
    column = learned(cells)
    found = np.bincount(column.bins(column.encode(cells)), minlength=column.bin_count)
    assert tuple(found) == column.counts


def test_names_match_exactly_before_loosely():
    assert find_column("unit  PRICE", ["Unit Price"]) == "Unit Price"
    assert find_column("Age", ["age", "Age"]) == "Age"
    with pytest.raises(InputError, match="could mean 'age', 'Age'"):
        find_column("AGE", ["age", "Age"])
    with pytest.raises(InputError, match="Did you mean 'tenure'"):
        find_column("tenur", ["tenure", "plan"])


@pytest.mark.parametrize("name", ["*", "^a$", "len"])
@pytest.mark.parametrize("role", ["feature", "target", "key", "weight"])
def test_a_name_is_never_taken_for_a_pattern(name, role):
    frame = pl.DataFrame({name: [2**60, 2**60 + 2], "x": ["p", "q"], "y": [0, 1]})
    roles = {"target": {"target": name}, "key": {"key": (name,)}, "weight": {"weight": name}}
    rows = rows_of(frame, **roles.get(role, {}))
    assert rows.spec.target.decode(rows.load().labels).equals(frame[rows.spec.target.name])


def test_a_spec_binds_columns_by_name():
    spec = rows_of({"*": [1, 2], "^a$": ["p", "q"], "y": [0, 1]}).spec
    restored = Spec.model_validate_json(spec.model_dump_json())
    batch = restored.encode(pl.DataFrame({"a": [0], "^a$": ["q"], "*": [5]}))
    assert {name: cells.tolist() for name, cells in batch.columns.items()} == {"*": [5], "^a$": [1]}


@pytest.mark.parametrize(
    ("type_", "values", "cells", "codes"),
    [
        ("String", ("No", "Yes"), [True, False], [1, 0]),
        ("Boolean", (False, True), ["yes", "N", "maybe"], [1, 0, 3]),
        ("String", ("00501", "0870", "00870"), [501, 870], [0, 4]),
        ("String", ("1", "2.50"), [1.0, 2.5], [0, 1]),
    ],
)
def test_values_that_another_tool_has_retyped_keep_their_codes(type_, values, cells, codes):
    column = Column(name="x", kind="nominal", type=type_, values=values)
    assert column.encode(pl.Series(cells)).tolist() == codes


def test_text_digits_with_a_dictionary_of_their_own_are_read_as_numbers():
    cells = pl.Series(["3", "4.5"]).cast(pl.Categorical(pl.Categories.random()))
    assert Column(name="x", kind="continuous").encode(cells).tolist() == [3, 4.5]
