"""A folder of Parquet files. Each footer has its own batches, so the folder needs no manifest."""

import re
from collections.abc import Sequence
from pathlib import Path

from pilah.errors import InputError
from pilah.notices import warn
from pilah.tables.filesystem import expand, resolve
from pilah.tables.location import PARQUET_SUFFIXES
from pilah.tables.outputs.exchange import exchange_files
from pilah.tables.outputs.files import clear_drafts, drafted, install, locked
from pilah.tables.outputs.ledger import Contents, Entry
from pilah.tables.outputs.parquet import ParquetFile, contents_of
from pilah.tables.outputs.staged import StoredFile, describe

_PART = re.compile(r"part-(\d+)-\w+\.parquet")


class ParquetFolder(ParquetFile):
    """Appending adds a file. Anything else leaves one file in place of all."""

    def contents(self) -> Contents:
        with self._writing():
            if not self._names():
                return Contents()
            with locked(self._lock_path()):
                return contents_of(self._files())

    def _lock_path(self) -> str:
        return self._inside("pilah")

    def _future_file(self, path: str) -> str:
        return f"{path}/part-000000.parquet"

    def _inside(self, name: str) -> str:
        return f"{self.name.rstrip('/')}/{name}"

    def _names(self) -> list[str]:
        root, paths = expand(self._inside(""))
        return [path.removeprefix(root) for path in paths if path.endswith(PARQUET_SUFFIXES)]

    def _files(self) -> list[StoredFile]:
        """The live files, after removing what a crash left behind."""
        names = self._names()
        files = [describe(self._inside(name)) for name in names]
        for name, file in zip(names, files, strict=True):
            if file.footer is None or not _PART.fullmatch(name):
                whose = "belongs to another output" if file.footer else "was not written by Pilah"
                raise InputError(
                    f"{file.path} {whose}, and a folder is never cleared of such files. "
                    "Choose a new or empty folder."
                )
        clear_drafts(self.name)
        superseded = {run for file in files if file.footer for run in file.footer.supersedes}
        _remove([file for file in files if _last_run(file) in superseded])
        return [file for file in files if _last_run(file) not in superseded]

    def _put(self, entry: Entry, staged: Sequence[Path], files: Sequence[StoredFile]) -> None:
        taken = [int(found[1]) for file in files if (found := _PART.match(Path(file.path).name))]
        name = f"part-{max(taken, default=-1) + 1:06}-{entry.batch[:12]}.parquet"
        if not files or (entry.mode == "append" and self._same_columns(files[-1], staged[0])):
            with self._merged(entry, staged, ()) as merged:
                return install(merged, self._inside(name))
        first, *rest = files
        with self._merged(entry, staged, files, [_last_run(file) for file in rest]) as merged:
            if rest and not self.location.remote:
                return self._exchange(merged, name, files)
            install(merged, first.path)
        return _remove(rest)

    def _exchange(self, merged: Path, name: str, files: Sequence[StoredFile]) -> None:
        first, *rest = files
        with drafted(merged, Path(first.path)) as draft:
            if exchange_files(self.name, [Path(file.path).name for file in files], draft, name):
                return
            warn(
                f"The folder {self.name} cannot be exchanged in one step where it is, so for a "
                "moment readers saw old rows beside the new. A folder inside it may not have "
                "this limit; a single file or DuckDB never has."
            )
            draft.replace(first.path)
        _remove(rest)

    def _same_columns(self, file: StoredFile, staged: Path) -> bool:
        return self._schema([file.path]) == self._schema([staged])


def _last_run(file: StoredFile) -> str:
    return contents_of([file]).ledger[-1].run_id


def _remove(files: Sequence[StoredFile]) -> None:
    for file in files:
        filesystem, inner = resolve(file.path)
        filesystem.delete_file(inner)
