"""A fitted preparation: the features that a classifier is given, and how each is made."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

from pydantic import Field, model_validator

from pilah import limits
from pilah.arrays import Record
from pilah.columns import Batch, Column, Spec
from pilah.models.preparation.projection import Projection
from pilah.models.preparation.steps import Feature
from pilah.models.views import Exhibit
from pilah.rows import Rows


class Preparation(Record):
    """Its outputs are the features that the projection does not take in, then the components."""

    features: tuple[Feature, ...] | None = Field(None, max_length=limits.COLUMNS)
    """None stands for every column of the spec, unchanged."""
    projection: Projection | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = [*(feature.name for feature in self.features or ()), *self.components]
        if len(set(names)) != len(names):
            raise ValueError("two prepared features have the same name")
        if not set(self._projected) <= self._by_name.keys():
            raise ValueError("the principal components read a feature that is not prepared")
        return self

    @cached_property
    def _by_name(self) -> dict[str, Feature]:
        return {feature.name: feature for feature in self.features or ()}

    @property
    def _projected(self) -> tuple[str, ...]:
        return self.projection.inputs if self.projection else ()

    @property
    def components(self) -> tuple[str, ...]:
        return self.projection.names if self.projection else ()

    def feature(self, name: str) -> Feature:
        """How any output other than a component is made, or any input of the projection."""
        return self._by_name.get(name) or Feature(name=name, source=name)

    def _behind(self, outputs: Sequence[str]) -> list[Feature]:
        components = set(self.components)
        direct = [name for name in outputs if name not in components]
        projected = self._projected if len(direct) < len(outputs) else ()
        return [self.feature(name) for name in (*direct, *projected)]

    def needs(self, outputs: Sequence[str]) -> tuple[str, ...]:
        """The spec's columns that these prepared features are made from."""
        if self.features is None:
            return tuple(outputs)
        return tuple(dict.fromkeys(feature.source for feature in self._behind(outputs)))

    def apply(self, batch: Batch, outputs: Sequence[str]) -> Batch:
        """These prepared features, from a batch that has the columns they need."""
        if self.features is None:
            return batch
        made = {f.name: f.apply(batch.columns[f.source]) for f in self._behind(outputs)}
        components = [name for name in outputs if name not in made]
        if self.projection and components:
            made |= self.projection.apply(made, components)
        return replace(batch, columns={name: made[name] for name in outputs})

    def output_spec(self, spec: Spec) -> Spec:
        """What the classifier is fitted and loaded with. A ValueError if the spec does not fit."""
        if self.features is None:
            return spec
        if strangers := {feature.source for feature in self.features} - set(spec.names):
            raise ValueError(f"the preparation reads {min(strangers)!r}, which the model lacks")
        columns = {f.name: f.stages(spec[f.source])[-1] for f in self.features}
        if any(columns.pop(name).kind != "continuous" for name in set(self._projected)):
            raise ValueError("the principal components read a feature that is not continuous")
        counts = (sum(spec.target.counts), 0, 0)
        extracted = (Column(name=n, kind="continuous", counts=counts) for n in self.components)
        return Spec(target=spec.target, columns=(*columns.values(), *extracted))

    def transform(self, rows: Rows) -> Rows:
        """The rows as the classifier sees them, prepared batch by batch as they are read."""
        if self.features is None:
            return rows
        return rows.transform(self.output_spec(rows.spec), self.apply, self.needs)

    def keeping(self, outputs: Sequence[str]) -> "Preparation":
        """The same preparation, less the features that none of these outputs is made from."""
        wanted = {feature.name: feature for feature in self._behind(outputs)}
        order = wanted if self.features is None else self._by_name
        return Preparation(
            features=tuple(wanted[name] for name in order if name in wanted),
            projection=self.projection if set(outputs) & set(self.components) else None,
        )

    def descriptions(self, spec: Spec) -> dict[str, str]:
        """Each feature that is not simply a column of the spec, in words."""
        words = {f.name: f.describe(spec[f.source]) for f in self.features or () if f.steps}
        if self.projection:
            words |= {name: self.projection.describe(name) for name in self.components}
        return words

    def exhibits(self, spec: Spec) -> tuple[Exhibit, ...]:
        """What a reader must know to follow a model of these features."""
        rows = list(self.descriptions(spec).items())
        read = set(spec.names) if self.features is None else {f.source for f in self.features}
        rows += [(name, "left out") for name in spec.names if name not in read]
        return (Exhibit("Prepared features", ("feature", "is"), tuple(rows)),) if rows else ()
