"""A table that has been opened: typed rows in a fixed order, read piece by piece."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol, Self, TypeVar

import polars as pl

from pilah import limits
from pilah.columns.names import find_column, loose
from pilah.errors import InputError
from pilah.resources import Resources
from pilah.rows.table import Part, Table
from pilah.tables.location import Location
from pilah.tables.reading import Reading


@dataclass(frozen=True)
class Request:
    """What is asked of a reader. Names are held as `loose` spells them."""

    name: str
    reading: Reading
    resources: Resources
    expect: dict[str, pl.DataType] = field(default_factory=dict)
    verbatim: frozenset[str] = frozenset()
    needed: frozenset[str] | None = None
    nominal: frozenset[str] = frozenset()
    unneeded: frozenset[str] = frozenset()
    """As the user spelled them, so that leaving out `Age` keeps `age`."""

    def wanted(self, names: Collection[str]) -> list[str]:
        """The columns to read: at least one, so that the rows can be counted."""
        if not names:
            raise InputError(f"There are no columns in {self.name}.")
        wanted = [name for name in names if self.needed is None or loose(name) in self.needed]
        inexact = {loose(name) for name in self.unneeded if name not in names}
        wanted = [n for n in wanted if n not in self.unneeded and loose(n) not in inexact]
        if len(wanted) > limits.COLUMNS:
            raise InputError(
                f"There are {len(wanted):,} columns in {self.name}; the limit is "
                f"{limits.COLUMNS:,}. Select the ones that matter with a query."
            )
        return wanted or [next(iter(names))]


class Piece(Protocol):
    """Consecutive rows, stored together. Pieces can be pickled."""

    @property
    def height(self) -> int: ...

    def read(self, names: Sequence[str]) -> pl.DataFrame: ...


class Source(Table):
    location: Location | None = None
    files: tuple[str, ...] = ()
    """The files that hold the rows, unless they come from a database or from memory."""
    unread: tuple[str, ...] = ()
    """Columns that exist but were not needed."""

    @abstractmethod
    def pieces(self, rows: int) -> Iterable[Piece]:
        """The whole table in order, with no piece longer than `rows`."""

    @abstractmethod
    def fingerprint(self) -> str:
        """A digest of the content, which does not depend on paths, times or resources."""

    @abstractmethod
    def only(self, files: Collection[str]) -> "Source":
        """The rows of some of `files`, with the schema of the whole."""

    def parts(self, rows: int) -> list[Part]:
        parts, offset = [], 0
        for run in runs(self.pieces(rows), rows):
            height = sum(piece.height for piece in run)
            parts.append(Part(offset, height, partial(_read, run)))
            offset += height
        return parts

    def among(self, names: Iterable[str]) -> Self:
        """Note the columns that the origin has, for the hint when a name is not found."""
        self.unread = tuple(name for name in names if name not in self.schema)
        return self

    def find(self, column: str) -> str:
        names = self.schema if column in self.schema else [*self.schema, *self.unread]
        return find_column(column, names, self.name)


Stored = TypeVar("Stored", bound=Piece)


def runs(pieces: Iterable[Stored], rows: int) -> Iterator[list[Stored]]:
    """Neighbours gathered into runs of up to `rows` rows. Empty pieces are dropped."""
    run: list[Stored] = []
    height = 0
    for piece in pieces:
        if run and height + piece.height > rows:
            yield run
            run, height = [], 0
        if piece.height:
            run.append(piece)
            height += piece.height
    if run:
        yield run


def _read(pieces: Sequence[Piece], names: Sequence[str]) -> pl.DataFrame:
    return pl.concat([piece.read(names) for piece in pieces])
