"""Checking a staged batch against the counts in its model: what to warn of, and when to stop."""

from pilah.api.scoring.plan import Plan
from pilah.api.scoring.staging import Staged
from pilah.arrays import Record
from pilah.errors import listing
from pilah.evaluation.drift import Drift, broken_columns, column_drift, prediction_drift
from pilah.notices import warn

_NAMED = 8


class Findings(Record):
    predictions: dict[str, int] = {}  # noqa: RUF012
    """The rows given each class."""
    unseen: dict[str, int] = {}  # noqa: RUF012
    """The cells whose value training never saw, for the columns that have any."""
    drift: tuple[Drift, ...] = ()
    """Of the predictions, then of each column, the largest first."""
    drifted: tuple[str, ...] = ()
    """The columns that reached the threshold for a warning."""
    stop: str | None = None
    """Why the batch must not be written."""


def check_batch(plan: Plan, staged: Staged) -> Findings:
    job, fitted, tally = plan.job, plan.scorer.fitted, staged.tally
    if tally is None:
        return Findings()
    drift = column_drift(fitted.spec, tally)
    # A changed decision rule moves the predictions on purpose.
    same_rule = all(
        getattr(fitted.decision, name) == getattr(plan.model.fitted.decision, name)
        for name in ("prior", "costs", "threshold")
    )
    if same_rule and any(plan.model.prediction_counts):
        drift.insert(0, prediction_drift(plan.model.prediction_counts, tally))
    unseen = {name: count for name, count in tally.unseen.items() if count}
    if unseen:
        counts = _some([f"{count:,} in {name!r}" for name, count in unseen.items()])
        warn(f"Some cells hold values that were unseen in training: {counts}.")
    drifted = [d for d in drift if d.exceeds(min(job.drift_warn, job.drift_stop or job.drift_warn))]
    if drifted:
        warn(f"Drift from the training rows: {_described(drifted)}.")

    stop = None
    if job.drift_stop and (severe := [d for d in drift if d.exceeds(job.drift_stop)]):
        stop = (
            f"Drift reached --drift-stop {job.drift_stop:g}: {_described(severe)}. Nothing was "
            "written. Check the source, retrain, or raise the threshold."
        )
    if not job.allow_broken and (broken := broken_columns(fitted, tally)):
        stop = (
            f"The batch looks broken: the model leans on {listing(broken)}, where the cells are "
            "all missing or unseen. Nothing was written. Check the source, or give --allow-broken."
        )
    return Findings(
        predictions=dict(zip(fitted.spec.classes, tally.decided.tolist(), strict=True)),
        unseen=unseen,
        drift=tuple(drift),
        drifted=tuple(d.column for d in drifted),
        stop=stop,
    )


def _described(drifts: list[Drift]) -> str:
    def one(drift: Drift) -> str:
        moved = abs(drift.missing - drift.missing_in_training) >= 0.05
        missing = f"; missing {drift.missing_in_training:.0%} → {drift.missing:.0%}"
        return f"{drift.column!r} (PSI {drift.psi:.2f}{missing if moved else ''})"

    return _some([one(drift) for drift in drifts])


def _some(phrases: list[str]) -> str:
    rest = len(phrases) - _NAMED
    return ", ".join(phrases[:_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")
