"""What these models share: a prior, which is also the answer when nothing else is possible."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from pilah.arrays import Floats, StoredFloats
from pilah.columns import Batch
from pilah.models.balance import Balance
from pilah.models.base import Classifier
from pilah.models.bayes.likelihoods import logarithm, shares
from pilah.models.views import Exhibit
from pilah.notices import warn
from pilah.rows import Rows


class BayesClassifier(Classifier):
    """A classifier that multiplies a prior by a likelihood."""

    prior: StoredFloats

    @model_validator(mode="after")
    def _check_prior(self) -> Self:
        if self.prior.shape != (len(self.spec.classes),):
            raise ValueError("the prior needs one probability per class")
        if self.prior.min() < 0 or self.prior.max() > 1 or not np.isclose(self.prior.sum(), 1):
            raise ValueError("the prior's probabilities must add up to 1")
        return self

    @abstractmethod
    def log_joint(self, batch: Batch) -> Floats:
        """log P(class, row), up to a constant per row: (classes, rows)."""

    def scores(self, batch: Batch) -> Floats:
        scores = self.log_joint(batch)
        ruled_out = ~np.isfinite(scores.max(axis=0))
        if ruled_out.any():
            warn(
                "Some rows have probability 0 in every class, so they were given the prior. "
                "Train with smoothing above 0, or look for extreme numbers in those rows."
            )
            scores[:, ruled_out] = logarithm(self.prior)[:, None]
        return scores

    def _in_order(self, names: Iterable[str]) -> tuple[str, ...]:
        """The columns in the spec's order, having checked that it has each and none repeats."""
        listed = list(names)
        ordered = tuple(filter(set(listed).__contains__, self.spec.names))
        if len(ordered) != len(listed):
            raise ValueError("the model repeats a column, or uses one that its spec lacks")
        return ordered

    def _prior_exhibit(self) -> Exhibit:
        rows = tuple(zip(self.spec.classes, self.prior.tolist(), strict=True))
        return Exhibit("Prior", (self.spec.target.name, "probability"), rows)


class BayesLearner(Balance):
    """The settings that every model from count tables has."""

    smooths_prior: ClassVar[bool] = True

    smoothing: float = Field(
        1.0,
        ge=0,
        le=1e12,
        description="Laplace's correction: added to every count. 0 turns it off.",
    )

    def assumed_prior(self, rows: Rows) -> Floats:
        totals = self.class_weighted(rows).class_totals
        smoothing = self.smoothing if self.smooths_prior else 0.0
        return estimate_prior(totals, self.given_prior(rows.spec), smoothing)


def estimate_prior(totals: Floats, given: Floats | None, smoothing: float) -> Floats:
    """The given prior, or else the smoothed class shares. A class with no rows gets zero."""
    present = totals > 0
    prior = totals + smoothing if given is None else given
    return shares(prior * present, shares(totals, 1 / len(totals)))


def as_shares(strengths: Mapping[str, float]) -> dict[str, float]:
    """Importances that add up to 1, unless no column has any."""
    return dict(zip(strengths, shares(np.array([*strengths.values()])).tolist(), strict=True))
