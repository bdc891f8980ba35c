"""Linear and quadratic discriminant analysis: Bayes' rule with a normal density per class."""

from functools import cached_property, partial, reduce
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from pilah.arrays import Floats, StoredFloats
from pilah.columns import Batch
from pilah.errors import InputError
from pilah.models.bayes.counts import MOST_CELLS
from pilah.models.bayes.exhibits import likelihood_exhibits
from pilah.models.bayes.indicators import Indicators, design_matrix
from pilah.models.bayes.likelihoods import (
    Frequencies,
    Gaussian,
    count_frequencies,
    logarithm,
    require,
)
from pilah.models.bayes.moments import Design, Moments, class_correlations, class_moments
from pilah.models.bayes.normal import Normals
from pilah.models.bayes.polynomials import discriminant_functions
from pilah.models.bayes.prior import BayesClassifier, BayesLearner, as_shares
from pilah.models.bayes.scorecard import total_points
from pilah.models.views import Scorecard
from pilah.rows import Rows

_SINGULAR = 1e-6
"""A covariance matrix with an eigenvalue below this, in pooled units, is not inverted as it is."""
_LEAST_AUTOMATIC_SHRINKAGE = 1e-3
_MOST_INDICATORS = 120
_CELLS_IN_CACHE = 1 << 17


