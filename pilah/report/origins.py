"""A classifier's features in the user's own terms, with scaling, filling and grouping undone."""

import numpy as np

from pilah.arrays import Array, Floats
from pilah.columns import Column, Spec
from pilah.models.conditions import Among, Condition, Range
from pilah.models.fitted import Fitted, Scored
from pilah.models.preparation.steps import Feature


class Origins:
    """New features, such as date parts and principal components, stay as they are."""

    def __init__(self, fitted: Fitted) -> None:
        prepared = fitted.classifier.spec
        features = map(fitted.preparation.feature, prepared.names)
        self._altered = {f.name: f for f in features if f.steps and not f.is_date_part}
        self.columns: dict[str, Column] = {column.name: column for column in prepared.columns}
        """The column to speak of, by the name of the feature."""
        self.columns |= {name: fitted.spec[f.source] for name, f in self._altered.items()}
        spoken = {column.name: column for column in self.columns.values()}
        self.spec = Spec(target=prepared.target, columns=tuple(spoken.values()))

    def cells(self, scored: Scored, name: str) -> Array:
        batch = scored.source if name in self._altered else scored.batch
        return batch.columns[self.columns[name].name]

    def cuts(self, name: str, cuts: Floats) -> Floats:
        """The cuts of the source column that part the rows as these do."""
        return _source_cuts(self._altered[name], cuts) if name in self._altered else cuts

    def condition(self, condition: Condition) -> Condition:
        """The condition on the source column that passes exactly the same rows."""
        feature = self._altered.get(condition.column)
        if feature is None:
            return condition
        if isinstance(condition, Among):
            passes = condition.holds(feature.apply(np.arange(self.spec[feature.source].bin_count)))
            negated = bool(passes[-1])
            return Among(
                feature.source, frozenset(np.flatnonzero(passes != negated).tolist()), negated
            )
        low, high = _source_cuts(feature, np.array([condition.low, condition.high])).tolist()
        missing = condition.holds(feature.apply(np.array([np.nan])))
        return Range(feature.source, low, high, bool(missing[0]))


def _source_cuts(feature: Feature, cuts: Floats) -> Floats:
    """The greatest cells that the feature, which keeps order, takes to at most these."""
    # Doubles of one sign are ordered as their bits are, so 64 halvings search them all.
    high = np.full(cuts.shape, np.inf).view(np.int64)
    low = -high
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        image = feature.apply(_doubles(middle))
        below = np.where(np.isnan(image), middle < 0, image <= cuts)
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return np.where(np.isinf(cuts), cuts, _doubles(low))


def _doubles(ranks: Array) -> Floats:
    return np.asarray(np.copysign(np.abs(ranks).view(np.float64), ranks))
