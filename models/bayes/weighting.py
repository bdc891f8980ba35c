"""One weight per column, so that Naive Bayes stops counting the same evidence twice.

The weights maximise the conditional likelihood, as in WANBIA (Zaidi, Cerquides, Carman and Webb,
2013). The problem is convex and small, so Newton's method solves it in a few steps.
"""

from collections.abc import Sequence

import numpy as np

from pilah.arrays import Array, Floats
from pilah.models.bayes.likelihoods import Likelihood
from pilah.models.products import cross
from pilah.rows import Rows

_MOST_COLUMNS = 1_000
_MOST_POINTS = 8_000_000
_SAMPLE_ROWS = (200, 100_000)
_PULL = 2.0
"""The precision of a normal prior that holds each parameter near its plain Naive Bayes value."""
_MOST_STEPS = 50
_DECIMALS = 4


def weigh(
    rows: Rows, likelihoods: Sequence[Likelihood], prior: Floats
) -> tuple[list[Likelihood], Floats]:
    """The likelihoods that earn a weight, and the factor by which each class's prior is to move."""
    ranked = sorted(likelihoods, key=lambda likelihood: -likelihood.information(prior))
    chosen, present = ranked[:_MOST_COLUMNS], np.flatnonzero(prior)
    size = int(np.clip(_MOST_POINTS // (len(chosen) * len(prior)), *_SAMPLE_ROWS))
    batch = rows.select([likelihood.column for likelihood in chosen]).sample(size).load()
    points = np.stack([likelihood.held_out_points(batch)[present] for likelihood in chosen])
    # Only differences between classes matter, and no one row may outweigh all the others.
    points = np.maximum(points, -1e300)
    points = np.maximum(points - points.max(axis=1, keepdims=True), -1e3)
    copies = np.ones(batch.height) if batch.weights is None else batch.weights
    labels = np.searchsorted(present, batch.labels)
    solution = _Problem(points, np.log(prior[present]), labels, copies).solve().round(_DECIMALS)

    weighted = [
        likelihood.model_copy(update={"weight": weight})
        for likelihood, weight in zip(chosen, solution.tolist(), strict=False)
        if weight > 0
    ]
    shifts = np.zeros(len(prior))
    shifts[present] = solution[len(chosen) :]
    return weighted, np.exp(shifts - shifts.max())


class _Problem:
    """Softmax regression whose parameters are the columns' weights, then a shift per class."""

    def __init__(self, points: Floats, base: Floats, labels: Array, copies: Floats) -> None:
        self.points, self.base, self.copies = points, base, copies
        self.width, classes, _ = points.shape
        self.truth = labels == np.arange(classes)[:, None]
        self.plain = np.concatenate([np.ones(self.width), np.zeros(classes)])
        self.least = np.concatenate([np.zeros(self.width), np.full(classes, -np.inf)])

    def solve(self) -> Floats:
        """Projected Newton steps, each halved until it helps. No weight goes below zero."""
        # From no evidence at all, since plain Naive Bayes is too sure of itself to have a slope.
        solution = np.zeros(len(self.plain))
        loss, posteriors = self._loss(solution)
        for _ in range(_MOST_STEPS):
            gradient, hessian = self._derivatives(solution, posteriors)
            free = (solution > self.least) | (gradient < 0)
            step = np.zeros(len(solution))
            step[free] = np.linalg.solve(hessian[np.ix_(free, free)], gradient[free])
            while True:
                trial: Floats = np.maximum(solution - step, self.least)
                if np.abs(step).max() < 10.0 ** -(_DECIMALS + 2):
                    return trial
                trial_loss, trial_posteriors = self._loss(trial)
                if trial_loss < loss:
                    break
                step /= 2
            solution, loss, posteriors = trial, trial_loss, trial_posteriors
        return solution

    def _loss(self, solution: Floats) -> tuple[float, Floats]:
        weights, shifts = np.split(solution, [self.width])
        scores = np.einsum("j,jcr->cr", weights, self.points) + (self.base + shifts)[:, None]
        scores -= scores.max(axis=0)
        odds = np.exp(scores)
        surprise = np.log(odds.sum(axis=0)) - (scores * self.truth).sum(axis=0)
        penalty = _PULL / 2 * np.sum((solution - self.plain) ** 2)
        return float((self.copies * surprise).sum() + penalty), odds / odds.sum(axis=0)

    def _derivatives(self, solution: Floats, posteriors: Floats) -> tuple[Floats, Floats]:
        expected = posteriors * self.copies
        residuals = expected - self.truth * self.copies
        gradient = np.concatenate(
            [np.einsum("jcr,cr->j", self.points, residuals), residuals.sum(axis=1)]
        )
        roots = np.sqrt(expected)
        centred = self.points - np.einsum("jcr,cr->jr", self.points, posteriors)[:, None]
        centred *= roots
        flat, mixed = centred.reshape(self.width, -1), np.einsum("jcr,cr->jc", centred, roots)
        shifts = np.diag(expected.sum(axis=1)) - cross(expected, posteriors)
        hessian = np.block([[cross(flat, flat), mixed], [mixed.T, shifts]])
        return gradient + _PULL * (solution - self.plain), hessian + _PULL * np.eye(len(solution))
