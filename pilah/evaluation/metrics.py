"""What an evaluation reports, and the metrics that follow from a confusion matrix."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any

import numpy as np
from pydantic import Field

from pilah.arrays import Ints, Record
from pilah.errors import unknown
from pilah.evaluation.ranking import Curve
from pilah.evaluation.statistics import wilson_interval

HIGHER_IS_BETTER = {
    "accuracy": True,
    "error_rate": False,
    "balanced_accuracy": True,
    "kappa": True,
    "precision": True,
    "recall": True,
    "f1": True,
    "roc_auc": True,
    "average_precision": True,
    "lift": True,
    "log_loss": False,
    "brier": False,
    "calibration_error": False,
    "expected_cost": False,
    "actual_cost": False,
    "cost_per_row": False,
    "review_rate": False,
    "unreviewed_accuracy": True,
}
"""The metrics by which a model can be gated or ranked."""


class ClassMetrics(Record):
    """One class against the rest."""

    label: str
    rows: int
    precision: float | None
    recall: float | None
    f1: float | None
    roc_auc: float | None = None
    average_precision: float | None = None
    lift: float | None = None


class CalibrationBin(Record):
    """Rows with about the same stated probability, and how often it came true."""

    rows: int
    predicted: float
    observed: float


class Evaluation(Record):
    """A model's metrics on some labelled rows. A metric that they leave undefined is None.

    From `precision` to `lift`, each is the positive class's, or else the mean over the classes.
    """

    rows: int
    accuracy: float
    accuracy_interval: tuple[float, float]
    error_rate: float
    error_rate_interval: tuple[float, float]
    training_error_rate: float | None = None
    """Filled in by training, which has those rows."""
    baseline_accuracy: float
    """That of always answering with the commonest class in training."""
    balanced_accuracy: float
    kappa: float | None
    positive: str | None
    precision: float | None
    recall: float | None
    f1: float | None
    roc_auc: float | None
    average_precision: float | None
    lift: float | None
    log_loss: float
    brier: float
    brier_standard_error: float
    calibration_error: float
    expected_cost: float | None = None
    """The total that the model's own probabilities foretold, if it has costs."""
    actual_cost: float | None = None
    cost_per_row: float | None = None
    review_rate: float | None = None
    unreviewed_accuracy: float | None = None

    classes: tuple[str, ...] = Field(repr=False)
    confusion: tuple[tuple[int, ...], ...] = Field(repr=False)
    """Rows by actual class, then decided class."""
    per_class: tuple[ClassMetrics, ...] = Field(repr=False)
    curves: tuple[Curve, ...] = Field(repr=False)
    """The positive class's, or else those of the commonest classes."""
    calibration: tuple[CalibrationBin, ...] = Field(repr=False)
    """Of the positive class's probability, or else of each row's greatest."""

    def metrics(self) -> dict[str, Any]:
        """Everything but the curves, as JSON."""
        return self.model_dump(mode="json", exclude={"curves", "calibration"})


def known_metric(name: str) -> str:
    if name not in HIGHER_IS_BETTER:
        raise unknown("metric", name, HIGHER_IS_BETTER)
    return name


def overall_metrics(confusion: Ints) -> dict[str, Any]:
    rows, right = int(confusion.sum()), int(confusion.trace())
    actual, decided = confusion.sum(axis=1), confusion.sum(axis=0)
    by_chance = sum(a * d for a, d in zip(actual.tolist(), decided.tolist(), strict=True))
    return {
        "rows": rows,
        "accuracy": right / rows,
        "accuracy_interval": wilson_interval(right, rows),
        "error_rate": (rows - right) / rows,
        "error_rate_interval": wilson_interval(rows - right, rows),
        "balanced_accuracy": fmean(np.diag(confusion)[actual > 0] / actual[actual > 0]),
        "kappa": ratio(right * rows - by_chance, rows**2 - by_chance),
    }


def class_metrics(confusion: Ints, code: int) -> dict[str, Any]:
    right, actual, decided = confusion[code, code], confusion[code].sum(), confusion[:, code].sum()
    return {
        "rows": int(actual),
        "precision": ratio(right, decided),
        "recall": ratio(right, actual),
        "f1": ratio(2 * right, actual + decided),
    }


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def defined_mean(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None
