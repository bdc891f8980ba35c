"""Choosing the rows that an output has not had yet: by key, by file or by watermark."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath

import numpy as np
import polars as pl

from pilah.arrays import Mask
from pilah.errors import InputError
from pilah.jobs.score import ScoreSettings
from pilah.resources import Resources
from pilah.rows.table import Part, Table
from pilah.tables import Source
from pilah.tables.filesystem import expand
from pilah.tables.outputs import Contents, Output, Watermark
from pilah.tables.outputs.keys import found_among


@dataclass(frozen=True)
class Selection:
    """The rows to score, and what the ledger must remember of them."""

    rows: Table
    files: dict[str, str] | None = None
    watermark: Watermark | None = None


@dataclass(frozen=True)
class Increment:
    source: Source
    output: Output
    contents: Contents
    settings: ScoreSettings
    key: Mapping[str, str]
    """Each key column's name in the source, and in the output."""
    resources: Resources

    def select(self) -> Selection:
        if self.settings.watermark:
            return self._past_watermark(self.source.find(self.settings.watermark))
        if self.settings.incremental == "files":
            return self._new_files()
        if self.settings.incremental == "keys" and self.contents.ledger:
            return Selection(Chosen(self.source, ~self._scored_before()))
        return Selection(self.source)

    def _scored_before(self) -> Mask:
        if not self.source.height:
            return np.zeros(0, bool)
        known = self.output.keys(list(self.key.values()))
        return found_among(self._read(list(self.key)), known, self.resources)

    def _new_files(self) -> Selection:
        source = self.source
        if not source.files or source.location is None:
            raise InputError(
                f"{source.name} is not made of files. Use --incremental keys or --watermark."
            )
        tracked = [entry.files for entry in self.contents.ledger if entry.files is not None]
        self._require(bool(tracked), "which files its rows came from")
        seen = {name: digest for files in tracked for name, digest in files.items()}
        # Named from the source's own folder, so that moving that folder makes nothing new.
        root = expand(source.location.path)[0]
        names = {file: file.removeprefix(root) or PurePath(file).name for file in source.files}
        digests = {file: source.only([file]).fingerprint() for file in source.files}
        new = [file for file in source.files if seen.get(names[file]) != digests[file]]
        return Selection(source.only(new), files={names[file]: digests[file] for file in new})

    def _past_watermark(self, column: str) -> Selection:
        marks = [entry.watermark for entry in self.contents.ledger if entry.watermark]
        last = next((mark.value for mark in reversed(marks) if mark.column == column), None)
        self._require(last is not None, f"how far along {column!r} it has got")
        later, level, tops = [np.zeros(0, bool)], [np.zeros(0, bool)], []
        for frame in self._read([column]):
            cells = _comparable(frame.to_series(), last)
            tops.append(cells.max())
            later.append(np.ones(len(cells), bool) if last is None else (cells > last).to_numpy())
            level.append(np.zeros(len(cells), bool) if last is None else (cells == last).to_numpy())
        chosen, tied = np.concatenate(later), np.concatenate(level)
        if self.key and tied.any():
            # A row may arrive later on the same day, or in the same second, as the last batch.
            chosen |= tied & ~self._scored_before()
        mark = Watermark(column=column, value=max(tops)) if tops else None  # type: ignore[type-var]
        return Selection(Chosen(self.source, chosen), watermark=mark)

    def _require(self, known: bool, what: str) -> None:
        if self.contents.rows and not known and self.settings.mode == "append":
            raise InputError(
                f"{self.output.name} does not record {what}, so appending could repeat rows. "
                "Run once with --mode upsert, or choose a new output."
            )

    def _read(self, names: Sequence[str]) -> Iterator[pl.DataFrame]:
        parts = self.source.parts(self.resources.rows_per_part(len(names)))
        return (part.read(names) for part in parts)


class Chosen(Table):
    """Some of a table's rows."""

    def __init__(self, table: Table, chosen: Mask) -> None:
        self.name, self.schema, self.height = table.name, table.schema, int(chosen.sum())
        self._table, self._chosen = table, chosen

    def parts(self, rows: int) -> list[Part]:
        parts, offset = [], 0
        for part in self._table.parts(rows):
            chosen = self._chosen[part.offset : part.offset + part.height]
            if height := int(chosen.sum()):
                parts.append(Part(offset, height, partial(_filtered, part.read, chosen)))
                offset += height
        return parts


def _filtered(
    read: Callable[[Sequence[str]], pl.DataFrame], chosen: Mask, names: Sequence[str]
) -> pl.DataFrame:
    return read(names).filter(chosen)


def _comparable(cells: pl.Series, last: float | str | None) -> pl.Series:
    """A watermark column in the terms that the ledger stores."""
    name, dtype, cells = cells.name, cells.dtype, cells.alias("mark")
    if dtype in (pl.Date, pl.Datetime):
        cells = cells.dt.epoch("us")
    elif isinstance(dtype, pl.String | pl.Categorical | pl.Enum) and _is_iso(cells):
        cells = cells.cast(pl.String)
    elif isinstance(dtype, pl.Decimal):
        cells = cells.cast(pl.Float64 if dtype.scale else pl.Int128)
    elif not dtype.is_numeric():
        raise InputError(f"The watermark {name!r} is {dtype}. Choose a date, a time or a number.")
    if cells.has_nulls() or (cells.dtype.is_float() and not cells.is_finite().all()):
        raise InputError(
            f"The watermark {name!r} is missing on some rows, which would never be scored. "
            "Fill it in, or use --incremental keys."
        )
    if last is not None and isinstance(last, str) != (cells.dtype == pl.String):
        raise InputError(f"The watermark {name!r} is {dtype} now, but stood at {last!r} before.")
    return cells


def _is_iso(texts: pl.Series) -> bool:
    """Whether they are dates with the year first, the only text that sorts as time does."""
    return texts.cast(pl.String).str.contains(r"^\d{4}-\d\d").all()
