"""Pilah as a contestant. It is given the file's path, so its times include reading the file."""

from pathlib import Path

import polars as pl

import pilah
from benchmarks.names import KEY, TARGET

_ROWS_TO_FIT_A_SCORER = 200_000


def train(path: Path, **options):
    def work():
        model = pilah.fit(str(path), TARGET, ignore=KEY, **options)
        return lambda test: model.predict(str(test))["prediction"]

    return work


def _model(path: Path, **options) -> pilah.Model:
    sample = pl.read_parquet(path, n_rows=_ROWS_TO_FIT_A_SCORER)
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
