from datetime import date
from pathlib import Path

import polars as pl
import pytest

import pilah
from pilah.errors import InputError
from tests.api.scoring.support import LEDGERED, ids, model, read, store, unlabelled


def rows_scored(source, output="scores/", mode="append", key="id", **options):
    return pilah.score(model(key), source, output=output, mode=mode, **options).rows


@pytest.mark.parametrize("output", LEDGERED)
def test_only_unseen_keys_are_scored(output):
    options = {"incremental": "keys", "memory_limit": 1000}
    assert rows_scored(unlabelled(range(0, 900, 3)), output, **options) == 300
    assert rows_scored(unlabelled(range(900)), output, **options) == 600
    before = read(output)
    assert rows_scored(unlabelled(range(900), seed=9), output, **options) == 0
    assert rows_scored(unlabelled([]), output, **options) == 0
    assert read(output).equals(before)
    assert ids(output) == list(range(900))


def test_only_new_and_changed_files_are_scored():
    options = {"incremental": "files", "mode": "upsert"}
    store(unlabelled([1, 2]), "in/a.parquet")
    assert rows_scored("in/", **options) == 2
    store(unlabelled([3]), "in/b.parquet")
    assert rows_scored("in/*.parquet", **options) == 1
    Path("in").rename("moved")
    assert rows_scored("moved/", **options) == 0
    store(unlabelled([1, 2], seed=5), "moved/a.parquet")
    assert rows_scored("moved/", **options) == 2
    assert ids("scores/") == [1, 2, 3]


def dated(days):
    return unlabelled(range(len(days))).with_columns(
        day=pl.Series([date(2024, 1, d) for d in days])
    )


def test_a_watermark_takes_later_rows_and_latecomers_on_its_own_day():
    assert rows_scored(dated([1, 2]), watermark="day") == 2
    assert rows_scored(dated([1, 2]), watermark="day") == 0
    assert rows_scored(dated([1, 2, 2, 3]), watermark="day") == 2
    assert ids("scores/") == [0, 1, 2, 3]
    assert rows_scored(dated([1, 2]), "keyless/", key=None, watermark="day") == 2
    assert rows_scored(dated([1, 2, 3]), "keyless/", key=None, watermark="day") == 1


def test_a_watermark_in_a_csv_file_is_read_as_a_date():
    Path("new.csv").write_text("id,amount,plan,day\n1,90,a,31/01/2024\n")
    assert rows_scored("new.csv", watermark="day") == 1
    Path("new.csv").write_text("id,amount,plan,day\n1,90,a,31/01/2024\n2,90,a,14/02/2024\n")
    assert rows_scored("new.csv", watermark="day") == 1


@pytest.mark.parametrize(("cells", "message"), [([1, None], "missing"), (["9", "10"], "a date")])
def test_a_watermark_that_would_lose_rows_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        rows_scored(unlabelled([1, 2]).with_columns(at=pl.Series(cells)), watermark="at")


@pytest.mark.parametrize("options", [{"watermark": "day"}, {"incremental": "files"}])
def test_turning_incremental_never_appends_old_rows_again(options):
    source = store(dated([1, 2]), "new.parquet")
    rows_scored(source, mode="replace")
    with pytest.raises(InputError, match="--mode upsert"):
        rows_scored(source, **options)
    assert rows_scored(source, mode="upsert", **options) == 2
    assert rows_scored(source, **options) == 0
