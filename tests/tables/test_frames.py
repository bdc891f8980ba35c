import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pilah import limits
from pilah.errors import InputError
from tests.tables.support import opened, read

CELLS = {"*": [2, 1, 3], "^a$": ["b", None, "a"], "a": [0.5, None, 1.0]}


@pytest.mark.parametrize(
    "make",
    [
        pl.DataFrame,
        pl.LazyFrame,
        pd.DataFrame,
        pa.table,
        lambda cells: pa.table(cells).to_reader(),
        lambda cells: duckdb.connect().from_arrow(pa.table(cells)),
    ],
)
def test_every_kind_of_frame_gives_the_same_rows_in_order(make):
    assert read(make(CELLS)).to_dict(as_series=False) == CELLS
    assert read(make(CELLS), needed=["^a$"]).columns == ["^a$"]
    assert opened(make(CELLS), needed=["a"]).unread == ("*", "^a$")
    assert opened(make(CELLS)).fingerprint() == opened(pl.DataFrame(CELLS)).fingerprint()


def test_pandas_categories_and_index():
    frame = pd.DataFrame(
        {
            0: pd.Categorical(["b", "a"]),
            "size": pd.Categorical(["L", None], ["S", "L"], ordered=True),
            "grade": pd.Categorical([2, 1]),
        },
        index=pd.Index([7, 9], name="id"),
    )
    source = opened(frame)
    assert dict(source.schema) == {
        "id": pl.Int64(),
        "0": pl.Categorical(),
        "size": pl.Enum(["S", "L"]),
        "grade": pl.Int64(),
    }
    assert read(frame).rows() == [(7, "b", "L", 2), (9, "a", None, 1)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([1, 2], "Cannot read a list"),
        (pl.Series([1]), "Cannot read a Series"),
        (pl.DataFrame(), "no columns"),
        (pd.DataFrame({"x": [1, "a"]}), "column x"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "More than one column"),
        (pl.LazyFrame({"x": [1]}).select("y"), "lazy frame"),
        (pl.LazyFrame({"x": ["a"]}).cast(pl.Int8), "lazy frame"),
    ],
)
def test_refusals(data, message):
    with pytest.raises(InputError, match=message):
        opened(data)


def test_the_limit_on_columns(monkeypatch):
    monkeypatch.setattr(limits, "COLUMNS", 2)
    with pytest.raises(InputError, match="the limit is 2"):
        opened(pl.DataFrame(CELLS))
