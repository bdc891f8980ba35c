"""What training and evaluation find: kept in the run's record, and returned by the flows."""

from pathlib import Path
from typing import Any

from pilah.arrays import Record
from pilah.columns.survey import Verdict
from pilah.evaluation import Evaluation
from pilah.evaluation.selection import Leaderboard


class Findings(Record):
    """The `details` of a run's record."""

    evaluation: Evaluation | None = None
    """On the test rows, if there were any."""
    training: Evaluation | None = None
    """On the training rows, or a sample of them."""
    leaderboard: Leaderboard | None = None
    verdicts: dict[str, Verdict] = {}  # noqa: RUF012
    notes: tuple[str, ...] = ()
    promoted: bool = False
    decision: tuple[str, ...] = ()
    """Why the model went live or did not, in sentences."""
    model_path: Path | None = None


class EvaluateResult(Record):
    run_id: str
    model: str
    kind: str
    metrics: dict[str, Any] | None
    warnings: tuple[str, ...]
    findings: Findings


class TrainResult(EvaluateResult):
    model_path: Path
    promoted: bool
    rejected: bool
    """Whether the quality gate stopped it."""
