"""A classifier's features in the user's own terms, with scaling, filling and grouping undone."""

from math import inf, isinf

import numpy as np

from pilah.arrays import Array
from pilah.columns import Column, Spec
from pilah.models.conditions import Among, Condition, Range
from pilah.models.fitted import Fitted, Scored
from pilah.models.preparation.steps import DatePart, Feature


class Origins:
    """New features, such as date parts and principal components, stay as they are."""

    def __init__(self, fitted: Fitted) -> None:
        prepared = fitted.classifier.spec
        features = map(fitted.preparation.feature, prepared.names)
        self._altered = {f.name: f for f in features if f.steps and not _is_new(f)}
        self.columns: dict[str, Column] = {column.name: column for column in prepared.columns}
        """The column to speak of, by the name of the feature."""
        self.columns |= {name: fitted.spec[f.source] for name, f in self._altered.items()}
        spoken = {column.name: column for column in self.columns.values()}
        self.spec = Spec(target=prepared.target, columns=tuple(spoken.values()))

    def cells(self, scored: Scored, name: str) -> Array:
        batch = scored.source if name in self._altered else scored.batch
        return batch.columns[self.columns[name].name]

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
        low, high = _source_cut(feature, condition.low), _source_cut(feature, condition.high)
        missing = condition.holds(feature.apply(np.array([np.nan])))
        return Range(feature.source, low, high, bool(missing[0]))


def _is_new(feature: Feature) -> bool:
    return any(isinstance(step, DatePart) for step in feature.steps)


def _source_cut(feature: Feature, cut: float) -> float:
    """The greatest cell that the feature, which keeps order, takes to at most `cut`."""
    if isinf(cut):
        return cut
    # Doubles of one sign are ordered as their bits are, so 64 halvings search them all.
    high = int(np.float64(inf).view(np.int64))
    low = -high
    while high - low > 1:
        middle = (low + high) // 2
        image = feature.apply(np.array([_double(middle)]))[0]
        below = middle < 0 if np.isnan(image) else image <= cut
        low, high = (middle, high) if below else (low, middle)
    return _double(low)


def _double(rank: int) -> float:
    magnitude = float(np.int64(abs(rank)).view(np.float64))
    return -magnitude if rank < 0 else magnitude
