"""Principal components as a model stores and computes them."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from pilah.arrays import Array, Floats, Record, StoredFloats
from pilah.models.preparation.steps import finite

_BLOCK = 1 << 14
_TERMS_SHOWN = 4


class Projection(Record):
    """Component k is the sum, in order, of weights[k, j] × (input j − means[j]).

    A missing cell adds nothing, as if it were the mean.
    """

    inputs: tuple[str, ...] = Field(min_length=1)
    """The continuous features that the components replace."""
    names: tuple[str, ...] = Field(min_length=1)
    means: StoredFloats
    deviations: StoredFloats
    weights: StoredFloats
    """Shape (components, inputs): the loadings, divided by the deviations."""
    explained: StoredFloats
    """Each component's share of the variance."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        components, inputs = len(self.names), len(self.inputs)
        shapes = [
            part.shape for part in (self.means, self.deviations, self.weights, self.explained)
        ]
        if shapes != [(inputs,), (inputs,), (components, inputs), (components,)]:
            raise ValueError("the principal components do not match their inputs")
        return self

    def apply(self, columns: Mapping[str, Array], names: Sequence[str]) -> dict[str, Floats]:
        weights = self.weights[[self.names.index(name) for name in names]]
        sums = np.zeros((len(names), len(columns[self.inputs[0]])))
        # Not a matrix product, whose last bit would depend on a row's place in its batch.
        with np.errstate(over="ignore", invalid="ignore"):
            for start in range(0, sums.shape[1], _BLOCK):
                rows = slice(start, start + _BLOCK)
                for name, mean, weight in zip(self.inputs, self.means, weights.T, strict=True):
                    cells = columns[name][rows]
                    sums[:, rows] += weight[:, None] * np.where(np.isnan(cells), 0, cells - mean)
        return dict(zip(names, finite(sums), strict=True))

    def describe(self, name: str) -> str:
        place = self.names.index(name)
        loadings = self.weights[place] * self.deviations
        heaviest = np.argsort(-np.abs(loadings), kind="stable")[:_TERMS_SHOWN]
        terms = " ".join(f"{loadings[term]:+.2f} {self.inputs[term]}" for term in heaviest)
        rest = " …" if len(loadings) > _TERMS_SHOWN else ""
        return f"{terms}{rest}, each standardised; {self.explained[place]:.1%} of the variance"
