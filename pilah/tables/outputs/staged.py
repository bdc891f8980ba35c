"""Writing and reading the Parquet files in which scores travel."""

import json
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from pilah.arrays import Record
from pilah.errors import InputError
from pilah.resources import Resources
from pilah.rows.table import pick
from pilah.tables.filesystem import resolve
from pilah.tables.frames import no_rows
from pilah.tables.outputs.ledger import Entry

_FOOTER_KEY = "pilah"
_VERSION = 1
_CELLS_JUDGED = 4096


class Footer(Record):
    format_version: int = _VERSION
    ledger: tuple[Entry, ...]
    """The batches whose rows the file holds."""
    supersedes: tuple[str, ...] = ()
    """Runs whose own files this one has absorbed or replaced."""


@dataclass(frozen=True)
class StoredFile:
    path: str
    rows: int
    footer: Footer | None
    """None if Pilah did not write it."""


def write_parquet(path: Path, frames: Iterable[pl.DataFrame], footer: Footer | None = None) -> None:
    """Stream at least one frame to a file. Dictionary columns are read back as plain text."""
    rest = iter(frames)
    opening = next(rest)
    first, tables = _as_arrow(opening), map(_as_arrow, rest)
    schema = first.schema
    coded = [field.name for field in schema if pa.types.is_dictionary(field.type)]
    # Dictionaries are written as they come, without hashing their text again.
    with (
        pa.OSFile(str(path), "wb") as file,
        pq.ParquetWriter(
            file,
            schema,
            use_dictionary=[*coded, *(cells.name for cells in opening if _repeats(cells))],
            write_statistics=[f.name for f in schema if f.name not in coded and f.type != "double"],
            store_schema=False,
        ) as writer,
    ):
        for table in chain([first], tables):
            writer.write_table(table if table.schema == schema else table.cast(schema))
        plain = pa.schema(
            (f.name, pa.large_string() if f.name in coded else f.type) for f in schema
        )
        writer.add_key_value_metadata({"ARROW:schema": b64encode(plain.serialize())})
        if footer:
            writer.add_key_value_metadata({_FOOTER_KEY: footer.model_dump_json()})


def describe(path: str) -> StoredFile:
    filesystem, inner = resolve(path)
    try:
        metadata = pq.read_metadata(inner, filesystem=filesystem)
    except pa.ArrowInvalid:
        return StoredFile(path, 0, None)
    stored = (metadata.metadata or {}).get(_FOOTER_KEY.encode())
    if stored and json.loads(stored)["format_version"] > _VERSION:
        raise InputError(f"{path} was written by a newer release. Upgrade Pilah.")
    footer = Footer.model_validate_json(stored) if stored else None
    return StoredFile(path, metadata.num_rows, footer)


def read_frames(
    paths: Iterable[str | Path], resources: Resources, names: Sequence[str] | None = None
) -> Iterator[pl.DataFrame]:
    """The files' rows in order, a little at a time. Each file starts with an empty frame."""
    for path in paths:
        filesystem, inner = resolve(str(path))
        with pq.ParquetFile(inner, filesystem=filesystem, pre_buffer=False) as file:
            empty = pl.DataFrame(no_rows(file.schema_arrow))
            columns = list(names or empty.columns)
            batches = file.iter_batches(resources.rows_per_part(len(columns)), columns=columns)
            yield from (
                pick(frame, columns) for frame in chain([empty], map(pl.DataFrame, batches))
            )


def _repeats(cells: pl.Series) -> bool:
    """Whether floats are few, as a tree's are. A dictionary of them beats compressing them."""
    head = cells.head(_CELLS_JUDGED)
    return head.dtype == pl.Float64 and 2 * head.n_unique() < len(head)


def _as_arrow(frame: pl.DataFrame) -> pa.Table:
    # Parquet has no 128-bit integers that other tools can read.
    portable = pl.DataFrame(
        cells.cast(pl.Decimal(38, 0)) if cells.dtype in (pl.Int128, pl.UInt128) else cells
        for cells in frame
    )
    return portable.to_arrow(compat_level=pl.CompatLevel.oldest())
