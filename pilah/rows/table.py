"""What the rest of Pilah needs from a table, wherever it is stored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from pilah.columns import find_column


@dataclass(frozen=True)
class Part:
    """Consecutive rows that any worker can read, as often as it likes."""

    offset: int
    height: int
    read: Callable[[Sequence[str]], pl.DataFrame]
    """Reads these columns, at least one. String columns may arrive as Categorical."""


class Table(ABC):
    """Typed rows in a fixed order."""

    name: str
    """How messages refer to it."""
    schema: pl.Schema
    height: int

    @abstractmethod
    def parts(self, rows: int) -> list[Part]:
        """The whole table in order, about `rows` at a time. An empty table has no parts."""

    def find(self, column: str) -> str:
        return find_column(column, self.schema, self.name)


class FrameTable(Table):
    """A table that is already in memory."""

    def __init__(self, frame: pl.DataFrame, name: str = "the data") -> None:
        self.name, self.schema, self.height, self.frame = name, frame.schema, frame.height, frame

    def parts(self, rows: int) -> list[Part]:
        slices = ((start, self.frame.slice(start, rows)) for start in range(0, self.height, rows))
        return [Part(start, frame.height, partial(pick, frame)) for start, frame in slices]


def pick(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """These columns. Unlike `select`, it never takes a name such as `*` for a pattern."""
    return frame[list(names)] if names else pl.DataFrame()
