"""Turning posteriors into decisions, for every kind of model."""

from pilah.arrays import Array, Floats, Record
from pilah.rows import Rows


class Decision(Record):
    """Minimum error: the most probable class, the first on a tie."""

    def adjust(self, posteriors: Floats) -> Floats:
        return posteriors

    def decide(self, posteriors: Floats) -> Array:
        decided: Array = posteriors.argmax(axis=0)
        return decided


class DecisionSettings(Record):
    def fit(self, rows: Rows) -> Decision:
        return Decision()
