"""Putting a staged batch into its output, and its log into the workspace."""

from pathlib import Path
from typing import Any

from pydantic import Field

from pilah.api.runs import Run, redact
from pilah.api.scoring.checks import Findings
from pilah.api.scoring.plan import Plan
from pilah.api.scoring.staging import Staged
from pilah.errors import InputError
from pilah.models.decision import DecisionChanges
from pilah.notices import progress
from pilah.tables import Reading
from pilah.workspace.score_log import Header, ScoreLog


class ScoreResult(Findings):
    run_id: str
    model: str
    rows: int
    """The rows written."""
    output: str
    skipped: bool
    """Whether the output was already up to date."""
    warnings: tuple[str, ...]
    preview: tuple[dict[str, Any], ...] = Field((), exclude=True, repr=False)
    """The first few scored rows."""


def commit_batch(plan: Plan, staged: Staged, findings: Findings, run: Run) -> bool:
    """False if another run has meanwhile committed the same batch."""
    run.details |= findings.model_dump(mode="json")
    if findings.stop:
        raise InputError(findings.stop)
    progress(f"Writing {plan.output.name}")
    log = ScoreLog(run.workspace)
    if plan.scorer.logged and plan.rows.height:
        # Before the commit, which may take the earlier runs out of the ledger.
        log.confirm({entry.run_id for entry in plan.contents.ledger})
        if staged.log.exists():  # A retry has moved it already.
            log.propose(_header(plan, run), staged.log)
    return plan.output.commit(plan.write, staged.files)


def conclude(
    plan: Plan, run: Run, staged: Staged | None = None, findings: Findings | None = None
) -> ScoreResult:
    """Settle the log and the run's record. Without `staged`, the batch was not written."""
    if plan.scorer.logged:
        log = ScoreLog(run.workspace)
        log.confirm({run.id} if staged else {entry.run_id for entry in plan.contents.ledger})
        log.withdraw(run.id)
        if plan.job.log_days:
            log.expire(plan.model.name, plan.job.log_days)
    result = ScoreResult(
        **dict(findings or Findings()),
        run_id=run.id,
        model=plan.model.name,
        rows=plan.rows.height if staged else 0,
        output=plan.output.name,
        skipped=staged is None,
        warnings=tuple(run.warnings),
        preview=tuple(staged.preview.to_dicts()) if staged and staged.preview is not None else (),
    )
    run.metrics = {"rows": result.rows}
    run.details |= {"batch": plan.write.entry.batch, "output": result.output, "skipped": not staged}
    return result


def _header(plan: Plan, run: Run) -> Header:
    job, location = plan.job, plan.source.location
    source = location and (str(location) if location.remote else str(Path.cwd() / str(location)))
    reference = str(Path(job.model).absolute()) if job.model.endswith(".json") else plan.model.name
    return Header(
        run_id=run.id,
        scored_at=run.started_at,
        model=plan.model.name,
        model_reference=reference,
        model_digest=run.fingerprints["model"],
        target=plan.scorer.fitted.spec.target,
        decision=job.part(DecisionChanges).model_dump(mode="json", exclude_defaults=True),
        source=redact(source),
        reading=redact(job.part(Reading).model_dump(mode="json", exclude_defaults=True)),
        key=plan.scorer.key,
        hashed=plan.scorer.watched,
        output=plan.output.name,
        rows=plan.rows.height,
    )
