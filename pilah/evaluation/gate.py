"""Whether a model is good enough to go live: on its own, and beside the one that is live."""

from collections.abc import Mapping
from functools import partial
from math import hypot, sqrt
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from pilah.arrays import Floats, Record
from pilah.columns import Batch
from pilah.evaluation.metrics import Evaluation, known_metric
from pilah.evaluation.statistics import p_text, t_test
from pilah.evaluation.tally import scored_blocks
from pilah.models.fitted import Fitted
from pilah.models.losses import brier_losses
from pilah.rows import Rows

LEVEL = 0.05
"""A two-sided p-value below this is significant."""

_ONE_SIDED_Z = 1.645
_TOO_NOISY = 0.1
"""With a standard error above this, an honest test of AUC would stop useful models too."""
_LOSS_STEPS = 1 << 20


class Gate(Record):
    """Bounds on the test metrics. With none, ROC AUC must be above chance."""

    min_accuracy: float | None = Field(
        None, ge=0, le=1, description="Promote only with at least this accuracy on the test rows."
    )
    at_least: dict[str, float] = Field({}, description="Lower bounds on metrics: roc_auc=0.8.")
    at_most: dict[str, float] = Field({}, description="Upper bounds on metrics: log_loss=0.4.")

    @field_validator("at_least", "at_most")
    @classmethod
    def _check_names(cls, bounds: dict[str, float]) -> dict[str, float]:
        return {known_metric(name): bound for name, bound in bounds.items()}

    def failures(self, evaluation: Evaluation) -> list[str]:
        """Each bound that the model misses, in words."""
        floors = [] if self.min_accuracy is None else [("accuracy", self.min_accuracy)]
        bounds = [(name, bound, "below") for name, bound in [*floors, *self.at_least.items()]]
        bounds += [(name, bound, "above") for name, bound in self.at_most.items()]
        if not bounds:
            return _no_better_than_chance(evaluation)
        failures = []
        for name, bound, side in bounds:
            value = getattr(evaluation, name)
            if value is None:
                failures.append(f"{name} is undefined here, so it cannot meet its bound {bound:g}.")
            elif value < bound if side == "below" else value > bound:
                failures.append(f"{name} is {value:.6g}, {side} the bound {bound:g}.")
        return failures


def significantly_worse(new: Fitted, new_rows: Rows, live: Fitted, live_rows: Rows) -> str | None:
    """Why the new model is worse, by a paired test of each row's Brier score; None if it is not.

    Both sets are the same rows, chunked alike, each encoded by its own model's spec.
    """
    pairs = zip(
        new_rows.map(partial(_losses, new), new.features),
        live_rows.map(partial(_losses, live), live.features),
        strict=True,
    )
    rows = total = squares = 0
    live_total = 0.0
    for ours, theirs in pairs:
        steps = np.rint((ours - theirs) * _LOSS_STEPS).astype(np.int64)
        rows, live_total = rows + len(steps), live_total + theirs.sum()
        total, squares = total + int(steps.sum()), squares + int((steps**2).sum())
    if rows < 2 or total <= 0:
        return None
    error = sqrt((squares * rows - total**2) / (rows - 1) / rows**2)
    if (p_value := t_test(total / rows, error, rows - 1)) >= LEVEL:
        return None
    return (
        f"Its Brier score is {(live_total + total / _LOSS_STEPS) / rows:.4f}, against the live "
        f"model's {live_total / rows:.4f} on the same {rows:,} rows ({p_text(p_value)})."
    )


def worse_than_recorded(evaluation: Evaluation, recorded: Mapping[str, Any]) -> str | None:
    """The same question, from the `Evaluation.metrics()` that the live model had on other rows."""
    difference = evaluation.brier - recorded["brier"]
    error = hypot(evaluation.brier_standard_error, recorded["brier_standard_error"])
    p_value = t_test(difference, error, min(evaluation.rows, recorded["rows"]) - 1)
    if difference <= 0 or p_value >= LEVEL:
        return None
    return (
        f"Its Brier score is {evaluation.brier:.4f}, against the {recorded['brier']:.4f} "
        f"recorded for the live model ({p_text(p_value)})."
    )


def _losses(fitted: Fitted, batch: Batch) -> Floats:
    blocks = scored_blocks(fitted, batch)
    return np.concatenate([[], *(brier_losses(s.posteriors, b.labels) for b, s in blocks)])


def _no_better_than_chance(evaluation: Evaluation) -> list[str]:
    rows, auc = evaluation.rows, evaluation.roc_auc
    if auc is None:
        if evaluation.accuracy >= 1 / len(evaluation.classes):
            return []
        return [f"accuracy is {evaluation.accuracy:.4f}, below chance, and roc_auc is undefined."]
    judged = [each for each in evaluation.per_class if evaluation.positive in (None, each.label)]
    sizes = [each.rows for each in judged if each.rows]
    # Mann and Whitney's variance for a blind ranking. K classes have K - 1 free AUCs to average.
    variance = sum((rows + 1) / (12 * size * (rows - size)) for size in sizes)
    error = sqrt(variance / (len(sizes) * max(len(sizes) - 1, 1)))
    chance = 0.5 + (_ONE_SIDED_Z * error if error <= _TOO_NOISY else 0)
    if auc > chance:
        return []
    return [
        f"roc_auc is {auc:.4f}, no better than chance, which reaches {chance:.4f} on {rows:,} "
        "rows. Add rows or more telling columns, or set your own bound with --min-accuracy."
    ]
