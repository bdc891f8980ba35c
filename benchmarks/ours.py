"""Pilah as a contestant. It is given the file's path, so its times include reading the file."""

import subprocess
import tempfile
from pathlib import Path

import polars as pl

import pilah
from benchmarks.databases import SCORES, filled_databases
from benchmarks.names import KEY, PILAH, ROLES, ROWS_TO_FIT_A_SCORER, TARGET


def train(path: Path, **options):
    def work():
        model = pilah.fit(str(path), TARGET, ignore=KEY, **options)
        return lambda test: model.predict(str(test))["prediction"]

    return work


def _model(path: Path, **options) -> pilah.Model:
    sample = pl.read_parquet(path, n_rows=ROWS_TO_FIT_A_SCORER)
    return pilah.fit(sample, TARGET, key=KEY, **options)


def score(path: Path, explain: bool = False, memory_limit: str | None = None, **options):
    """Parquet to Parquet: each row's `id`, prediction and probabilities."""
    model, output = _model(path, **options), path.with_name("scores.parquet")

    def work():
        output.unlink(missing_ok=True)  # Or the batch would be recognised as done.
        settings = {"explain": explain, "memory_limit": memory_limit}
        pilah.score(model, str(path), output=str(output), **settings)

    return work


def evaluate(path: Path, memory_limit: str | None = None, **options):
    model = _model(path, **options)

    def work():
        pilah.evaluate(model, str(path), memory_limit=memory_limit)

    return work


def predict(path: Path, **options):
    model, frame = _model(path, **options), pl.read_parquet(path)

    def work():
        model.predict(frame)

    return work


def inspect(path: Path):
    def work():
        pilah.inspect(str(path), TARGET, key=KEY)

    return work


def report(path: Path):
    """The page of a run that trained `cart`. The run has its own process, and its own memory."""
    from pilah.api.reporting import write_report

    workspace = tempfile.mkdtemp(dir=path.parent)
    options = ("--model", "cart", "--workspace", workspace, "--no-prefect")
    subprocess.run([*PILAH, "train", path, *ROLES, *options], check=True, capture_output=True)

    def work():
        write_report(workspace=workspace)

    return work


def add_scores(path: Path, mode: str, **options):
    model = _model(path, **options)

    def add(table: Path, database: Path) -> None:
        pilah.score(model, str(table), output=f"{database}::{SCORES}", mode=mode)

    databases = filled_databases(path, mode, add)
    return lambda: add(path, next(databases))
