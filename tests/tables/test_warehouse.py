import subprocess
import sys
import threading
import uuid
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import duckdb
import polars as pl
import pytest

from pilah.errors import InputError, TransientError
from pilah.notices import collecting
from pilah.rows import Roles, Split, split_table
from pilah.tables import database
from tests.tables.support import TINY, opened, read, whole

TYPES = """
    CREATE TYPE level AS ENUM ('low', 'mid', 'high');
    CREATE TABLE t AS SELECT
        (i + 1.25)::DECIMAL(9, 2) AS price, 'high'::level AS level, i = 0 AS y,
        '00000000-0000-0000-0000-000000000007'::UUID AS uid, DATE '2024-01-31' AS day,
        INTERVAL 36 HOUR AS wait, 170141183460469231731687303715884105727::HUGEINT AS huge,
        TIMESTAMPTZ '2024-03-31 01:30:00+02' AS moment, 'infinity'::DATE AS never,
        [1, 2] AS list, {'a': INTERVAL 1 DAY} AS struct, MAP {'a': 1} AS map, 'x'::BLOB AS blob
    FROM range(2) AS r(i)
"""


@pytest.fixture
def warehouse(tmp_path):
    def make(sql):
        path = tmp_path / "warehouse.duckdb"
        with duckdb.connect(path) as connection:
            connection.execute(sql)
        return path

    return make


def test_warehouse_types_are_used_where_they_have_a_meaning(warehouse):
    source = opened(f"{warehouse(TYPES)}::t", TINY)
    assert whole(source).row(0)[:9] == (
        Decimal("1.25"),
        "high",
        True,
        str(uuid.UUID(int=7)),
        date(2024, 1, 31),
        timedelta(hours=36),
        2**127 - 1,
        datetime(2024, 3, 30, 23, 30, tzinfo=UTC),
        None,
    )
    assert source.schema["level"] == pl.Enum(["low", "mid", "high"])
    assert len(source.fingerprint()) == 32
    with collecting() as warnings:
        verdicts = split_table(
            source, Roles(target="y", ignore=["huge"]), Split(test_size=0), TINY
        ).verdicts
    kinds = [verdicts[name].kind for name in ("price", "level", "uid", "day", "wait")]
    assert kinds == ["continuous", "ordinal", "nominal", "continuous", "continuous"]
    assert all(f"'{name}'" in " ".join(warnings) for name in ("list", "struct", "map", "blob"))


def test_a_table_keeps_its_order_and_views_and_queries_are_sorted(warehouse):
    path = warehouse(
        """CREATE SCHEMA risk; CREATE TABLE risk."O'Neil" AS FROM (VALUES (2), (3), (1)) t("*");
        CREATE VIEW v AS FROM warehouse.risk."O'Neil" """
    )
    assert read(f"{path}::RISK.o'neil").rows() == [(2,), (3,), (1,)]
    assert (
        read(f"{path}::v").rows() == read(path, query="FROM v; -- all").rows() == [(1,), (2,), (3,)]
    )


def test_a_query_keeps_its_own_order(warehouse):
    path = warehouse("CREATE TABLE t AS FROM (VALUES (9, 1), (7, 0), (8, 2)) t(a, b)")
    assert read(path, query="FROM t ORDER BY b DESC")["a"].to_list() == [8, 9, 7]


def test_an_unneeded_column_is_neither_computed_nor_sorted_by(warehouse):
    query = "SELECT error('broken') AS noise, 2 - range AS x FROM range(3)"
    assert read(warehouse("CHECKPOINT"), query=query, unneeded=["Noise"]).rows() == [
        (0,),
        (1,),
        (2,),
    ]


def test_only_the_needed_columns_are_read_but_all_are_known(warehouse):
    source = opened(f"{warehouse(TYPES)}::t", needed=["PRICE"])
    assert source.schema.names() == ["price"]
    with pytest.raises(InputError, match="Did you mean 'level'"):
        source.find("levl")


@pytest.mark.parametrize(
    ("suffix", "query", "message"),
    [
        ("", None, "Name a table.*'loans'"),
        ("::loan", None, "Did you mean 'loans'"),
        ("::loans", "FROM loans", "not both"),
        ("", "DELETE FROM loans", "one SELECT"),
        ("", "FROM loans; DROP TABLE loans", "one SELECT"),
        ("", "SELEC 1", "syntax error"),
        ("", "SELECT nothing FROM loans", "nothing"),
        ("", "SELECT x::INT FROM loans", "convert"),
        (".gone::loans", None, "no DuckDB file"),
    ],
)
def test_refusals_leave_the_file_alone(warehouse, suffix, query, message):
    path = warehouse("CREATE TABLE loans AS SELECT 'a' AS x")
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        opened(f"{path}{suffix}", query=query)
    assert path.read_bytes() == before


def test_the_file_is_free_once_the_source_is_open(warehouse):
    path = warehouse("CREATE TABLE t AS FROM range(3000)")
    source = opened(f"{path}::t", TINY)
    with database.connect(path, read_only=False) as connection:
        connection.execute("DELETE FROM t")
    assert whole(source, 700)["range"].to_list() == list(range(3000))
    assert opened(f"{path}::t").parts(10) == []


def test_a_lock_is_waited_for_and_then_its_holder_is_named(warehouse, monkeypatch):
    path = warehouse("CREATE TABLE t AS SELECT 1 AS x")
    program = "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program, path], **pipes) as holder:
        holder.stdout.readline()
        with monkeypatch.context() as patch:
            patch.setattr(database, "LOCK_WAIT_SECONDS", 0.05)
            with pytest.raises(TransientError, match=f"PID {holder.pid}"):
                opened(f"{path}::t")
        release = threading.Timer(0.2, holder.communicate, [b"\n"])
        release.start()
        assert read(f"{path}::t").item() == 1
        release.join()


def test_a_connection_in_this_process_is_a_lock_too(warehouse, monkeypatch):
    path = warehouse("CREATE TABLE t AS SELECT 1 AS x")
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0)
    with duckdb.connect(path) as connection:
        with pytest.raises(TransientError, match="in this process"):
            opened(f"{path}::t")
        assert read(connection.table("t")).item() == 1
