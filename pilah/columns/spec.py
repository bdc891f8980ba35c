"""The spec of a whole table, and rows encoded by it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from pilah import limits
from pilah.arrays import Array, Floats, Record
from pilah.columns import derived
from pilah.columns.column import Column
from pilah.columns.names import find_column


@dataclass(frozen=True)
class Batch:
    """Encoded rows. Their arrays may be shared, so they are never written to."""

    height: int
    columns: dict[str, Array]
    labels: Array = field(default_factory=lambda: np.empty(0, np.uint8))
    """Class codes. Empty for unlabelled rows."""
    weights: Floats | None = None
    """Multiples of one power of two, so that they sum exactly in any order. None means ones."""
    draw: Callable[[], Floats] = partial(np.empty, 0)  # noqa: RUF009

    @cached_property
    def draws(self) -> Floats:
        """Each labelled row's place in [0, 1), which decides its splits and folds."""
        return self.draw()

    def row_weights(self) -> Floats:
        """Each row's weight, in an array of the caller's own."""
        return np.ones(self.height) if self.weights is None else self.weights.copy()

    def take(self, rows: Array | slice) -> "Batch":
        """The rows at these positions."""
        return Batch(
            len(range(self.height)[rows] if isinstance(rows, slice) else rows),
            {name: cells[rows] for name, cells in self.columns.items()},
            self.labels[rows] if len(self.labels) else self.labels,
            None if self.weights is None else self.weights[rows],
            lambda: self.draws[rows],
        )

    def select(self, names: Iterable[str]) -> "Batch":
        columns = {name: self.columns[name] for name in names}
        return Batch(self.height, columns, self.labels, self.weights, lambda: self.draws)

    @staticmethod
    def concat(batches: Sequence["Batch"]) -> "Batch":
        if len(batches) == 1:
            return batches[0]
        weights = [batch.weights for batch in batches if batch.weights is not None]
        drawers = [batch.draw for batch in batches]
        return Batch(
            sum(batch.height for batch in batches),
            {
                name: np.concatenate([batch.columns[name] for batch in batches])
                for name in batches[0].columns
            },
            np.concatenate([batch.labels for batch in batches]),
            np.concatenate(weights) if weights else None,
            lambda: np.concatenate([draw() for draw in drawers]),
        )


class Spec(Record):
    """The target, whose values are the classes in sorted order, and the features."""

    target: Column
    columns: tuple[Column, ...] = Field(max_length=limits.COLUMNS)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 1 <= len(self.target.values) <= limits.CLASSES:
            raise ValueError(f"the target needs between 1 and {limits.CLASSES} classes")
        if len(self._by_name) != len(self.columns):
            raise ValueError("two columns have the same name")
        return self

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._by_name)

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes as they are shown."""
        return self.target.texts

    def __getitem__(self, name: str) -> Column:
        return self._by_name[find_column(name, self._by_name, "the model")]

    def select(self, names: Iterable[str]) -> "Spec":
        return Spec(target=self.target, columns=tuple(self[name] for name in names))

    def inputs(self, names: Iterable[str] | None = None) -> list[str]:
        """The source columns that encoding these features reads."""
        columns = self.columns if names is None else [self[name] for name in names]
        sources = (derived.inputs(c.expression) if c.expression else [c.name] for c in columns)
        return list(dict.fromkeys(name for source in sources for name in source))

    def encode(self, frame: pl.DataFrame, names: Iterable[str] | None = None) -> Batch:
        """Encode these features, or all of them, binding the frame's columns by name."""
        present = dict.fromkeys(frame.columns)
        encoded = {}
        for column in self.columns if names is None else [self[name] for name in names]:
            if column.expression:
                cells = derived.derive(frame, column.name, column.expression)
            else:
                cells = frame.get_column(find_column(column.name, present))
            encoded[column.name] = column.encode(cells)
        return Batch(frame.height, encoded)
