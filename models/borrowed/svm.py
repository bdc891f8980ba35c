"""Support vector machines, each for one class against the rest. Scoring needs only numpy."""

from math import isqrt
from types import ModuleType
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from pilah.arrays import Floats, Mask, StoredFloats
from pilah.models.borrowed.base import Borrowed, DesignClassifier, Examples, scikit_learn
from pilah.models.borrowed.design import Design
from pilah.models.products import transform
from pilah.models.views import Exhibit
from pilah.notices import progress
from pilah.rows import Rows

_FOLDS = 3
_MOST_KERNEL_WORK = 2 * 10**11
"""Machines times rows squared times inputs, with a few dozen more for the exponential."""
_MOST_LINEAR_WORK = 10**9
_CERTAIN = 30.0
"""The log odds for a class that had every training row, or against one that had none."""


class SvmModel(DesignClassifier):
    """Two classes share one machine, the second's. Otherwise each class has its own."""

    form: ClassVar[str] = "svm"

    gamma: PositiveFloat | None
    """Of the kernel exp(−gamma × distance²). None for a linear machine."""
    vectors: StoredFloats
    """The support vectors, shape (vectors, inputs). Empty for a linear machine."""
    coefficients: StoredFloats
    """Shape (machines, vectors) or, for a linear machine, (machines, inputs)."""
    intercepts: StoredFloats
    sigmoids: StoredFloats
    """Each machine's slope and offset, which turn its margin into log odds."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        machines, width = _machines(len(self.spec.classes)), self.design.width
        terms = self.vectors.size // width if self.gamma else width
        found = self.coefficients.shape, self.intercepts.shape, self.sigmoids.shape
        if found != ((machines, terms), (machines,), (machines, 2)) or (
            self.gamma and self.vectors.shape != (terms, width)
        ):
            raise ValueError("the machines do not match the model's inputs and classes")
        return self

    @property
    def cells_per_row(self) -> int:
        return int(max(self.coefficients.shape))

    def margins(self, matrix: Floats) -> Floats:
        """Shape (rows, machines)."""
        if self.gamma:
            kernel = transform(self.vectors, matrix.T).T
            kernel -= np.einsum("ri,ri->r", matrix, matrix)[:, None] / 2
            kernel -= np.einsum("vi,vi->v", self.vectors, self.vectors) / 2
            kernel *= 2 * self.gamma
            matrix = np.exp(np.minimum(kernel, 0, out=kernel), out=kernel)
        return transform(self.coefficients, matrix.T).T + self.intercepts

    def score_matrix(self, matrix: Floats) -> Floats:
        odds = self.margins(matrix) * self.sigmoids[:, 0] + self.sigmoids[:, 1]
        if len(self.spec.classes) == 2:
            odds = np.hstack([-odds, odds])
        return np.asarray(-np.logaddexp(0, -odds))

    def views(self) -> tuple[object, ...]:
        title = "Support vector machine"
        if self.gamma:
            facts = {"gamma": self.gamma, "support vectors": len(self.vectors)}
            return (self.design.summary(title, {"kernel": "rbf", **facts}),)
        names = ["(intercept)", *self.design.names(self.spec)]
        weights = np.vstack([self.intercepts, self.coefficients.T]).tolist()
        header = ("input", *self.spec.classes[-len(self.intercepts) :])
        table = tuple((name, *row) for name, row in zip(names, weights, strict=True))
        return self.design.summary(title, {"kernel": "linear"}), Exhibit("Weights", header, table)


class Svm(Borrowed):
    """A support vector machine, with Platt's probabilities. Needs scikit-learn."""

    kind: ClassVar[str] = "svm"
    module: ClassVar[str] = "svm"

    kernel: Literal["rbf", "linear"] = Field(
        "rbf", description="Gaussian, or linear, which takes far more rows."
    )
    c: float = Field(1.0, gt=0, description="The cost of a row on the wrong side of the margin.")
    gamma: float | None = Field(
        None, gt=0, description="The Gaussian's narrowness. Unset: 1 / (inputs × their variance)."
    )

    def most_rows(self, width: int, classes: int) -> int:
        if self.kernel == "linear":
            return _MOST_LINEAR_WORK // (_machines(classes) * (width + 30))
        return isqrt(_MOST_KERNEL_WORK // (_machines(classes) * (width + 30)))

    def train(self, library: ModuleType, rows: Rows, design: Design) -> SvmModel:
        examples, classes = Examples.of(rows, design), len(rows.spec.classes)
        matrix, machines, gamma = examples.matrix, _machines(classes), None
        if self.kernel == "rbf":
            gamma = self.gamma or 1 / (design.width * float(matrix.var()) or 1.0)
            machine = library.SVC(C=self.c, gamma=gamma)
        else:
            machine = library.LinearSVC(C=self.c, dual=False)
        coefficients = np.zeros((machines, len(matrix) if gamma else design.width))
        intercepts, sigmoids = np.zeros(machines), np.zeros((machines, 2))
        for index, label in enumerate(range(classes - machines, classes)):
            members = examples.labels == label
            if members.all() or not members.any():
                sigmoids[index, 1] = _CERTAIN if members.any() else -_CERTAIN
                continue
            progress(f"Training machine {index + 1:,} of {machines:,}")
            margins = _unseen_margins(machine, examples, members)
            sigmoids[index] = _platt(margins, members, examples.weights)
            machine.fit(matrix, members, examples.weights)
            intercepts[index] = machine.intercept_[0]
            if gamma:
                coefficients[index, machine.support_] = machine.dual_coef_[0]
            else:
                coefficients[index] = machine.coef_[0]
        support = np.asarray(coefficients.any(axis=0))
        support[0] = True  # An empty array would lose its shape in JSON.
        return SvmModel(
            spec=rows.spec,
            design=design,
            gamma=gamma,
            vectors=matrix[support] if gamma else np.empty(0),
            coefficients=coefficients[:, support] if gamma else coefficients,
            intercepts=intercepts,
            sigmoids=sigmoids,
        )


def _machines(classes: int) -> int:
    return 1 if classes == 2 else classes


def _unseen_margins(machine: Any, examples: Examples, members: Mask) -> Floats:
    """Each row's margin from a machine that did not train on it, if both sides can spare rows."""
    folds = np.where(members, members.cumsum(), (~members).cumsum()) % _FOLDS
    splits = [(folds != fold, folds == fold) for fold in range(_FOLDS)]
    if min(members.sum(), (~members).sum()) < _FOLDS:
        splits = [(folds >= 0, folds >= 0)]
    margins = np.empty(len(members))
    for seen, unseen in splits:
        machine.fit(examples.matrix[seen], members[seen], examples.weights[seen])
        margins[unseen] = machine.decision_function(examples.matrix[unseen])
    return margins


def _platt(margins: Floats, members: Mask, weights: Floats) -> tuple[float, float]:
    """Logistic regression on targets just short of 0 and 1, for a finite slope (Platt, 1999)."""
    inside, outside = weights[members].sum(), weights[~members].sum()
    targets = np.where(members, (inside + 1) / (inside + 2), 1 / (outside + 2))
    curve = scikit_learn("linear_model", "svm").LogisticRegression(C=1e6, tol=1e-8, max_iter=1000)
    curve.fit(
        np.tile(margins, 2)[:, None],
        np.repeat([1, 0], len(margins)),
        np.concatenate([targets * weights, (1 - targets) * weights]),
    )
    return curve.coef_[0, 0], curve.intercept_[0]
