"""Fitting the parts of a decision rule that need rows the classifier has not seen."""

from dataclasses import dataclass

import numpy as np

from pilah.arrays import Array, Floats
from pilah.columns import Spec
from pilah.errors import InputError
from pilah.models.calibration import calibrate
from pilah.models.decision import Decision, DecisionSettings, require_positive
from pilah.models.thresholds import Cutoffs
from pilah.notices import warn
from pilah.rows import Rows

_VALIDATION_SHARE = 0.25
_MOST_VALIDATION_ROWS = 250_000
_MOST_VALIDATION_CELLS = 4_000_000


@dataclass(frozen=True)
class Validation:
    """What the classifier said of the held-out rows, beside the truth."""

    posteriors: Floats
    labels: Array
    weights: Floats


def hold_out(settings: DecisionSettings, rule: Decision, rows: Rows) -> tuple[Rows, Rows | None]:
    """The rows for the classifier, and those to tune the rule on if the settings need any."""
    if not (settings.calibrate or settings.tunes_threshold):
        return rows, None
    most = min(_MOST_VALIDATION_ROWS, _MOST_VALIDATION_CELLS // len(rows.spec.classes))
    training, validation = rows.holdout(min(_VALIDATION_SHARE, most / rows.height))
    enough = all(np.count_nonzero(side.class_totals) > 1 for side in (training, validation))
    if settings.tunes_threshold:
        enough &= validation.class_totals[require_positive(rule.positive, rows.spec)] > 0
    if not enough:
        raise InputError(
            "There are too few rows of some class to calibrate or choose a threshold on. "
            "Add rows, or give --threshold or --costs instead."
        )
    return training, validation


def tune(
    settings: DecisionSettings, rule: Decision, validation: Validation, spec: Spec
) -> tuple[Decision, list[str]]:
    """The rule with its calibration and threshold, and a note on each."""
    changes, notes = dict(rule), []
    held = f"{len(validation.labels):,} validation rows"
    if settings.calibrate:
        # Weighted to the classifier's prior, or calibrating would undo a prior or class weight.
        totals = np.bincount(validation.labels, validation.weights, len(spec.classes))
        factors = np.array(rule.trained_prior)[validation.labels] / totals[validation.labels]
        weights = validation.weights * factors
        changes["calibration"] = calibrate(validation.posteriors, validation.labels, weights)
        notes.append(f"Probabilities were calibrated on {held}.")
    if settings.tunes_threshold:
        positive = require_positive(rule.positive, spec)
        cutoffs = _cutoffs(Decision(**changes), positive, validation)
        cut = _choose(settings, cutoffs)
        changes["threshold"] = float(cutoffs.thresholds[cut])
        notes.append(
            f"Decides {spec.classes[positive]!r} from a probability of {changes['threshold']:.4g}, "
            f"which had precision {cutoffs.precision[cut]:.1%} and recall "
            f"{cutoffs.recall[cut]:.1%} on {held}."
        )
    return Decision(**changes), notes


def _cutoffs(rule: Decision, positive: int, validation: Validation) -> Cutoffs:
    posteriors, labels = rule.adjust(validation.posteriors), validation.labels
    otherwise = rule.model_copy(update={"threshold": np.inf}).decide(posteriors)
    costs = rule.cost_matrix(len(posteriors))
    savings = costs[labels, otherwise] - costs[labels, positive]
    return Cutoffs.of(posteriors[positive], labels == positive, validation.weights, savings)


def _choose(settings: DecisionSettings, cutoffs: Cutoffs) -> int:
    if settings.threshold_for_recall:
        return cutoffs.for_recall(settings.threshold_for_recall)
    if aim := settings.threshold_for_precision:
        if (best := cutoffs.precision.max()) < aim:
            warn(f"No threshold reaches a precision of {aim:.1%}; the one chosen has {best:.1%}.")
        return cutoffs.for_precision(aim)
    cheapest = cutoffs.for_cost()
    if not cutoffs.recall[cheapest]:
        warn(
            "No threshold costs less than never deciding for the positive class. "
            "If missing it is the worse mistake, say so with --costs."
        )
    return cheapest
