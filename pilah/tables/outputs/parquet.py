"""A Parquet file, on disk or on S3. The ledger is in its footer, so it travels with the rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import polars as pl
from pyarrow import fs

from pilah.errors import InputError
from pilah.tables.filesystem import reaching, resolve
from pilah.tables.outputs.base import Output
from pilah.tables.outputs.files import install, locked
from pilah.tables.outputs.keys import found_among
from pilah.tables.outputs.ledger import Contents, Entry, Write
from pilah.tables.outputs.staged import Footer, StoredFile, describe, read_frames, write_parquet


class ParquetFile(Output):
    def contents(self) -> Contents:
        with reaching(self.name):
            return contents_of(self._files())

    def keys(self, key: Sequence[str]) -> Iterator[pl.DataFrame]:
        return read_frames([file.path for file in self._files()], self.resources, key)

    def commit(self, write: Write, staged: Sequence[Path]) -> bool:
        with self._writing(), locked(self._lock_path()):
            files = self._files()
            due = write.is_due(contents_of(files), self.name)
            if due:
                self._put(write.entry, staged, files)
            return due

    def _lock_path(self) -> str:
        return self.name

    def _files(self) -> list[StoredFile]:
        filesystem, inner = resolve(self.name)
        exists = filesystem.get_file_info(inner).type == fs.FileType.File
        return [describe(self.name)] if exists else []

    def _put(self, entry: Entry, staged: Sequence[Path], files: Sequence[StoredFile]) -> None:
        with self._merged(entry, staged, files) as merged:
            install(merged, self.name)

    @contextmanager
    def _merged(
        self,
        entry: Entry,
        staged: Sequence[Path],
        files: Sequence[StoredFile],
        supersedes: Sequence[str] = (),
    ) -> Iterator[Path]:
        """One scratch file: the rows of `files` that still stand, then the staged ones."""
        kept = () if entry.mode == "replace" else files
        if len(staged) == 1 and not kept and not supersedes:
            yield staged[0]
            return
        old = [file.path for file in kept]
        schema = self._schema([*old, staged[0]])
        frames = chain(self._standing(entry, staged, old), read_frames(staged, self.resources))
        footer = Footer(ledger=(*contents_of(kept).ledger, entry), supersedes=tuple(supersedes))
        with self.resources.scratch.borrowed() as folder:
            write_parquet(folder / "merged", (_conform(f, schema) for f in frames), footer)
            yield folder / "merged"

    def _standing(
        self, entry: Entry, staged: Sequence[Path], old: Sequence[str]
    ) -> Iterator[pl.DataFrame]:
        frames = read_frames(old, self.resources)
        if entry.mode != "upsert" or not old:
            yield from frames
            return
        old_keys, new_keys = (read_frames(f, self.resources, entry.key) for f in (old, staged))
        replaced, start = found_among(old_keys, new_keys, self.resources), 0
        for frame in frames:
            yield frame.filter(~replaced[start : start + frame.height])
            start += frame.height

    def _schema(self, paths: Sequence[str | Path]) -> pl.Schema:
        """Every column of the files, in a type that holds them all."""
        empties = [next(read_frames([path], self.resources)) for path in paths]
        types: dict[str, list[pl.DataFrame]] = {}
        for cells in chain.from_iterable(empties):
            types.setdefault(cells.name, []).append(cells.alias("cells").to_frame())
        return pl.Schema({name: self._widest(name, found) for name, found in types.items()})

    def _widest(self, name: str, columns: list[pl.DataFrame]) -> pl.DataType:
        try:
            return pl.concat(columns, how="vertical_relaxed").dtypes[0]
        except pl.exceptions.PolarsError as error:
            raise InputError(
                f"Column {name!r} is {columns[0].dtypes[0]} in {self.name} but "
                f"{columns[-1].dtypes[0]} in this batch. Use --mode replace, or another output."
            ) from error


def contents_of(files: Sequence[StoredFile]) -> Contents:
    ledger = tuple(entry for file in files if file.footer for entry in file.footer.ledger)
    foreign = any(file.footer is None for file in files)
    return Contents(sum(file.rows for file in files), ledger, foreign)


def _conform(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    nothing = pl.Series([None]).new_from_index(0, frame.height)
    return pl.DataFrame(
        frame.get_column(name, default=nothing).cast(dtype).alias(name)
        for name, dtype in schema.items()
    )
