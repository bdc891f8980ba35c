"""The steps of batch scoring."""

from pathlib import Path

from pilah.api.model import resolve
from pilah.api.runs import Run
from pilah.api.scoring.checks import Findings, check_batch
from pilah.api.scoring.commit import commit_batch
from pilah.api.scoring.plan import Plan, plan_batch
from pilah.api.scoring.staging import Staged, stage_batch
from pilah.jobs.score import ScoreJob
from pilah.resources import Resources
from pilah.tasks.announcing import emit
from pilah.tasks.runtime import task


@task(name="find rows to score")
def find_rows(job: ScoreJob, run: Run, resources: Resources) -> Plan:
    """The model is loaded here, once, so a promotion cannot change it part-way."""
    with run.step("ingest"):
        model = resolve(job.model, run.workspace)
        return plan_batch(job, model, job.source, run, resources, logged=True)


@task(name="score rows")
def score_rows(plan: Plan, run: Run, folder: Path) -> Staged:
    with run.step("score"):
        return stage_batch(plan, folder)


@task(name="check drift")
def check_drift(plan: Plan, staged: Staged, run: Run) -> Findings:
    findings = check_batch(plan, staged)
    if findings.drifted or findings.stop:
        emit(
            "drift.detected",
            plan.model.name,
            run_id=run.id,
            output=plan.output.name,
            psi={d.column: d.psi for d in findings.drift if d.column in findings.drifted},
            stopped=findings.stop is not None,
        )
    return findings


@task(name="write output")
def write_output(plan: Plan, staged: Staged, findings: Findings, run: Run) -> bool:
    with run.step("write"):
        return commit_batch(plan, staged, findings, run)