class DiscriminantModel(BayesClassifier):
    """Continuous columns and indicators are jointly normal in each class.

    Other nominal columns count as in Naive Bayes.
    """

    form: ClassVar[str] = "discriminant"

    gaussians: tuple[Gaussian, ...]
    indicators: tuple[Indicators, ...]
    indicator_deviations: StoredFloats
    """The same in every class."""
    correlations: tuple[StoredFloats, ...]
    """One matrix per class, or one for all, whose deviations are then the same too."""
    frequencies: tuple[Frequencies, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._in_order(each.column for each in self._likelihoods)
        for likelihood in self._likelihoods:
            likelihood.check(self.spec)
        width, deviations = len(self._names), self.indicator_deviations
        if deviations.shape != (width - len(self.gaussians),) or (deviations <= 0).any():
            raise ValueError("each indicator needs a deviation above zero")
        if len(self.correlations) not in ((1, len(self.prior)) if width else (0,)):
            raise ValueError("there must be one matrix of correlations, or one per class")
        for matrix in self.correlations:
            square = matrix.shape == (width, width) and np.array_equal(matrix, matrix.T)
            if not square or np.abs(matrix).max() > 1.001 or np.linalg.eigvalsh(matrix)[0] < 1e-13:
                raise ValueError("correlations must be symmetric and positive definite")
        for each in self.gaussians if len(self.correlations) == 1 else ():
            require(np.ptp(each.deviations) == 0, each.column, "needs one deviation for all")
        return self

    @property
    def _likelihoods(self) -> tuple[Gaussian | Frequencies, ...]:
        return (*self.gaussians, *self.indicators, *self.frequencies)

    @cached_property
    def _names(self) -> list[str]:
        """What the matrices' rows stand for."""
        indicated = (name for each in self.indicators for name in each.names(self.spec))
        return [*(each.column for each in self.gaussians), *indicated]

    @cached_property
    def used(self) -> tuple[str, ...]:
        return self._in_order(each.column for each in self._likelihoods)

    @cached_property
    def _normals(self) -> list[Normals]:
        indicated = (each.moments().means for each in self.indicators)
        means = np.vstack([*(each.means for each in self.gaussians), *indicated])
        shared = np.repeat(self.indicator_deviations[:, None], len(self.prior), axis=1)
        deviations = np.vstack([*(each.deviations for each in self.gaussians), shared])
        groups = np.split(means.T, len(self.correlations))
        return list(map(Normals, groups, deviations.T, self.correlations))

    @cached_property
    def _scorecard(self) -> Scorecard:
        return Scorecard(logarithm(self.prior), tuple(each.term() for each in self.frequencies))

    def log_joint(self, batch: Batch) -> Floats:
        scores = total_points(self._scorecard, batch)
        if not self._names:
            return scores
        continuous = [each.column for each in self.gaussians]
        step = max(_CELLS_IN_CACHE // len(self._names), 256)
        for start in range(0, batch.height, step):
            rows = slice(start, start + step)
            cells = design_matrix(continuous, self.indicators, batch, rows)
            scores[:, rows] += np.concatenate([each.log_densities(cells) for each in self._normals])
        return scores

    def importances(self) -> dict[str, float]:
        """Shares of the information that the columns give one by one."""
        return as_shares({each.column: each.information(self.prior) for each in self._likelihoods})

    def views(self) -> tuple[object, ...]:
        tables = likelihood_exhibits(self._likelihoods, self.spec)
        if not self._names:
            return (self._prior_exhibit(), *tables)
        functions = discriminant_functions(
            self._normals, logarithm(self.prior), self._names, self.spec.classes
        )
        return (self._prior_exhibit(), functions, *tables)


class _Discriminant(BayesLearner):
    pooled: ClassVar[bool]
    smooths_prior: ClassVar[bool] = False

    shrinkage: float | None = Field(
        None,
        ge=0,
        le=1,
        description="How far covariances move towards independent columns of pooled variance. "
        "Unset: only where rows are few or columns collinear.",
    )

    def fit(self, rows: Rows) -> DiscriminantModel:
        prior, rows = self.assumed_prior(rows), self.class_weighted(rows)
        continuous = [column.name for column in rows.spec.columns if column.kind == "continuous"]
        coded = [column.name for column in rows.spec.columns if column.coded]
        if len(continuous) ** 2 * (1 if self.pooled else len(rows.spec.classes)) > MOST_CELLS:
            raise InputError(
                f"The covariances of {len(continuous):,} continuous columns pass the limit of "
                f"{MOST_CELLS:,} numbers. Select features first, or use naive_bayes."
            )
        moments = class_moments(rows, continuous).varying()
        indicators, frequencies = self._sort(count_frequencies(rows, coded, {}, self.smoothing))
        design = partial(design_matrix, moments.names, indicators)
        joint = reduce(Moments.beside, (each.moments() for each in indicators), moments)
        deviations, correlations = self._covariances(rows, joint, design)
        columns = zip(moments.names, moments.means, deviations, strict=False)
        return DiscriminantModel(
            spec=rows.spec,
            prior=prior,
            gaussians=tuple(Gaussian(column=name, means=m, deviations=d) for name, m, d in columns),
            indicators=tuple(indicators),
            indicator_deviations=deviations[len(moments.names) :, 0],
            correlations=tuple(correlations),
            frequencies=tuple(frequencies),
        )

    def _sort(self, nominal: list[Frequencies]) -> tuple[list[Indicators], list[Frequencies]]:
        """The columns that become indicators, fewest values first while there is room; the rest.

        Within one class an indicator is too often constant, so only a pooled matrix takes any.
        """
        room = _MOST_INDICATORS if self.pooled else 0
        chosen: dict[str, Indicators] = {}
        candidates = (Indicators(**dict(each)) for each in nominal)
        for each in sorted(candidates, key=lambda each: (len(each.codes), each.column)):
            if (room := room - len(each.codes)) >= 0:
                chosen[each.column] = each
        return list(chosen.values()), [each for each in nominal if each.column not in chosen]

    def _covariances(
        self, rows: Rows, moments: Moments, design: Design
    ) -> tuple[Floats, list[Floats]]:
        """Regularised deviations (columns, classes) and matrices of correlations."""
        if not moments.names:
            return moments.means, []
        units = moments.deviations(sample=False, pooled=True)
        relative = (moments.deviations(sample=False, pooled=self.pooled) / units).T
        sizes = rows.class_totals.sum(keepdims=True) if self.pooled else rows.class_totals
        raw = class_correlations(rows, moments, pooled=self.pooled, design=design)
        spreads, correlations = [], []
        for matrix, spread, size in zip(raw, relative, sizes, strict=False):
            covariances = self._shrink(matrix * np.outer(spread, spread), size)
            spreads.append(np.sqrt(covariances.diagonal()))
            correlations.append(covariances / np.outer(spreads[-1], spreads[-1]))
        return units * np.transpose(spreads), correlations

    def _shrink(self, covariances: Floats, size: float) -> Floats:
        """Friedman's regularisation, in pooled units, where its target is the identity."""
        width = len(covariances)
        eigenvalues = np.linalg.eigvalsh(covariances)
        singular = eigenvalues[0] < _SINGULAR * max(eigenvalues[-1] / width, 1.0)
        if self.shrinkage is not None:
            share = max(self.shrinkage, _SINGULAR) if singular else self.shrinkage
        elif singular or size < 2 * width:
            share = max(width / (size + width), _LEAST_AUTOMATIC_SHRINKAGE)
        else:
            share = 0.0
        shrunk: Floats = (1 - share) * covariances + share * np.eye(width)
        return shrunk


class Lda(_Discriminant):
    """Linear discriminant analysis: the classes share one covariance matrix."""

    pooled: ClassVar[bool] = True


class Qda(_Discriminant):
    """Quadratic discriminant analysis: each class has its own covariance matrix."""

    pooled: ClassVar[bool] = False
