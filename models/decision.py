"""Turning posteriors into decisions, for every kind of model.

Arrays of posteriors have the shape (classes, rows). Sums over classes run in class order, so a
row's result does not depend on the batch that it came in.
"""

from collections.abc import Mapping
from functools import reduce
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from pilah.arrays import Array, Floats, Mask, Record
from pilah.columns import Spec, Value
from pilah.errors import InputError, listing
from pilah.models.balance import ByClass, class_code, prior_shares
from pilah.models.calibration import Calibration

Costs = Mapping[Value, float | Mapping[Value, float]]


class Decision(Record):
    """The rule, as plain data. With no field set it is minimum error.

    Posteriors are calibrated, multiplied by `prior_factors` and made to sum to 1. With a
    `threshold`, the `positive` class is decided exactly when its posterior is at least that.
    Otherwise, and among the other classes, the least risk wins if there are `costs` and the
    greatest posterior if not. Ties go to the first class.
    """

    positive: NonNegativeInt | None = None
    """The code of the class of interest."""
    calibration: Calibration | None = None
    trained_prior: tuple[NonNegativeFloat, ...] = ()
    """The class shares that the classifier's posteriors assume."""
    prior: tuple[PositiveFloat, ...] | None = None
    """The class shares to assume instead."""
    costs: tuple[tuple[float, ...], ...] | None = None
    """By actual class, then decided class."""
    threshold: float | None = Field(None, ge=0, le=1)
    reject: float | None = Field(None, ge=0, le=1)
    """A row whose greatest posterior is below this is marked for review."""

    def check(self, classes: int) -> None:
        """Refuse a stored rule that does not fit a model with this many classes."""
        factors = self.calibration.factors if self.calibration else None
        per_class = [factors, self.prior, self.costs, *(self.costs or ())]
        if self.trained_prior or self.prior:
            per_class.append(self.trained_prior)
        if any(values is not None and len(values) != classes for values in per_class):
            raise ValueError("the decision rule needs one number for each class")
        if (self.positive or 0) >= classes or (
            self.positive is None and self.threshold is not None
        ):
            raise ValueError("the decision rule's positive class is not among the classes")

    @property
    def prior_factors(self) -> tuple[float, ...] | None:
        if self.prior is None:
            return None
        pairs = zip(self.prior, self.trained_prior, strict=True)
        return tuple(new / old if old else 1.0 for new, old in pairs)

    def adjust(self, posteriors: Floats) -> Floats:
        """The posteriors after calibration and the change of prior."""
        if self.calibration is None and self.prior_factors is None:
            return posteriors
        weights = self.calibration.weights(posteriors) if self.calibration else posteriors
        if self.prior_factors:
            weights = weights * np.array(self.prior_factors)[:, None]
        return np.asarray(weights / reduce(np.add, weights))

    def decide(self, posteriors: Floats) -> Array:
        """The code of the class chosen for each row."""
        merits = list(posteriors if self.costs is None else -self.risks(posteriors))
        if self.threshold is not None and self.positive is not None:
            reached = posteriors[self.positive] >= self.threshold
            merits[self.positive] = np.where(reached, np.inf, -np.inf)
        return _first_greatest(merits)

    def risks(self, posteriors: Floats) -> Floats:
        """The expected cost of deciding each class."""
        costs = self.cost_matrix(len(posteriors))
        return np.asarray(reduce(np.add, map(np.multiply.outer, costs, posteriors)))

    def risk(self, posteriors: Floats, decided: Array) -> Floats:
        """The expected cost of each row's decision."""
        pairs = zip(self.cost_matrix(len(posteriors)), posteriors, strict=True)
        return np.asarray(reduce(np.add, (costs.take(decided) * shares for costs, shares in pairs)))

    def cost_matrix(self, classes: int) -> Floats:
        """Without stated costs, every mistake costs 1."""
        return 1 - np.eye(classes) if self.costs is None else np.array(self.costs)

    def doubtful(self, posteriors: Floats) -> Mask:
        """The rows to mark for review."""
        return np.asarray(posteriors.max(axis=0) < (self.reject or 0))


