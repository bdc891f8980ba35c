"""Parquet files, folders, globs and Hive partitions as one table, read where they lie."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import PurePath
from urllib.parse import unquote

import polars as pl

from pilah.columns.names import loose
from pilah.columns.values import nameless
from pilah.errors import InputError, listing
from pilah.resources import Threads
from pilah.tables.filesystem import expand, reaching
from pilah.tables.frames import from_arrow
from pilah.tables.location import PARQUET_SUFFIXES, Location
from pilah.tables.parquet_file import Groups, ParquetFile, Slice, divide
from pilah.tables.source import Piece, Request, Source
from pilah.tables.text.notations import EXACT, reads_all
from pilah.tables.widening import unify, widen

_NULL_PARTITIONS = ("__HIVE_DEFAULT_PARTITION__", "NULL", "")


@dataclass(frozen=True)
class Member:
    """A file, and how its columns become the table's."""

    file: ParquetFile
    spellings: dict[str, str]
    partition: dict[str, str | None]


@dataclass(frozen=True)
class Conformed:
    """A piece of one file, in the schema of the whole table."""

    member: Member
    stored: Groups | Slice
    types: dict[str, pl.DataType]
    coded: frozenset[str]

    @property
    def height(self) -> int:
        return self.stored.height

    def read(self, names: Sequence[str]) -> pl.DataFrame:
        spellings = self.member.spellings
        present = [spellings[name] for name in names if name in spellings]
        coded = [spellings[name] for name in names if name in self.coded and name in spellings]
        frame = from_arrow(self.stored.read(present, coded)) if present else pl.DataFrame()
        return pl.DataFrame({name: self._column(frame, name) for name in names})

    def _column(self, frame: pl.DataFrame, name: str) -> pl.Series:
        dtype = pl.Categorical() if name in self.coded else self.types[name]
        if name not in self.member.spellings:
            constant = pl.Series([self.member.partition.get(name)])
            return _typed(constant, dtype).new_from_index(0, self.height)
        cells = nameless(frame.get_column(self.member.spellings[name]))
        return widen(name, cells, dtype, self.member.file.path)


class ParquetSource(Source):
    def __init__(
        self, name: str, schema: pl.Schema, members: Sequence[Member], coded: frozenset[str]
    ) -> None:
        self.name, self.schema, self._members, self._coded = name, schema, members, coded
        self.height = sum(member.file.footer.num_rows for member in members)
        self.files = tuple(member.file.path for member in members)

    def pieces(self, rows: int) -> Iterator[Piece]:
        types = dict(self.schema)
        for member in self._members:
            for stored in divide(member.file, rows):
                yield Conformed(member, stored, types, self._coded)

    def fingerprint(self) -> str:
        def describe(member: Member) -> bytes:
            return member.file.digest + repr(member.partition).encode()

        return sha256(b"".join(Threads().map(describe, self._members))).hexdigest()

    def only(self, files: Collection[str]) -> Source:
        chosen = set(files)
        members = [member for member in self._members if member.file.path in chosen]
        source = ParquetSource(self.name, self.schema, members, self._coded)
        source.location, source.unread = self.location, self.unread
        return source


def read_parquet(location: Location, request: Request) -> Source:
    root, paths = _find_files(location)
    files = [ParquetFile(path) for path in paths]
    schemas, partitions = _schemas(files), [_partition(path, root, request) for path in paths]
    stored = dict.fromkeys(name for schema in schemas.values() for name in schema)
    taken = set(map(loose, stored))
    implied = dict.fromkeys(
        name for found in partitions for name in found if loose(name) not in taken
    )
    wanted = set(request.wanted(stored | implied))
    schema, spellings = unify(
        {path: {n: t for n, t in found.items() if n in wanted} for path, found in schemas.items()}
    )
    for name in filter(wanted.__contains__, implied):
        values = pl.Series([partition.get(name) for partition in partitions], dtype=pl.String)
        schema[name] = _partition_type(values, request.expect.get(loose(name)))
    # Dictionaries are much quicker than strings, but one of unique ids would grow with the table.
    coded = frozenset(
        name
        for name in max(files, key=lambda file: file.footer.num_rows).repetitive()
        if schema.get(name) == pl.String and loose(name) not in request.verbatim
    )
    members = [Member(f, spellings[f.path], p) for f, p in zip(files, partitions, strict=True)]
    source = ParquetSource(request.name, schema, members, coded)
    return source.among(name for name in stored | implied if name not in wanted)


def _schemas(files: Sequence[ParquetFile]) -> dict[str, pl.Schema]:
    schemas, previous = {}, None
    for file in files:
        # Most files repeat the one before, and converting a schema costs more than comparing it.
        if previous is None or not file.arrow_schema.equals(previous, check_metadata=True):
            schema, previous = file.schema(), file.arrow_schema
        schemas[file.path] = schema
    return schemas


def _find_files(location: Location) -> tuple[str, list[str]]:
    with reaching(location.path):
        root, found = expand(location.path)
    if not found:
        raise InputError(f"There is no file at {location.path}. Check the path.")
    # Hive and Athena write Parquet files with no suffix.
    paths = [path for path in found if PurePath(path).suffix.lower() in ("", *PARQUET_SUFFIXES)]
    if not paths:
        raise InputError(
            f"There are no Parquet files in {location.path}. Name one file, such as "
            f"{listing(found[:3])}."
        )
    return root, paths


def _partition(path: str, root: str, request: Request) -> dict[str, str | None]:
    """The path's `name=value` folders: those below the root, and any above that are asked for."""
    depth, partition = root.count("/"), {}
    for level, folder in enumerate(path.split("/")[:-1]):
        name, equals, value = map(unquote, folder.partition("="))
        asked = loose(name) in request.expect or loose(name) in request.verbatim
        if name and equals and (level >= depth or asked):
            partition[name] = None if value in _NULL_PARTITIONS else value
    return partition


def _partition_type(values: pl.Series, expected: pl.DataType | None) -> pl.DataType:
    fitting = (notation.dtype for notation in EXACT if reads_all(notation, values))
    return pl.String() if isinstance(expected, pl.String | pl.Enum) else next(fitting, pl.String())


def _typed(constant: pl.Series, dtype: pl.DataType) -> pl.Series:
    parsers = (notation.parse for notation in EXACT if notation.dtype == dtype)
    return (next(parsers, pl.Series)(constant) if constant.count() else constant).cast(dtype)
