import pickle
import random
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilah.errors import InputError, TransientError
from pilah.resources import Threads
from tests.tables.support import opened, read, read_warned, whole


def folder_of(path, *columns):
    for index, cells in enumerate(columns):
        frame = cells if isinstance(cells, pl.DataFrame) else pl.DataFrame({"x": cells})
        frame.write_parquet(path / f"{index}.parquet")
    return path


def test_integer_then_double_then_absent_is_widened(tmp_path):
    frames = [{"k": [1], "x": [1]}, {"X": [2.5], "k": [2]}, {"k": [3]}]
    frame, warnings = read_warned(folder_of(tmp_path, *map(pl.DataFrame, frames)))
    assert frame.to_dict(as_series=False) == {"k": [1, 2, 3], "x": [1.0, 2.5, None]}
    assert "'x' is absent from 1 of the files" in warnings


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (pl.Series([1], dtype=pl.Int8), [2**40], [1, 2**40]),
        (pl.Series([2**64 - 1], dtype=pl.UInt64), [-1], [2**64 - 1, -1]),
        (pl.Series([0.1], dtype=pl.Float32), [0.2], [0.1, 0.2]),
        ([Decimal("1.25")], [7], [Decimal("1.25"), 7]),
        ([Decimal("1.1")], [0.5], [1.1, 0.5]),
        ([None], ["a"], [None, "a"]),
        (pl.Series(["a"], dtype=pl.Enum(["a"])), ["b"], ["a", "b"]),
        ([date(2024, 1, 2)], [datetime(2024, 1, 2, 3)], [datetime(2024, 1, 2, h) for h in (0, 3)]),
    ],
)
def test_drifted_types_lose_nothing(tmp_path, first, second, expected):
    assert read(folder_of(tmp_path, first, second))["x"].to_list() == expected


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([2**53 + 1], [0.5]),
        ([1], ["a"]),
        ([datetime(2024, 1, 1)], [datetime(2024, 1, 1, tzinfo=UTC)]),
    ],
)
def test_drift_that_would_lose_something_names_file_and_column(tmp_path, first, second):
    with pytest.raises(InputError, match=r"'x'.*0\.parquet"):
        read(folder_of(tmp_path, first, second))


def test_drift_in_a_column_that_is_not_needed_does_no_harm(tmp_path):
    folder_of(tmp_path, pl.DataFrame({"x": [1], "X": [1]}), pl.DataFrame({"x": [2], "X": ["a"]}))
    assert read(tmp_path, unneeded=["X"]).rows() == [(1,), (2,)]
    assert opened(tmp_path, unneeded=["X"]).find("X") == "X"


def test_hive_partitions_become_typed_columns(tmp_path):
    root = tmp_path / "run=7"
    for folder in ("day=2024-01-31/shop=007/n=1", "day=2024-02-01/shop=a%2Fb/n=NULL"):
        pl.DataFrame({"x": [1]}).write_parquet(root / folder / "0.parquet", mkdir=True)
    assert read(root).to_dict(as_series=False) == {
        "x": [1, 1],
        "day": [date(2024, 1, 31), date(2024, 2, 1)],
        "shop": ["007", "a/b"],
        "n": [1, None],
    }
    one_day = read(root / "day=2024-01-31", expect={"day": pl.Date()})
    assert one_day["day"].to_list() == [date(2024, 1, 31)]


def test_only_a_real_enum_is_ordered(tmp_path):
    levels = pl.Enum(["low", "high"])
    frame = pl.DataFrame({"a": ["high", "low"] * 99}).with_columns(
        b=pl.col("a").cast(pl.Categorical), c=pl.col("a").cast(levels)
    )
    source = opened(folder_of(tmp_path, frame))
    assert source.schema.dtypes() == [pl.String, pl.String, levels]
    assert whole(source, 7).rows() == frame.rows()