class Stakes(Record):
    """The settings that can be given in training, and changed when scoring or evaluating."""

    positive: Value | None = Field(
        None, description="The class of interest. Of two classes, the last in sorted order."
    )
    costs: dict[Value, float | dict[Value, float]] = Field(
        {},
        description="Decide by least expected cost. For each actual class, the cost of missing "
        "it, or of each decision. Unlisted mistakes cost 1.",
    )
    threshold: float | None = Field(
        None, ge=0, le=1, description="Decide for the positive class from this probability up."
    )
    reject: float | None = Field(
        None, ge=0, le=1, description="Mark a row for review if no class reaches this probability."
    )

    def over(self, decision: Decision, spec: Spec) -> Decision:
        """The decision with these settings in place of its own, where they are given."""
        changes: dict[str, Any] = {}
        if self.costs:
            changes |= {"costs": _cost_matrix(self.costs, spec), "threshold": None}
        if self.threshold is not None:
            changes["threshold"] = self.threshold
        if self.reject is not None:
            changes["reject"] = self.reject
        positive = positive_class(spec, self.positive, decision)
        moved = positive != decision.positive and "threshold" not in changes
        if moved and decision.threshold is not None:
            raise InputError(
                "The model's threshold is for another class. "
                "Give --threshold or --costs together with --positive."
            )
        if self.threshold is not None:
            require_positive(positive, spec)
        return decision.model_copy(update=changes | {"positive": positive})


class DecisionChanges(Stakes):
    """What can be changed after training, without fitting again."""

    prior: Literal["uniform"] | ByClass | None = Field(
        None, description="The class shares to expect now: `uniform`, or class: probability."
    )

    def over(self, decision: Decision, spec: Spec) -> Decision:
        changed = super().over(decision, spec)
        if self.prior is None:
            return changed
        return changed.model_copy(update={"prior": tuple(prior_shares(self.prior, spec).tolist())})


class DecisionSettings(Stakes):
    """How a model is to decide. The last four are fitted on rows held out from training."""

    threshold_for_precision: float | None = Field(
        None, gt=0, le=1, description="Choose the threshold that reaches this precision."
    )
    threshold_for_recall: float | None = Field(
        None, gt=0, le=1, description="Choose the threshold that reaches this recall."
    )
    threshold_for_cost: bool = Field(
        False, description="Choose the threshold with the least cost on validation rows."
    )
    calibrate: bool = Field(False, description="Correct the probabilities on validation rows.")

    @model_validator(mode="after")
    def _one_threshold(self) -> Self:
        if sum(map(bool, self._aims)) + (self.threshold is not None) > 1:
            raise ValueError("give one threshold: a number, or for a precision, recall or cost")
        return self

    @property
    def _aims(self) -> tuple[float | None, ...]:
        return self.threshold_for_precision, self.threshold_for_recall, self.threshold_for_cost

    @property
    def tunes_threshold(self) -> bool:
        return any(self._aims)


def positive_class(spec: Spec, label: Value | None, decision: Decision) -> int | None:
    """The class named, or else the model's. The default rests on names alone, never on counts."""
    if label is not None:
        return class_code(spec, label)
    return 1 if decision.positive is None and len(spec.classes) == 2 else decision.positive


def require_positive(positive: int | None, spec: Spec) -> int:
    if positive is None:
        raise InputError(
            f"A threshold needs a class of interest. Name one of {listing(spec.classes)} "
            "with --positive."
        )
    return positive


def _cost_matrix(costs: Costs, spec: Spec) -> tuple[tuple[float, ...], ...]:
    matrix = 1 - np.eye(len(spec.classes))
    for label, row in costs.items():
        actual = class_code(spec, label)
        if isinstance(row, Mapping):
            for decided, cost in row.items():
                matrix[actual, class_code(spec, decided)] = cost
        else:
            matrix[actual] *= row
    return tuple(map(tuple, matrix.tolist()))


def _first_greatest(merits: list[Floats]) -> Array:
    """`argmax` down the classes, which numpy would do one row at a time."""
    best = merits[0]
    decided = np.zeros(len(best), np.min_scalar_type(len(merits)))
    for code, merit in enumerate(merits[1:], 1):
        np.maximum(decided, (merit > best) * decided.dtype.type(code), out=decided)
        if code + 1 < len(merits):
            best = np.maximum(best, merit)
    return decided
