"""k nearest neighbours. scikit-learn searches; ties are settled here, the same way every time."""

from functools import cached_property
from types import ModuleType
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from pilah.arrays import Floats, Ints, Mask, StoredFloats
from pilah.models.borrowed.base import Borrowed, DesignClassifier, Examples, scikit_learn
from pilah.models.borrowed.design import Design
from pilah.rows import Rows

Votes = Literal["uniform", "distance"]

_MOST_ROWS = 200_000
_MOST_CELLS = 10_000_000
_MOST_NEIGHBOURS = 1_000
_CELLS_AT_ONCE = 1 << 22
_TIE = 1e-9
"""Squared distances this close, relatively, differ only by rounding."""


class KnnModel(DesignClassifier):
    """Every training row as far as the k-th nearest votes, so a tie needs no arbitrary choice."""

    form: ClassVar[str] = "knn"

    k: int = Field(ge=1, le=_MOST_NEIGHBOURS)
    votes: Votes
    points: StoredFloats
    """The distinct training rows, shape (points, inputs)."""
    counts: StoredFloats
    """The weight of each class at each point."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        size, classes = len(np.atleast_1d(self.points)), len(self.spec.classes)
        if (self.points.shape, self.counts.shape) != ((size, self.design.width), (size, classes)):
            raise ValueError("the stored neighbours do not match the model's inputs and classes")
        if (self.counts < 0).any() or not self.counts.any(axis=1).all():
            raise ValueError("each stored neighbour needs a weight above 0")
        return self

    @cached_property
    def _index(self) -> Any:
        return scikit_learn("neighbors", "knn").NearestNeighbors().fit(self.points)

    @property
    def cells_per_row(self) -> int:
        return len(self.spec.classes)

    def score_matrix(self, matrix: Floats) -> Floats:
        votes = np.empty((len(matrix), len(self.spec.classes)))
        pending, asked = np.arange(len(matrix)), 2 * self.k
        # A row whose last candidate is still in the tie asks again for more.
        while len(pending):
            asked, unsettled = min(asked, len(self.points)), []
            step = max(_CELLS_AT_ONCE // (asked * max(self.design.width, votes.shape[1])), 1)
            for rows in np.split(pending, range(step, len(pending), step)):
                near = self._index.kneighbors(matrix[rows], asked, return_distance=False)
                votes[rows], complete = self._poll(matrix[rows], near)
                unsettled.append(rows[~complete & (asked < len(self.points))])
            pending, asked = np.concatenate(unsettled), 4 * asked
        with np.errstate(divide="ignore"):
            return np.log(votes)

    def _poll(self, matrix: Floats, near: Ints) -> tuple[Floats, Mask]:
        """Votes by class from these candidates, and whether they held every voter."""
        gaps = self.points[near] - matrix[:, None]
        squares, counts = np.einsum("rni,rni->rn", gaps, gaps), self.counts[near]
        reached = counts.sum(axis=2).cumsum(axis=1) >= self.k
        reached[:, -1] = True
        radius = np.take_along_axis(squares, reached.argmax(axis=1)[:, None], axis=1)
        voters = squares <= radius * (1 + _TIE)
        say = voters.astype(np.float64)
        if self.votes == "distance":
            same = squares == 0
            nearness = say / np.sqrt(np.where(same, 1.0, squares))
            say = np.where(same.any(axis=1, keepdims=True), same, nearness)
        return np.einsum("rn,rnc->rc", say, counts), ~voters[:, -1]

    def views(self) -> tuple[object, ...]:
        facts: dict[str, str | int | float] = {"k": self.k, "votes": self.votes}
        facts["distinct rows stored"] = len(self.points)
        return (self.design.summary("Nearest neighbours", facts),)


class Knn(Borrowed):
    """The classes of the nearest training rows, by Euclidean distance. Needs scikit-learn."""

    kind: ClassVar[str] = "knn"
    module: ClassVar[str] = "neighbors"

    k: int = Field(5, ge=1, le=_MOST_NEIGHBOURS, description="How many neighbours vote.")
    votes: Votes = Field("uniform", description="Equal votes, or votes of 1 / distance.")

    def most_rows(self, width: int, classes: int) -> int:
        """The model is the table, and scoring a row can read all of it."""
        return min(_MOST_ROWS, _MOST_CELLS // (width + classes))

    def train(self, library: ModuleType, rows: Rows, design: Design) -> KnnModel:
        examples = Examples.of(rows, design)
        new = np.append(True, (examples.matrix[1:] != examples.matrix[:-1]).any(axis=1))
        counts = np.zeros((new.sum(), len(rows.spec.classes)))
        np.add.at(counts, (new.cumsum() - 1, examples.labels), examples.weights)
        points = examples.matrix[new]
        return KnnModel(
            spec=rows.spec, design=design, k=self.k, votes=self.votes, points=points, counts=counts
        )
