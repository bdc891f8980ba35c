"""One Parquet file: its footer, its digest, and its rows in pieces of any size."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from threading import Lock
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from xxhash import xxh3_128

from pilah.errors import InputError
from pilah.resources import Threads
from pilah.tables.filesystem import absolute, reaching, resolve, stamp, unchanged
from pilah.tables.frames import check_names, from_arrow, no_rows

_BLOCK_BYTES = 1 << 20
_STRETCH_BYTES = 1 << 24
"""A file is digested in stretches of this size, side by side. Stored fingerprints depend on it."""
_BYTES_PER_REPEATED_CELL = 4
_BATCHES_KEPT = 16

# Spark's timestamps, as nanoseconds, would wrap around for dates such as 9999-12-31.
_reader = partial(pq.ParquetFile, coerce_int96_timestamp_unit="us")


class ParquetFile:
    """The file as it was when first opened. Reading it after it has changed is an error."""

    def __init__(self, path: str) -> None:
        # Workers have working folders of their own.
        self.path, self._address, self._stamp = path, absolute(path), stamp(path)

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self.path, "_address": self._address, "_stamp": self._stamp}

    @cached_property
    def _description(self) -> tuple[pq.FileMetaData, pa.Schema]:
        with self.guarded(), self._open() as file:
            reader = _reader(file)
            return reader.metadata, reader.schema_arrow

    @property
    def footer(self) -> pq.FileMetaData:
        return self._description[0]

    @property
    def arrow_schema(self) -> pa.Schema:
        return self._description[1]

    @property
    def group_heights(self) -> list[int]:
        return [self.footer.row_group(i).num_rows for i in range(self.footer.num_row_groups)]

    def schema(self) -> pl.Schema:
        arrow = self.arrow_schema
        check_names(arrow.names, self.path)
        found = from_arrow(no_rows(arrow)).schema
        return pl.Schema(
            (name, pl.String() if isinstance(dtype, pl.Categorical) else dtype)
            for name, dtype in found.items()
            # pandas stores the row numbers of a filtered frame under such a name.
            if not name.startswith("__index_level_")
        )

    def repetitive(self) -> set[str]:
        """The columns whose first row group is small for its length, so has few values."""
        if not self.footer.num_row_groups:
            return set()
        group = self.footer.row_group(0)
        most = _BYTES_PER_REPEATED_CELL * group.num_rows
        chunks = map(group.column, range(group.num_columns))
        return {chunk.path_in_schema for chunk in chunks if chunk.total_uncompressed_size < most}

    @cached_property
    def digest(self) -> bytes:
        with self.guarded(), self._open() as file:
            starts = range(0, file.size(), _STRETCH_BYTES)
            return xxh3_128(b"".join(Threads().map(partial(_digest, file), starts))).digest()

    def read(self, groups: Sequence[int], names: Sequence[str], coded: Sequence[str]) -> pa.Table:
        """Whole row groups, with the text columns in `coded` as dictionaries."""
        with self.guarded(), self._open() as file:
            reader = _reader(
                file, metadata=self.footer, read_dictionary=self._codable(groups, coded)
            )
            return reader.read_row_groups(groups, names)

    def stream(
        self, group: int, rows: int, names: Sequence[str], coded: Sequence[str]
    ) -> Iterator[pa.Table]:
        """One row group, `rows` at a time, holding little more than those."""
        with self._open() as file:
            reader = _reader(
                file,
                metadata=self.footer,
                read_dictionary=self._codable([group], coded),
                buffer_size=_BLOCK_BYTES // 8,
                pre_buffer=False,
            )
            left, batches = self.footer.row_group(group).num_rows, []
            # Arrow cuts a batch short where a column's dictionary changes.
            for batch in reader.iter_batches(rows, [group], names):
                batches.append(batch)
                if sum(map(len, batches)) == min(rows, left):
                    yield pa.Table.from_batches(batches)
                    left, batches = left - rows, []

    @cached_property
    def _leaves(self) -> dict[str, int]:
        return {self.footer.schema.column(i).path: i for i in range(self.footer.num_columns)}

    def _codable(self, groups: Sequence[int], names: Sequence[str]) -> list[str]:
        """Arrow cannot read delta-encoded text as a dictionary."""
        for group in map(self.footer.row_group, groups):
            names = [
                n for n in names if "DELTA" not in str(group.column(self._leaves[n]).encodings)
            ]
        return list(names)

    def _open(self) -> pa.NativeFile:
        filesystem, inner = resolve(self._address)
        return filesystem.open_input_file(inner)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Every read happens in this block."""
        with unchanged(self._address, self._stamp), reaching(self.path):
            try:
                yield
            except pa.ArrowException as error:
                raise InputError(
                    f"{self.path} is not a whole Parquet file. Write it again. ({error})"
                ) from error


