"""The evaluation flow: load, ingest and evaluate."""

from pathlib import Path

from pilah.api.cluster import resources_for
from pilah.api.findings import EvaluateResult, Findings
from pilah.api.model import resolve
from pilah.api.runs import recorded
from pilah.jobs.evaluate import EvaluateJob
from pilah.tasks.evaluate import measure
from pilah.tasks.ingest import ingest_labelled


def evaluate(job: EvaluateJob) -> EvaluateResult:
    """Measure a stored model on a labelled table."""
    with recorded("evaluate", job) as run, resources_for(job) as resources:
        model = resolve(job.model, run.workspace)
        run.model = str(Path(job.model).absolute()) if job.model.endswith(".json") else model.name
        table = ingest_labelled(job, run, resources, model)
        findings = Findings(evaluation=measure(job, run, resources, model, table))
        run.details = findings.model_dump(mode="json")
    return EvaluateResult(
        run_id=run.id,
        model=model.name,
        kind=model.kind,
        metrics=run.metrics,
        warnings=tuple(run.warnings),
        findings=findings,
    )
