"""Choosing, on validation rows, the probability from which to decide for the positive class."""

from dataclasses import dataclass

import numpy as np

from pilah.arrays import Floats, Mask


@dataclass(frozen=True)
class Cutoffs:
    """Every way to cut the rows by score, from taking none of them to taking them all.

    No threshold is above 1, so rows with that score are always taken.
    """

    thresholds: Floats
    """Midway between neighbouring scores, so that no rounding error moves a row across."""
    precision: Floats
    recall: Floats
    saving: Floats
    """How much less the rows cost than if none were taken."""

    @classmethod
    def of(cls, scores: Floats, positive: Mask, weights: Floats, savings: Floats) -> "Cutoffs":
        # The first cut is at a score of 1, whether or not any row has it.
        negated = np.unique(np.append(-scores, -1.0))
        place = np.searchsorted(negated, -scores)
        taken, found, saving = (
            np.bincount(place, weights * each).cumsum() for each in (1.0, positive, savings)
        )
        high, low = -negated[:-1], -negated[1:]
        middle = (high + low) / 2
        thresholds = np.append(np.where(middle > low, middle, high), 0.0)
        precision = np.divide(found, taken, out=np.zeros(len(taken)), where=taken > 0)
        return cls(thresholds, precision, found / found[-1], saving)

    def for_recall(self, least: float) -> int:
        """The most precise cut that reaches this recall."""
        return int(np.where(self.recall >= least, self.precision, -1).argmax())

    def for_precision(self, least: float) -> int:
        """The cut with most recall that reaches this precision, or else the nearest to it."""
        reached = self.precision >= min(least, self.precision.max())
        return int(np.where(reached, self.recall, -1).argmax())

    def for_cost(self) -> int:
        return int(self.saving.argmax())