def test_types_that_polars_lacks(tmp_path):
    key = uuid.UUID(int=12345)
    table = pa.table(
        {
            "key": pa.array([key.bytes, None], pa.uuid()),
            "wide": pa.array([Decimal("1.5"), None], pa.decimal256(50, 1)),
            "coded": pa.array([7, 7]).dictionary_encode(),
            "nested": [{"a": [1]}, None],
            "__index_level_0__": [4, 9],
        }
    )
    pq.write_table(table, tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet").row(0) == (str(key), 1.5, 7, {"a": [1]})


def test_names_stay_text(tmp_path):
    names = ["*", "^a$", "a", "a.b", "len", "A", ""]
    table = pa.table({name: [f"{name}!"] * 200 for name in names})
    pq.write_table(table, tmp_path / "t.parquet")
    for part in opened(tmp_path / "t.parquet").parts(150):
        for name in names:
            assert part.read([name]).to_dict(as_series=False) == {name: [f"{name}!"] * part.height}


@given(
    heights=st.lists(st.integers(0, 300), min_size=1, max_size=3),
    group=st.integers(20, 400),
    rows=st.integers(15, 400),
)
def test_parts_tile_the_table_in_any_order_and_process(tmp_path_factory, heights, group, rows):
    folder, numbers = tmp_path_factory.mktemp("parts"), iter(range(sum(heights)))
    for index, height in enumerate(heights):
        x = pa.array([next(numbers) for _ in range(height)], pa.int64())
        text = pa.array([f"v{n % 3}" for n in x.to_pylist()], pa.string())
        pq.write_table(pa.table({"x": x, "t": text}), folder / f"{index}.parquet", group)
    parts = opened(folder).parts(rows)
    assert sum(part.height for part in parts) == sum(heights)

    def check(part):
        expected = [(f"v{n % 3}", n) for n in range(part.offset, part.offset + part.height)]
        return 0 < part.height <= rows and part.read(["t", "x"]).rows() == expected

    shuffled = random.Random(0).sample(parts, len(parts))
    assert all(Threads().map(check, [*parts, *shuffled, *pickle.loads(pickle.dumps(parts))]))


@pytest.mark.parametrize("rows", [2, 100])
def test_a_file_replaced_between_passes_is_noticed(tmp_path, rows):
    source = opened(folder_of(tmp_path, [1, 2, 3, 4]))
    before, parts = source.fingerprint(), source.parts(rows)
    parts[0].read(["x"])
    folder_of(tmp_path, [5, 6, 7, 8, 9])
    with pytest.raises(TransientError, match="changed while"):
        parts[-1].read(["x"])
    assert opened(tmp_path).fingerprint() != before


def test_some_of_the_files(tmp_path):
    source = opened(folder_of(tmp_path, [1], [2.5]))
    first = source.only(source.files[:1])
    assert whole(first)["x"].dtype == pl.Float64
    assert first.fingerprint() == opened(source.files[0]).fingerprint() != source.fingerprint()
    assert source.only([]).parts(10) == []


@pytest.mark.parametrize("content", [b"", b"PAR1 and no more", b"a,b\n1,2\n"])
def test_a_damaged_file_is_named(tmp_path, content):
    (tmp_path / "bad.parquet").write_bytes(content)
    with pytest.raises(InputError, match=r"bad\.parquet"):
        read(tmp_path)


def test_spark_timestamps_far_in_the_future(tmp_path):
    table = pa.table({"until": [datetime(9999, 12, 31)]})
    pq.write_table(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    assert read(tmp_path).item() == datetime(9999, 12, 31)


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_files_may_encode_their_text_differently(tmp_path, encoding):
    table = pa.table({"t": ["a", "b"] * 200})
    pq.write_table(table, tmp_path / "0.parquet")
    pq.write_table(table, tmp_path / "1.parquet", use_dictionary=False, column_encoding=encoding)
    assert read(tmp_path)["t"].to_list() == ["a", "b"] * 400
