"""What the kinds that scikit-learn trains have in common."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from types import ModuleType
from typing import ClassVar, Self

import numpy as np
from pydantic import model_validator

from pilah.arrays import Array, Floats
from pilah.columns import Batch
from pilah.errors import InputError
from pilah.models.base import Classifier, Learner
from pilah.models.borrowed.design import Design
from pilah.rows import Rows
from pilah.rows.hashing import mix

_BYTES_PER_CELL = 32
"""A double in the matrix, and in the copies that ordering and scikit-learn make."""
_CELLS_PER_BLOCK = 1 << 21


def scikit_learn(module: str, kind: str) -> ModuleType:
    try:
        return import_module(f"sklearn.{module}")
    except ModuleNotFoundError as error:
        raise InputError(
            f"{kind} needs scikit-learn. Install it with: pip install 'pilah[sklearn]'"
        ) from error


@dataclass(frozen=True)
class Examples:
    """Training rows as numbers, shuffled by their content so that the table's order is no input."""

    matrix: Floats
    labels: Array
    weights: Floats

    @classmethod
    def of(cls, rows: Rows, design: Design) -> "Examples":
        parts = zip(*rows.map(partial(_encode, design)), strict=True)
        matrix, labels, weights, hashes = map(np.concatenate, parts)
        order = np.lexsort((weights, labels, hashes))
        return cls(matrix[order], labels[order].astype(np.int64), weights[order])


class Borrowed(Learner):
    """Checks that the job can be done, then hands a numeric matrix to scikit-learn."""

    kind: ClassVar[str]
    module: ClassVar[str]
    """The part of scikit-learn that it needs."""

    @abstractmethod
    def most_rows(self, width: int, classes: int) -> int:
        """The most rows that it can take in a reasonable time, given this many inputs."""

    @abstractmethod
    def train(self, library: ModuleType, rows: Rows, design: Design) -> Classifier: ...

    def fit(self, rows: Rows) -> Classifier:
        library = scikit_learn(self.module, self.kind)
        design = Design.learn(rows)
        timely = self.most_rows(design.width, len(rows.spec.classes))
        affordable = rows.resources.memory_limit // (_BYTES_PER_CELL * design.width)
        instead = "Train on a sample, or choose a kind that streams, such as cart or naive_bayes."
        size = f"{design.width:,} inputs, and there are {rows.height:,}"
        if rows.height > timely:
            raise InputError(f"{self.kind} takes up to {timely:,} rows of {size}. {instead}")
        if rows.height > affordable:
            raise InputError(
                f"{self.kind} holds its rows in memory, where the limit allows {affordable:,} of "
                f"{size}. Raise --memory-limit. Or: {instead}"
            )
        return self.train(library, rows, design)


class DesignClassifier(Classifier):
    """A classifier of the rows of a design matrix."""

    design: Design

    @model_validator(mode="after")
    def _check_design(self) -> Self:
        self.design.check(self.spec)
        return self

    @cached_property
    def used(self) -> tuple[str, ...]:
        return tuple(name for name in self.spec.names if name in self.design.columns)

    @property
    @abstractmethod
    def cells_per_row(self) -> int:
        """The size of the largest array that scoring makes for each row."""

    @abstractmethod
    def score_matrix(self, matrix: Floats) -> Floats:
        """Scores with the shape (rows, classes)."""

    def scores(self, batch: Batch) -> Floats:
        scores = np.empty((len(self.spec.classes), batch.height))
        step = max(_CELLS_PER_BLOCK // max(self.cells_per_row, self.design.width), 64)
        for start in range(0, batch.height, step):
            block = slice(start, start + step)
            scores[:, block] = self.score_matrix(self.design.matrix(batch.take(block))).T
        return scores


def _encode(design: Design, batch: Batch) -> tuple[Floats, Array, Floats, Array]:
    matrix = design.matrix(batch)
    places = mix(np.arange(design.width, dtype=np.uint64))
    hashes = mix(matrix.view(np.uint64) ^ places).sum(axis=1)
    weights = batch.row_weights()
    return matrix, batch.labels, weights, hashes
