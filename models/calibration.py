"""Correcting probabilities that are too sure, or not sure enough, on rows held out for it."""

from itertools import count

import numpy as np
from pydantic import Field, PositiveFloat

from pilah.arrays import Array, Floats, Record

# A tree's pure leaf says 0 where it means "under 1%"; Naive Bayes says 1e-20 and means less.
_FLOORS = (1e-2, 1e-4, 1e-8, 1e-30)
_LEAST_POWER, _MOST_POWER = 0.001, 8.0  # The lowest floor to the highest power is still a double.
_MOST_OFFSET = 50.0
_PENALTY = 1.0
_MOST_STEPS = 50


class Calibration(Record):
    """Each posterior p becomes factor × (p + floor) ** power, and a row's then sum to 1.

    For two classes this is Platt's scaling of the log odds, which keeps rows in their order.
    """

    floor: float = Field(ge=min(_FLOORS), le=1)
    power: float = Field(gt=0, le=_MOST_POWER)
    factors: tuple[PositiveFloat, ...]

    def weights(self, posteriors: Floats) -> Floats:
        """The calibrated posteriors, before they are made to sum to 1."""
        return np.asarray(np.array(self.factors)[:, None] * (posteriors + self.floor) ** self.power)


def calibrate(posteriors: Floats, labels: Array, weights: Floats) -> Calibration:
    """The calibration with the least log loss on these rows, held near "no change" when few."""
    weights = weights / weights.mean()
    fits = [(*_descend(np.log(posteriors + floor), labels, weights), floor) for floor in _FLOORS]
    _, change, floor = min(fits, key=lambda fit: fit[0])
    # Rounded, so that the last bits of a matrix product do not reach the model file.
    power, *offsets = (float(value) for value in change.round(6))
    return Calibration(floor=floor, power=1 + power, factors=tuple(np.exp(offsets).tolist()))


def _descend(logs: Floats, labels: Array, weights: Floats) -> tuple[float, Floats]:
    """Newton's method over the change in power and each class's offset: the loss, and those."""
    classes, rows = len(logs), np.arange(len(labels))
    lowest = np.array([_LEAST_POWER - 1, *[-_MOST_OFFSET] * classes])
    highest = np.array([_MOST_POWER - 1, *[_MOST_OFFSET] * classes])
    observed = np.array([logs[labels, rows] @ weights, *np.bincount(labels, weights, classes)])

    def attempt(change: Floats) -> tuple[float, Floats]:
        odds = np.exp((1 + change[0]) * logs + change[1:, None])
        shares = odds / odds.sum(axis=0)
        loss = -np.log(shares[labels, rows]) @ weights + _PENALTY * (change @ change) / 2
        return float(loss), shares

    change = np.zeros(classes + 1)
    loss, shares = attempt(change)
    for _ in range(_MOST_STEPS):
        mean_log, mass = (shares * logs).sum(axis=0), shares * weights
        gradient = np.array([mean_log @ weights, *mass.sum(axis=1)]) - observed
        spread = mass * (logs - mean_log)
        hessian = _PENALTY * np.eye(classes + 1)
        hessian[0, 0] += (spread * logs).sum()
        hessian[0, 1:] = hessian[1:, 0] = spread.sum(axis=1)
        hessian[1:, 1:] += np.diag(mass.sum(axis=1)) - mass @ shares.T
        step = np.linalg.solve(hessian, gradient + _PENALTY * change)
        for halvings in count():
            moved = np.clip(change - step / 2**halvings, lowest, highest)
            if np.abs(moved - change).max() < 1e-7:
                return loss, change
            if (outcome := attempt(moved))[0] < loss:
                break
        change, (loss, shares) = moved, outcome
    return loss, change
