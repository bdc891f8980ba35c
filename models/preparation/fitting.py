"""Learning each step of a preparation from the rows as the steps before it left them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count
from math import floor, isfinite

import numpy as np

from pilah.arrays import Array, Floats
from pilah.columns import Batch, Column
from pilah.columns.names import unused
from pilah.errors import InputError
from pilah.models.bayes.counts import count_tables
from pilah.models.bayes.moments import class_moments
from pilah.models.discretise import spans
from pilah.models.preparation.components import principal_components
from pilah.models.preparation.pooling import as_one_class
from pilah.models.preparation.prepared import Preparation
from pilah.models.preparation.selection import select
from pilah.models.preparation.settings import PreparationSettings
from pilah.models.preparation.steps import (
    NAMES,
    PARTS,
    DatePart,
    Feature,
    FillNumber,
    FillValue,
    Group,
    Scale,
    Step,
)
from pilah.notices import progress, warn
from pilah.rows import Rows

_MEDIAN_ROWS = 100_000
_MEDIAN_CELLS = 20_000_000
_NO_NUMBER = -1


@dataclass(frozen=True)
class _Draft:
    """The features so far."""

    source: Rows
    features: tuple[Feature, ...]

    @cached_property
    def rows(self) -> Rows:
        return Preparation(features=self.features).transform(self.source)

    def named(self, *kinds: str) -> list[str]:
        return [column.name for column in self.rows.spec.columns if column.kind in kinds]

    def then(self, steps: Sequence[tuple[str, Step]], suffix: str = "") -> "_Draft":
        by_name, taken = dict(steps), {*self.rows.spec.names, *self.source.spec.names}
        features = tuple(
            f.then(by_name[f.name], unused(f.name + suffix, taken) if suffix else None)
            if f.name in by_name
            else f
            for f in self.features
        )
        return replace(self, features=features)


def prepare(settings: PreparationSettings, rows: Rows) -> Preparation:
    progress("Preparing the features")
    draft = _Draft(rows, tuple(Feature(name=name, source=name) for name in rows.spec.names))
    if settings.date_parts:
        draft = replace(draft, features=(*draft.features, *_date_parts(rows)))
    if settings.group_rare:
        draft = draft.then(list(_groups(draft, settings.group_rare)))
    if settings.impute:
        middles = _medians if settings.impute == "median" else _means
        draft = draft.then([*_modes(draft), *_fills(draft, middles)])
    if settings.select:
        chosen = select(draft.rows, settings.select, settings.select_top)
        draft = replace(draft, features=tuple(f for f in draft.features if f.name in chosen))
    if settings.scale:
        scales = _standard_scales if settings.scale == "standard" else _range_scales
        # An hour or a year has no source column in whose units it could be shown.
        parts = {f.name for f in draft.features if f.is_date_part}
        names = [name for name in draft.named("continuous") if name not in parts]
        draft = draft.then(list(scales(draft.rows, names)), " (scaled)")
    if not settings.pca:
        return Preparation(features=draft.features)
    if settings.select and not draft.named("continuous"):
        warn(f"{settings.select} kept no continuous feature, so pca has none to replace.")
        return Preparation(features=draft.features)
    taken = {*draft.rows.spec.names, *rows.spec.names}
    titles = (unused(f"PC{number}", taken) for number in count(1))
    projection = principal_components(draft.rows, draft.named("continuous"), settings.pca, titles)
    return Preparation(features=draft.features, projection=projection)


def _date_parts(rows: Rows) -> Iterator[Feature]:
    """Every part of every date that varies in these rows."""
    dated = [c for c in rows.spec.columns if c.kind == "continuous" and c.family in PARTS]
    if not dated:
        warn("There are no dates or times for date_parts to take apart.")
        return
    steps = [
        (column.name, DatePart.model_validate({"part": part, "of": column.family}))
        for column in dated
        for part in PARTS[column.family]
    ]
    found = rows.map(partial(_tally_parts, steps), [column.name for column in dated])
    taken = set(rows.spec.names)
    for (name, step), tallies in zip(steps, zip(*found, strict=True), strict=True):
        tally, values = sum(tallies, Counter[int]()), len(NAMES.get(step.part, ()))
        # A named part has the code after its values where it is missing.
        missing = tally.pop(values or _NO_NUMBER, 0)
        if len(tally) > 1:
            present = [tally[code] for code in range(values)] or [tally.total()]
            counted = step.model_copy(update={"counts": (*present, missing, 0)})
            yield Feature(
                name=unused(f"{name} ({step.part})", taken), source=name, steps=(counted,)
            )


def _tally_parts(steps: Sequence[tuple[str, DatePart]], batch: Batch) -> list[Counter[int]]:
    def tally(cells: Array) -> Counter[int]:
        numbers = np.nan_to_num(cells, nan=_NO_NUMBER).astype(np.int64)
        values, counts = np.unique(numbers, return_counts=True)
        return Counter(dict(zip(values.tolist(), counts.tolist(), strict=True)))

    return [tally(step.apply(batch.columns[name])) for name, step in steps]


def _value_weights(rows: Rows, names: Sequence[str]) -> Iterator[tuple[Column, Floats]]:
    tables = count_tables(as_one_class(rows), [[name] for name in names])
    for name, table in zip(names, tables, strict=True):
        yield rows.spec[name], table[0, :-2]


def _groups(draft: _Draft, least: float) -> Iterator[tuple[str, Step]]:
    if least < 1:
        least *= draft.source.class_totals.sum()
    # Twelve months and seven days are few enough already.
    plain = {feature.name for feature in draft.features if not feature.steps}
    names = [name for name in draft.named("nominal") if name in plain]
    for column, weights in _value_weights(draft.rows, names):
        kept = tuple(np.flatnonzero(weights >= least).tolist())
        if len(kept) < len(weights):
            other = unused("(other)", set(column.texts))
            yield column.name, Group(kept=kept, missing_code=column.missing_code, other=other)


def _modes(draft: _Draft) -> Iterator[tuple[str, Step]]:
    for column, weights in _value_weights(draft.rows, draft.named("nominal", "ordinal")):
        if weights.any():
            code = int(weights.argmax())
            yield column.name, FillValue(code=code, missing_code=column.missing_code)


def _fills(
    draft: _Draft, middles: Callable[[Rows, Sequence[str]], Collection[float]]
) -> Iterator[tuple[str, Step]]:
    names = draft.named("continuous")
    for name, middle in zip(names, middles(draft.rows, names) if names else (), strict=True):
        column = draft.rows.spec[name]
        if isfinite(middle):
            # A date, unlike a count, has no way to hold a fraction.
            whole = column.origin or column.family not in ("integer", "float", "boolean")
            yield name, FillNumber(number=floor(middle) if whole else middle)


def _means(rows: Rows, names: Sequence[str]) -> Floats:
    moments = class_moments(as_one_class(rows), names)
    return np.where(moments.counts > 0, moments.means, np.nan)[:, 0]


def _medians(rows: Rows, names: Sequence[str]) -> list[float]:
    """Lower medians, which are values that occur. A large table gives those of a sample."""
    size = min(_MEDIAN_ROWS, _MEDIAN_CELLS // len(names))
    sample = rows.select(names).sample(size).load()

    def median(cells: Floats) -> float:
        present = ~np.isnan(cells)
        if not present.any():
            return np.nan
        weights = None if sample.weights is None else sample.weights[present]
        return float(np.quantile(cells[present], 0.5, method="inverted_cdf", weights=weights))

    return [median(sample.columns[name]) for name in names]


def _standard_scales(rows: Rows, names: Sequence[str]) -> Iterator[tuple[str, Step]]:
    moments = class_moments(as_one_class(rows), names)
    means, deviations = moments.means[:, 0], moments.deviations(sample=False)[:, 0]
    for name, mean, deviation in zip(names, means, deviations, strict=True):
        yield name, _scale(name, mean, deviation)


def _range_scales(rows: Rows, names: Sequence[str]) -> Iterator[tuple[str, Step]]:
    for name, (low, high) in spans(rows, names).items():
        yield name, _scale(name, low, high - low) if low <= high else _scale(name, 0, 1)


def _scale(name: str, centre: float, spread: float) -> Scale:
    if not isfinite(centre + spread):
        raise InputError(f"The numbers in {name!r} are too large to scale. Change their unit.")
    return Scale(centre=centre, spread=spread or 1.0)
