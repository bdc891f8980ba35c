"""Softmax regression over terms that are already log scores: a weight for each, a shift per class.

The problem is convex and small, so Newton's method solves it in a few steps.
"""

from math import inf

import numpy as np

from pilah.arrays import Array, Floats
from pilah.models.products import cross

_MOST_STEPS = 50
_MOST_SHIFT = 50.0


class SoftmaxRegression:
    """Class scores are base + shifts + Σ weight × term. A solution is the weights, then the shifts.

    `terms` has the shape (terms, classes, rows), and `copies` is each row's weight. `pull` is the
    precision of a normal prior that holds each weight near 1 and each shift near 0.
    """

    def __init__(
        self, terms: Floats, base: Floats, labels: Array, copies: Floats, pull: float
    ) -> None:
        self.terms, self.base, self.copies, self.pull = terms, base, copies, pull
        self.width, self.classes, _ = terms.shape
        self.truth = labels == np.arange(self.classes)[:, None]
        self.unchanged = self._parameters(weight=1, shift=0)

    def solve(self, decimals: int, least_weight: float = 0, most_weight: float = inf) -> Floats:
        """Projected Newton steps, each halved until it helps.

        Rounded, so that the last bits of a matrix product do not reach the model file.
        """
        least = self._parameters(least_weight, -_MOST_SHIFT)
        most = self._parameters(most_weight, _MOST_SHIFT)
        # From no evidence at all, since scores that are too sure of themselves have no slope.
        solution = self._parameters(least_weight, shift=0)
        loss, posteriors = self.attempt(solution)
        for _ in range(_MOST_STEPS):
            gradient, hessian = self._derivatives(solution, posteriors)
            free = np.where(gradient < 0, solution < most, solution > least)
            step = np.zeros(len(solution))
            step[free] = np.linalg.solve(hessian[np.ix_(free, free)], gradient[free])
            while True:
                trial: Floats = np.clip(solution - step, least, most)
                if np.abs(step).max() < 10.0 ** -(decimals + 2):
                    return trial.round(decimals)
                trial_loss, trial_posteriors = self.attempt(trial)
                if trial_loss < loss:
                    break
                step /= 2
            solution, loss, posteriors = trial, trial_loss, trial_posteriors
        return solution.round(decimals)

    def attempt(self, solution: Floats) -> tuple[float, Floats]:
        """The log loss with its penalty, and the posteriors."""
        weights, shifts = np.split(solution, [self.width])
        scores = np.einsum("j,jcr->cr", weights, self.terms) + (self.base + shifts)[:, None]
        scores -= scores.max(axis=0)
        odds = np.exp(scores)
        surprise = np.log(odds.sum(axis=0)) - (scores * self.truth).sum(axis=0)
        penalty = self.pull / 2 * np.sum((solution - self.unchanged) ** 2)
        return float((self.copies * surprise).sum() + penalty), odds / odds.sum(axis=0)

    def _parameters(self, weight: float, shift: float) -> Floats:
        return np.repeat([float(weight), shift], [self.width, self.classes])

    def _derivatives(self, solution: Floats, posteriors: Floats) -> tuple[Floats, Floats]:
        expected = posteriors * self.copies
        residuals = expected - self.truth * self.copies
        gradient = np.concatenate(
            [np.einsum("jcr,cr->j", self.terms, residuals), residuals.sum(axis=1)]
        )
        roots = np.sqrt(expected)
        centred = self.terms - np.einsum("jcr,cr->jr", self.terms, posteriors)[:, None]
        centred *= roots
        flat, mixed = centred.reshape(self.width, -1), np.einsum("jcr,cr->jc", centred, roots)
        shifts = np.diag(expected.sum(axis=1)) - cross(expected, posteriors)
        hessian = np.block([[cross(flat, flat), mixed], [mixed.T, shifts]])
        pulled = self.pull * (solution - self.unchanged)
        return gradient + pulled, hessian + self.pull * np.eye(len(solution))
