"""The PostgreSQL form, on a server of the tests' own that listens on loopback."""

import asyncio
import os
import secrets
import shutil
import socket
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import asyncpg
import polars as pl
import pytest

from pilah.api.sql import disagreement, to_sql
from pilah.notices import collecting
from pilah.report.sql.probes import probe_rows
from pilah.tables.database import quote_name
from tests.report.cases import SCORABLE, deep_model, model, scorable, wide_model

pytestmark = pytest.mark.slow

TYPES = {
    pl.Float64: "double precision",
    pl.Float32: "real",
    pl.Int64: "bigint",
    pl.Decimal: "numeric",
    pl.Boolean: "boolean",
    pl.String: "text",
    pl.Enum: "text",
    pl.Date: "date",
    pl.Datetime: "timestamp",
    pl.Time: "time",
    pl.Duration: "interval",
}


@pytest.fixture(scope="module")
def server():
    found = [shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    programs = next((Path(path).resolve().parent for path in found if path), None)
    if programs is None:
        pytest.skip("PostgreSQL is not installed")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with TemporaryDirectory() as folder:
        password = secrets.token_hex()
        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        login = ["-U", "pilah", "-A", "scram-sha-256", "--pwfile", "password"]
        run("initdb", *login, "--locale", "C.UTF-8", "-E", "UTF8", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k {folder} -c timezone=Pacific/Chatham"
        run("pg_ctl", "-o", options, "-l", "log", "-w", "start")
        yield {"host": "127.0.0.1", "port": port, "user": "pilah", "password": password}
        run("pg_ctl", "-m", "immediate", "stop")


def answers(server, sql, rows):
    def declared(name, dtype):
        zone = "tz" if getattr(dtype, "time_zone", None) else ""
        return f"{quote_name(name)} {TYPES[dtype.base_type()]}{zone}"

    rows = rows.with_row_index("place").cast({"place": pl.Int64})

    async def ask():
        connection = await asyncpg.connect(**server, database="postgres", ssl=False)
        try:
            columns = ", ".join(declared(*column) for column in rows.schema.items())
            await connection.execute(f"CREATE TEMP TABLE t ({columns})")
            await connection.copy_records_to_table("t", records=rows.iter_rows())
            return await connection.fetch(sql)
        finally:
            await connection.close()

    records = sorted(asyncio.run(ask()), key=lambda record: record["place"])
    names = list(records[0].keys())
    return pl.DataFrame([pl.Series(n, [r[at] for r in records]) for at, n in enumerate(names)])


def assert_agrees(server, fitted, rows):
    got = answers(server, to_sql(fitted, "t", "postgresql"), rows)
    assert got.height == rows.height
    assert disagreement(fitted, rows, got) is None


@pytest.mark.parametrize("name", SCORABLE)
def test_the_query_answers_as_the_scorer_does(server, name):
    with collecting():
        data, fitted = scorable(name)
    assert_agrees(server, fitted, data)
    assert_agrees(server, fitted, probe_rows(fitted))


@pytest.mark.parametrize("build", [deep_model, wide_model])
def test_very_large_trees(server, build):
    assert_agrees(server, build(), probe_rows(build()))


def test_a_source_column_called_prediction_keeps_its_name(server):
    data = pl.DataFrame({"prediction": [1, 2, 8, 9], "y": list("aabb")})
    with collecting() as warnings:
        sql = to_sql(model(data, "hunt"), "t", "postgresql")
    got = answers(server, sql, data)
    assert got["prediction"].to_list() == [1, 2, 8, 9]
    assert got["pilah_prediction"].to_list() == list("aabb")
    assert "pilah_" in warnings[-1]
