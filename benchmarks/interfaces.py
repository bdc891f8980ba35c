"""Whole processes: the command line with each source and output, tracked and not, and start-up."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import duckdb

from benchmarks.names import KEY, TARGET
from benchmarks.printing import print_table
from benchmarks.workloads import parquet_file

PILAH = (sys.executable, "-m", "pilah.cli")
SCRIPT = (sys.executable, "-m", "benchmarks.script")
_ROLES = ("--target", TARGET, "--key", KEY)


def seconds(*command: object, repeats: int = 3, environment: Mapping[str, str] = {}) -> float:
    """The best time of a command. `{}` in an argument becomes the number of the repeat."""
    times = []
    for repeat in range(repeats):
        arguments = [str(argument).replace("{}", str(repeat)) for argument in command]
        start = time.perf_counter()
        subprocess.run(arguments, check=True, capture_output=True, env=os.environ | {**environment})
        times.append(time.perf_counter() - start)
    return min(times)


def run(sizes: list[int], folder: Path) -> None:
    for rows in sizes:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            os.environ["PILAH_WORKSPACE"] = f"{scratch}/workspace"
            header = ["command", "seconds", "times the script's"]
            timings = _commands(parquet_file("loans", rows, folder), Path(scratch))
            print_table(f"Whole processes, {rows:,} loans", header, timings)


def _commands(parquet: Path, scratch: Path) -> Iterator[list[str]]:
    csv, database = scratch / "loans.csv", scratch / "loans.duckdb"
    with duckdb.connect(database) as connection:
        connection.read_parquet(str(parquet)).create("loans")
        connection.table("loans").write_csv(str(csv))
    script = {job: seconds(*SCRIPT, job, parquet, scratch / "model") for job in ("train", "score")}

    def row(label: str, job: str, *arguments: object) -> list[str]:
        taken = seconds(*PILAH, job, *arguments)
        return [f"{job}, {label}", f"{taken:.2f}", f"{taken / script[job]:.1f}"]

    for job, taken in script.items():
        yield [f"the pandas + scikit-learn script: {job}, Parquet", f"{taken:.2f}", "1.0"]
    bayes = (*_ROLES, "--model", "naive_bayes", "--name", "bayes")
    tables = {"Parquet": parquet, "DuckDB": f"{database}::loans", "CSV": csv}
    outputs = {"Parquet": "{}.parquet", "DuckDB": "scores.duckdb::scores{}", "CSV": "{}.csv"}
    for name, table in tables.items():
        yield row(f"naive_bayes, {name}", "train", table, *bayes)
    for kind in ("cart", "auto"):
        yield row(f"{kind}, Parquet", "train", parquet, *_ROLES, "--model", kind, "--name", kind)
    for name, table in tables.items():
        yield row(f"{name} to {name}", "score", "bayes", table, "--output", scratch / outputs[name])
    with _serving(scratch):
        yield row("naive_bayes, Parquet, tracked", "train", parquet, *bayes)
        yield row(
            "Parquet, tracked", "score", "bayes", parquet, "--output", scratch / "t{}.parquet"
        )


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
            cold, warm = (seconds(*PILAH, *arguments, repeats=1, environment=empty) for _ in "12")
        return [label, f"{cold:.1f}", f"{warm:.1f}"]

    def rows(scratch: str) -> Iterator[list[str]]:
        for kind in ("naive_bayes", "cart", "c45", "auto"):
            yield row(f"train {kind}", "train", table, *_ROLES, "--model", kind, "--name", kind)
        for kind in ("naive_bayes", "cart"):
            yield row(
                f"score {kind}", "score", kind, table, "--output", f"{scratch}/{kind}.parquet"
            )

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        os.environ["PILAH_WORKSPACE"] = f"{scratch}/workspace"
        print_table("Compiling kernels", ["command", "first run, s", "next, s"], rows(scratch))
