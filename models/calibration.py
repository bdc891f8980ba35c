"""Correcting probabilities that are too sure, or not sure enough, on rows held out for it."""

import numpy as np
from pydantic import Field, PositiveFloat

from pilah.arrays import Array, Floats, Record
from pilah.models.softmax import SoftmaxRegression

# A tree's pure leaf says 0 where it means "under 1%"; Naive Bayes says 1e-20 and means less.
_FLOORS = (1e-2, 1e-4, 1e-8, 1e-30)
_LEAST_POWER, _MOST_POWER = 0.001, 8.0  # The lowest floor to the highest power is still a double.
_PULL = 1.0
_DECIMALS = 6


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
    copies, base = weights / weights.mean(), np.zeros(len(posteriors))

    def fit(floor: float) -> tuple[float, Calibration]:
        logs = np.log(posteriors + floor)[None]
        regression = SoftmaxRegression(logs, base, labels, copies, _PULL)
        solution = regression.solve(_DECIMALS, _LEAST_POWER, _MOST_POWER)
        power, factors = float(solution[0]), tuple(np.exp(solution[1:]).tolist())
        loss, _ = regression.attempt(solution)
        return loss, Calibration(floor=floor, power=power, factors=factors)

    return min(map(fit, _FLOORS), key=lambda fitted: fitted[0])[1]
