"""Scoring one part of a table: the work that threads and a cluster's workers are handed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from pilah.api.predictions import Extra, prediction_frame
from pilah.arrays import Array
from pilah.columns import Batch
from pilah.errors import InputError, listing
from pilah.evaluation.drift import Tally, sampled_rows
from pilah.models.fitted import Fitted, Scored
from pilah.rows.hashing import GOLDEN, hash_rows
from pilah.rows.table import Part, pick
from pilah.tables.outputs import STAMPS

INPUT_HASH = "input_hash"


@dataclass(frozen=True)
class ScoredPart:
    rows: pl.DataFrame
    """As they go to the output."""
    log: pl.DataFrame | None
    tally: Tally
    span: tuple[Any, Any] | None
    """The least and greatest value of the first key column."""


@dataclass(frozen=True)
class Scorer:
    fitted: Fitted
    watched: tuple[str, ...]
    """The features to encode: those that the model reads, and others to check for drift."""
    reads: tuple[str, ...]
    """The source columns that those are made from."""
    extras: tuple[Extra, ...]
    explain: bool
    stamps: tuple[str | datetime, ...]
    """The values of `STAMPS`."""
    carried: dict[str, str] = field(default_factory=dict)
    """The source columns that are copied, each with its name in the output."""
    key: dict[str, str] = field(default_factory=dict)
    logged: bool = False
    total_rows: int = 0

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.carried, *self.reads]))

    def __call__(self, part: Part, frame: pl.DataFrame) -> ScoredPart:
        batch = self.fitted.spec.encode(frame, self.watched)
        scored = self.fitted.score(batch)
        sample = sampled_rows(part.offset, part.height, self.total_rows)
        tally = Tally.of(self.fitted.spec, batch, scored.decided, sample)
        rows = self._rows(frame, scored)
        keys = pick(rows, list(self.key.values()))
        log = self._log(keys, batch, rows) if self.logged else None
        return ScoredPart(rows, log, tally, _checked_span(keys) if self.key else None)

    def no_rows(self, schema: pl.Schema) -> pl.DataFrame:
        """The output's columns."""
        blank = pl.DataFrame({name: pl.Series([None], dtype=t) for name, t in schema.items()})
        return self._rows(blank, self.fitted.score(self.fitted.encode(blank))).head(0)

    @cached_property
    def _reasons(self) -> Callable[[Scored], pl.Series]:
        from pilah.report.reasons import Reasons

        return Reasons(self.fitted, dictionary=True)

    def _rows(self, frame: pl.DataFrame, scored: Scored) -> pl.DataFrame:
        carried = (frame.get_column(name).alias(alias) for name, alias in self.carried.items())
        # A dictionary of keys would be as long as the column, and would not sort as text.
        plain = [
            cells.cast(pl.String)
            if cells.name in self.key.values() and isinstance(cells.dtype, pl.Categorical | pl.Enum)
            else cells
            for cells in carried
        ]
        reasons = self._reasons if self.explain else None
        answers = prediction_frame(self.fitted, scored, self.extras, reasons, dictionary=True)
        stamps = (
            _constant(*stamp, frame.height) for stamp in zip(STAMPS, self.stamps, strict=True)
        )
        return pl.DataFrame([*plain, *answers, *stamps])

    def _log(self, keys: pl.DataFrame, batch: Batch, rows: pl.DataFrame) -> pl.DataFrame:
        hashes = pl.Series(INPUT_HASH, input_hashes(batch, self.watched))
        answers = rows.get_columns()[len(self.carried) :]
        # The run and its time are in the log's header.
        return pl.DataFrame([*keys, hashes, *(c for c in answers if c.name not in STAMPS[1:])])


def input_hashes(batch: Batch, names: Sequence[str]) -> Array:
    """A hash of each row's features as the model sees them, so 30 and 30.0 are the same."""
    hashes = np.zeros(batch.height, np.uint64)
    for name in names:
        cells = batch.columns[name]
        if cells.dtype == object:
            cells = hash_rows(pl.DataFrame([pl.Series(cells.tolist(), dtype=pl.String)]))
        hashes ^= cells.view(np.uint64) if cells.itemsize == 8 else cells
        hashes *= GOLDEN
        hashes ^= hashes >> np.uint64(32)
    return hashes


def repeated_key(names: Sequence[str], values: Sequence[object]) -> InputError:
    return InputError(
        f"The key {listing(names)} is {', '.join(map(str, values))} on more than one row. "
        "Remove the repeats, or give a --key that is unique."
    )


def _constant(name: str, value: str | datetime, height: int) -> pl.Series:
    dtype = pl.Enum([value]) if isinstance(value, str) else pl.Datetime("us", "UTC")
    return pl.Series(name, [value], dtype).new_from_index(0, height)


def _checked_span(keys: pl.DataFrame) -> tuple[Any, Any]:
    names = keys.columns
    keys = pl.DataFrame(cells.alias(str(place)) for place, cells in enumerate(keys))
    for name, cells in zip(names, keys, strict=True):
        if cells.has_nulls() or (cells.dtype.is_float() and cells.is_nan().any()):
            raise InputError(
                f"The key {name!r} is missing on some rows. Fill it in, or give another --key."
            )
    first = keys.to_series()
    rising = (first[1:] > first[:-1]).all()
    if not rising and keys.n_unique() < keys.height:
        raise repeated_key(names, keys.filter(keys.is_duplicated()).row(0))
    return (first[0], first[-1]) if rising else (first.min(), first.max())