def _digest(file: pa.NativeFile, start: int) -> bytes:
    digest, end = xxh3_128(), min(start + _STRETCH_BYTES, file.size())
    stretch = file.get_stream(start, end - start)
    while block := stretch.read_buffer(_BLOCK_BYTES):
        digest.update(block)
    return digest.digest()


@dataclass(frozen=True)
class Groups:
    """Whole row groups."""

    file: ParquetFile
    groups: tuple[int, ...]
    height: int

    def read(self, names: Sequence[str], coded: Sequence[str]) -> pa.Table:
        return self.file.read(self.groups, names, coded)


class Cursor:
    """A large row group's place in a pass, shared by its slices so that each is decoded once.

    Parquet cannot seek within a row group. A slice that is asked for out of turn, or in another
    process, is found by reading from the group's start.
    """

    def __init__(self, file: ParquetFile, group: int, rows: int, last: int) -> None:
        self._file, self._group, self._rows, self._last = file, group, rows, last
        self._lock = Lock()
        self._streams: dict[tuple[str, ...], Iterator[tuple[int, pa.Table]]] = {}
        self._reached: dict[tuple[str, ...], int] = {}
        self._passed: dict[tuple[tuple[str, ...], int], pa.Table] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Cursor, (self._file, self._group, self._rows, self._last)

    def read(self, index: int, names: Sequence[str], coded: Sequence[str]) -> pa.Table:
        key = tuple(names)
        with self._lock, self._file.guarded():
            if (key, index) in self._passed:
                return self._passed.pop((key, index))
            stream = self._streams.pop(key, None)
            if stream is None or self._reached[key] >= index:
                stream = zip(count(), self._file.stream(self._group, self._rows, names, coded))
            reached, table = next(stream)
            while reached < index:
                # Threads ask nearly in order, so what is passed over is about to be wanted.
                if index - reached < min(_BATCHES_KEPT, pl.thread_pool_size()):
                    self._passed[key, reached] = table
                reached, table = next(stream)
            if index < self._last:
                self._streams[key], self._reached[key] = stream, index
            return table


@dataclass(frozen=True)
class Slice:
    """Some rows of a row group that is too large to be read whole."""

    cursor: Cursor
    index: int
    height: int

    def read(self, names: Sequence[str], coded: Sequence[str]) -> pa.Table:
        return self.cursor.read(self.index, names, coded)


def divide(file: ParquetFile, rows: int) -> Iterator[Groups | Slice]:
    """The file in pieces of up to `rows` rows, which follow its row groups where they can."""
    run = Groups(file, (), 0)
    for group, height in enumerate(file.group_heights):
        if run.height + height > rows:
            yield run
            run = Groups(file, (), 0)
        if height <= rows:
            run = Groups(file, (*run.groups, group), run.height + height)
            continue
        slices = -(-height // rows)
        even = -(-height // slices)
        starts = range(0, height, even)
        cursor = Cursor(file, group, even, len(starts) - 1)
        yield from (Slice(cursor, i, min(even, height - start)) for i, start in enumerate(starts))
    yield run
