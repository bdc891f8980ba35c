"""A snapshot of a stream of rows: in memory while it is small, and in spill files beyond that."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path

import polars as pl

from pilah.notices import progress
from pilah.resources import Resources
from pilah.resources.scratch import Folder
from pilah.rows.table import pick
from pilah.tables.fingerprint import digest_rows
from pilah.tables.source import Request, Source

_SHARE_OF_MEMORY = 16
_BYTES_PER_CELL_UNCOUNTED = 8  # polars leaves the views of strings out of its estimate


@dataclass(frozen=True)
class Held:
    frame: pl.DataFrame

    @property
    def height(self) -> int:
        return self.frame.height

    def read(self, names: Sequence[str]) -> pl.DataFrame:
        return pick(self.frame, names)

    def slice(self, start: int, height: int) -> "Held":
        return Held(self.frame.slice(start, height))


@dataclass(frozen=True)
class Spilled:
    folder: Folder
    """Held so that the file lasts as long as any part that reads it."""
    path: Path
    places: dict[str, str]
    """Columns are stored under their numbers, since polars takes some names for patterns."""
    start: int
    height: int

    def read(self, names: Sequence[str]) -> pl.DataFrame:
        columns = [pl.col(self.places[name]) for name in names]
        rows = pl.scan_parquet(self.path, glob=False).slice(self.start, self.height)
        frame = rows.select(columns).collect()
        frame.columns = list(names)
        return frame

    def slice(self, start: int, height: int) -> "Spilled":
        return Spilled(self.folder, self.path, self.places, start, min(height, self.height - start))


class Snapshot(Source):
    """Rows that no later change to their origin can touch."""

    def __init__(
        self, request: Request, schema: pl.Schema, stored: Sequence[Held | Spilled]
    ) -> None:
        self.name, self.schema, self.height = request.name, schema, sum(p.height for p in stored)
        self._stored, self._resources = stored, request.resources

    def pieces(self, rows: int) -> Iterator[Held | Spilled]:
        for piece in self._stored:
            yield from (piece.slice(start, rows) for start in range(0, piece.height, rows))

    def frames(self, names: Sequence[str]) -> Iterator[pl.DataFrame]:
        rows = self._resources.rows_per_part(len(self.schema))
        return (part.read(names) for part in self.parts(rows))

    def fingerprint(self) -> str:
        return digest_rows(self.schema, self.frames(self.schema.names()))

    def only(self, files: Collection[str]) -> Source:
        if any(file in files for file in self.files):
            return self
        nothing = copy(self)
        nothing.files, nothing.height, nothing._stored = (), 0, ()
        return nothing


def stage(frames: Iterable[pl.DataFrame], request: Request) -> Snapshot:
    """Store at least one frame, all with the same schema. A cluster's workers need files."""
    resources = request.resources
    room = 0 if resources.workers.remote else resources.memory_limit // _SHARE_OF_MEMORY
    stored: list[Held | Spilled] = []
    schema, spill, height = pl.Schema(), None, 0
    for frame in frames:
        schema, height = frame.schema, height + frame.height
        room -= int(frame.estimated_size()) + _BYTES_PER_CELL_UNCOUNTED * frame.height * frame.width
        if room >= 0 or frame.is_empty():
            stored.append(Held(frame))
            continue
        places = {name: str(place) for place, name in enumerate(schema)}
        spill = spill or partial(_spill, resources, resources.scratch.folder(), places)
        stored.append(spill(frame, len(stored)))
        progress(f"Read {height:,} rows of {request.name}")
    return Snapshot(request, schema, stored)


def _spill(
    resources: Resources, folder: Folder, places: dict[str, str], frame: pl.DataFrame, index: int
) -> Spilled:
    path = folder.path / f"{index}.parquet"
    numbered = pl.DataFrame([cells.alias(places[cells.name]) for cells in frame])
    content = BytesIO()
    numbered.write_parquet(content, compression="lz4", statistics=False)
    with resources.scratch.writing():
        path.write_bytes(content.getbuffer())
    return Spilled(folder, path, places, 0, frame.height)
