"""Changes to the features that are fitted on training rows and stored in the model."""

from collections.abc import Sequence

from pilah.arrays import Record
from pilah.columns import Batch
from pilah.rows import Rows


class Preparation(Record):
    def needs(self, outputs: Sequence[str]) -> tuple[str, ...]:
        """The spec's columns that these prepared features are made from."""
        return tuple(outputs)

    def apply(self, batch: Batch, outputs: Sequence[str]) -> Batch:
        return batch


class PreparationSettings(Record):
    def fit(self, rows: Rows) -> tuple[Preparation, Rows]:
        return Preparation(), rows
