"""Whole processes: the command line with each source and output, tracked and not, and start-up."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import duckdb

from benchmarks.measure import Result
from benchmarks.names import PILAH, ROLES
from benchmarks.printing import print_table
from benchmarks.workloads import parquet_file

SCRIPT = (sys.executable, "-m", "benchmarks.script")
_STOPWATCH = (sys.executable, "-m", "benchmarks.stopwatch")
_REPEATS, _SECONDS_TO_REPEAT = 3, 15.0


def once(*command: object, environment: Mapping[str, str] = {}) -> Result:
    watched = [*_STOPWATCH, *map(str, command)]
    figures = subprocess.check_output(watched, env=os.environ | {**environment})
    return Result(*map(float, figures.split()))


def best(*command: object) -> Result:
    """The quickest of a few runs. `{}` in an argument becomes the number of the run."""
    runs = list[Result]()
    while len(runs) < _REPEATS and sum(run.seconds for run in runs) < _SECONDS_TO_REPEAT:
        runs.append(once(*(str(argument).replace("{}", str(len(runs))) for argument in command)))
    return min(runs, key=lambda run: run.seconds)


def run(sizes: list[int], folder: Path) -> None:
    for rows in sizes:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            os.environ["PILAH_WORKSPACE"] = f"{scratch}/workspace"
            header = ["command", "Pilah", "pandas + scikit-learn script, Naive Bayes"]
            timings = _commands(parquet_file("loans", rows, folder), Path(scratch))
            print_table(f"Whole processes, {rows:,} loans", header, timings)


def _commands(parquet: Path, scratch: Path) -> Iterator[list[object]]:
    """Each command beside a script that reads and writes the same formats."""
    csv, database, saved = scratch / "loans.csv", scratch / "loans.duckdb", scratch / "model"
    with duckdb.connect(database) as connection:
        connection.read_parquet(str(parquet)).create("loans")
        connection.table("loans").write_csv(str(csv))
    tables = {"Parquet": parquet, "DuckDB": f"{database}::loans", "CSV": csv}
    outputs = {"Parquet": "{}.parquet", "DuckDB": "{}.duckdb::scores", "CSV": "{}.csv"}
    script = {}
    for form, table in tables.items():
        script["train", form] = best(*SCRIPT, "train", table, saved)
        script["score", form] = best(*SCRIPT, "score", table, saved, scratch / f"s{outputs[form]}")

    def row(job: str, form: str, detail: str, *arguments: object) -> list[object]:
        own = best(*PILAH, job, *arguments)
        return [f"{job}, {form}, {detail}", own, script[job, form].against(own)]

    def train(kind: str, form: str, note: str = "") -> list[object]:
        return row("train", form, kind + note, tables[form], *_training(kind))

    def score(form: str, note: str = "") -> list[object]:
        output = Path(tempfile.mkdtemp(dir=scratch), outputs[form])
        kind = "naive_bayes"
        return row("score", form, kind + note, kind, tables[form], "--output", output)

    yield from (train("naive_bayes", form) for form in tables)
    yield from (train(kind, "Parquet") for kind in ("cart", "auto"))
    yield from map(score, tables)
    with _serving(scratch):
        yield train("naive_bayes", "Parquet", ", tracked")
        yield score("Parquet", ", tracked")


def _training(kind: str) -> tuple[str, ...]:
    return (*ROLES, "--model", kind, "--name", kind)


@contextmanager
def _serving(folder: Path) -> Iterator[None]:
    """`pilah serve` for the workspace, until the block ends."""
    command = [*PILAH, "serve", "--port", "4299"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=folder, **output) as server:
        try:
            if not any(re.search(r"http://127", line) for line in server.stdout):
                raise RuntimeError("pilah serve did not start")
            yield
        finally:
            server.terminate()


def compiling(sizes: list[int], folder: Path) -> None:
    """The first run of each command with an empty kernel cache, and the run after it."""
    table = parquet_file("loans", 1000, folder)

    def row(label: str, *arguments: object) -> list[str]:
        with tempfile.TemporaryDirectory(dir=folder) as cache:
            empty = {"NUMBA_CACHE_DIR": cache}
            cold, warm = (once(*PILAH, *arguments, environment=empty) for _ in "12")
        return [label, f"{cold.seconds:.1f}", f"{warm.seconds:.1f}"]

    def rows(scratch: str) -> Iterator[list[str]]:
        for kind in ("naive_bayes", "cart", "c45", "auto"):
            yield row(f"train {kind}", "train", table, *_training(kind))
        for kind in ("naive_bayes", "cart"):
            yield row(
                f"score {kind}", "score", kind, table, "--output", f"{scratch}/{kind}.parquet"
            )

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        os.environ["PILAH_WORKSPACE"] = f"{scratch}/workspace"
        print_table("Compiling kernels", ["command", "first run, s", "next, s"], rows(scratch))
