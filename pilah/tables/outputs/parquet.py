"""Parquet outputs, on disk or on S3. The ledger is in the footers, so it travels with the rows.

Every commit adds or replaces exactly one file. A folder therefore needs no manifest, and is whole
to any reader that lists it.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import polars as pl
from pyarrow import fs

from pilah.errors import InputError
from pilah.tables.filesystem import expand, reaching, resolve
from pilah.tables.location import PARQUET_SUFFIXES
from pilah.tables.outputs.base import Output
from pilah.tables.outputs.files import clear_drafts, install, locked
from pilah.tables.outputs.keys import found_among
from pilah.tables.outputs.ledger import Contents, Entry, Write
from pilah.tables.outputs.staged import Footer, StoredFile, describe, read_frames, write_parquet

_NUMBER = re.compile(r"/part-(\d+)-\w+\.parquet$")


class ParquetFile(Output):
    def contents(self) -> Contents:
        with reaching(self.name):
            return _contents(self._files())

    def keys(self, key: Sequence[str]) -> Iterator[pl.DataFrame]:
        return read_frames([file.path for file in self._files()], self.resources, key)

    def commit(self, write: Write, staged: Sequence[Path]) -> bool:
        with self._writing(), locked(self._lock_path()):
            files = self._files()
            due = write.is_due(_contents(files), self.name)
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
        self._merge(entry, staged, () if entry.mode == "replace" else files, self.name)

    def _merge(
        self,
        entry: Entry,
        staged: Sequence[Path],
        kept: Sequence[StoredFile],
        path: str,
        supersedes: Sequence[str] = (),
    ) -> None:
        """Write one file at the path: the rows of `kept` that still stand, then the staged ones."""
        if len(staged) == 1 and not kept and not supersedes:
            return install(staged[0], path)
        old = [file.path for file in kept]
        schema = self._schema([*old, staged[0]])
        frames = chain(self._standing(entry, staged, old), read_frames(staged, self.resources))
        footer = Footer(ledger=(*_contents(kept).ledger, entry), supersedes=tuple(supersedes))
        with self.resources.scratch.borrowed() as folder:
            write_parquet(folder / "merged", (_conform(f, schema) for f in frames), footer)
            return install(folder / "merged", path)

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


class ParquetFolder(ParquetFile):
    """Appending adds a file. Anything else rewrites the first file and removes the rest."""

    def contents(self) -> Contents:
        with self._writing():
            if not self._listed():
                return Contents()
            with locked(self._lock_path()):
                return _contents(self._files())

    def _lock_path(self) -> str:
        return self._inside("pilah")

    def _future_file(self, path: str) -> str:
        return f"{path}/part-000000.parquet"

    def _inside(self, name: str) -> str:
        return f"{self.name.rstrip('/')}/{name}"

    def _listed(self) -> list[str]:
        return [path for path in expand(self._inside(""))[1] if path.endswith(PARQUET_SUFFIXES)]

    def _files(self) -> list[StoredFile]:
        """The live files, after removing those that a crash kept a merge from removing."""
        files = [describe(path) for path in self._listed()]
        superseded = {run for file in files if file.footer for run in file.footer.supersedes}
        live = []
        for file in files:
            if file.footer is None:
                raise InputError(
                    f"{file.path} was not written by Pilah, which never clears a folder of other "
                    "people's files. Choose a new or empty folder."
                )
            if file.footer.ledger[-1].run_id in superseded:
                _remove(file)
            else:
                live.append(file)
        return live

    def _put(self, entry: Entry, staged: Sequence[Path], files: Sequence[StoredFile]) -> None:
        clear_drafts(self.name)
        if not files or (entry.mode == "append" and self._same_columns(files[-1], staged[0])):
            taken = [int(found[1]) for file in files if (found := _NUMBER.search(file.path))]
            name = f"part-{max(taken, default=-1) + 1:06}-{entry.batch[:12]}.parquet"
            return self._merge(entry, staged, (), self._inside(name))
        first, *rest = files
        runs = [file.footer.ledger[-1].run_id for file in rest if file.footer]
        self._merge(entry, staged, () if entry.mode == "replace" else files, first.path, runs)
        for file in rest:
            _remove(file)
        return None

    def _same_columns(self, file: StoredFile, staged: Path) -> bool:
        return self._schema([file.path]) == self._schema([staged])


def _contents(files: Sequence[StoredFile]) -> Contents:
    ledger = tuple(entry for file in files if file.footer for entry in file.footer.ledger)
    foreign = any(file.footer is None for file in files)
    return Contents(sum(file.rows for file in files), ledger, foreign)


def _conform(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    nothing = pl.Series([None]).new_from_index(0, frame.height)
    return pl.DataFrame(
        frame.get_column(name, default=nothing).cast(dtype).alias(name)
        for name, dtype in schema.items()
    )


def _remove(file: StoredFile) -> None:
    filesystem, inner = resolve(file.path)
    filesystem.delete_file(inner)
