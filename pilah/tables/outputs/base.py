"""What every kind of output does."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

import polars as pl

from pilah.errors import PilahError, TransientError
from pilah.resources import Resources
from pilah.tables.location import Location
from pilah.tables.outputs.ledger import Contents, Mode, Write
from pilah.tables.source import Source


class Output(ABC):
    def __init__(self, location: Location, resources: Resources) -> None:
        self.location, self.resources, self.name = location, resources, str(location)

    @abstractmethod
    def contents(self) -> Contents: ...

    @abstractmethod
    def commit(self, write: Write, staged: Sequence[Path]) -> bool:
        """Put the staged files in together with their ledger entry. False if they were not due.

        The files may be moved away.
        """

    def keys(self, key: Sequence[str]) -> Iterator[pl.DataFrame]:
        """The key of every row. Only outputs that can be added to are asked."""
        raise NotImplementedError

    def check(self, mode: Mode, carried: pl.Schema) -> None:  # noqa: B027
        """Refuse a mode, or a column from the source, that this kind of output cannot take."""

    def is_part_of(self, source: Source) -> bool:
        """Whether the source reads this output now, or would once it was written."""
        if source.location is None or source.location.format != self.location.format:
            return False
        own, other = absolute(self.location.path), absolute(source.location.path)
        files = [absolute(file) for file in source.files]
        if any(f"{file}/".startswith(f"{own}/") for file in files):
            return True
        return _covers(other.split("/"), self._future_file(own).split("/"))

    def feeds(self, source: Source, query: str | None) -> bool:
        """Whether the source is a query or view over this output, among other tables perhaps."""
        return False

    def _future_file(self, path: str) -> str:
        return path

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            kind = TransientError if "NETWORK_CONNECTION" in str(error) else PilahError
            raise kind(
                f"Cannot write {self.name}: {error.strerror or error}. It is as it was."
            ) from error


def absolute(path: str) -> str:
    """One spelling for each place."""
    return path.rstrip("/") if "://" in path else Path(path).resolve().as_posix()


def _covers(pattern: Sequence[str], path: Sequence[str]) -> bool:
    """Whether a file, folder or glob takes in the path. Both come split at their slashes."""
    if not pattern or not path:
        return not pattern
    if pattern[0] == "**":
        return _covers(pattern[1:], path) or _covers(pattern, path[1:])
    same = pattern[0] == path[0] or fnmatchcase(path[0], pattern[0])
    return same and _covers(pattern[1:], path[1:])
