"""Settings that change how much each class counts, shared by trees and Bayes classifiers."""

from collections.abc import Mapping
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from pilah.arrays import Floats
from pilah.columns import Spec, Value
from pilah.errors import InputError, listing, unknown
from pilah.models.base import Learner
from pilah.rows import Rows

ByClass = dict[Value, Annotated[float, Field(gt=0)]]


class Balance(Learner):
    prior: Literal["data", "uniform"] | ByClass = Field(
        "data", description="Class probabilities: from the data, uniform, or class: probability."
    )
    class_weight: Literal["balanced"] | ByClass | None = Field(
        None, description="How much a row of each class counts: class: weight, or balanced."
    )

    def given_prior(self, spec: Spec) -> Floats | None:
        """The prior in class order, or None if it comes from the data."""
        return None if self.prior == "data" else prior_shares(self.prior, spec)

    def assumed_prior(self, rows: Rows) -> Floats:
        return super().assumed_prior(self.balanced(rows))

    def class_weighted(self, rows: Rows) -> Rows:
        if self.class_weight is None:
            return rows
        if self.class_weight == "balanced":
            return _with_shares(rows, np.ones(len(rows.spec.classes)))
        return rows.reweighted(in_class_order(self.class_weight, rows.spec, default=1.0))

    def balanced(self, rows: Rows) -> Rows:
        """The rows weighted by class, and then so that the classes have the prior's shares."""
        rows, prior = self.class_weighted(rows), self.given_prior(rows.spec)
        return rows if prior is None else _with_shares(rows, prior)


def prior_shares(prior: Literal["uniform"] | Mapping[Value, float], spec: Spec) -> Floats:
    if prior == "uniform":
        return np.full(len(spec.classes), 1 / len(spec.classes))
    shares = in_class_order(prior, spec, default=0.0)
    if not shares.all() or abs(shares.sum() - 1) > 0.01:
        raise InputError(
            f"The prior must give a probability to each of {listing(spec.classes)}, "
            "and they must sum to 1."
        )
    return np.asarray(shares / shares.sum())


def class_code(spec: Spec, label: Value) -> int:
    code = spec.target.code(label)
    if code >= len(spec.classes):
        raise unknown("class", str(label), spec.classes)
    return code


def in_class_order(by_class: Mapping[Value, float], spec: Spec, default: float) -> Floats:
    numbers = np.full(len(spec.classes), default)
    for label, number in by_class.items():
        numbers[class_code(spec, label)] = number
    return numbers


def _with_shares(rows: Rows, shares: Floats) -> Rows:
    totals = rows.class_totals
    wanted = shares / shares[totals > 0].sum() * totals.sum()
    return rows.reweighted(np.divide(wanted, totals, out=np.ones_like(totals), where=totals > 0))
