"""The scoring flow."""

from pilah.api.cluster import resources_for
from pilah.api.runs import recorded
from pilah.api.scoring.checks import Findings
from pilah.api.scoring.commit import ScoreResult, conclude
from pilah.jobs.score import ScoreJob
from pilah.tasks.announcing import publish
from pilah.tasks.score import check_drift, find_rows, score_rows, write_output
from pilah.workspace import unversioned


def score(job: ScoreJob) -> ScoreResult:
    """Score a table with a stored model, check it for drift, and write the output in one commit."""
    with recorded("score", job) as run, resources_for(job) as resources:
        plan = find_rows(job, run, resources)
        if plan.due:
            with resources.scratch.borrowed() as folder:
                staged = score_rows(plan, run, folder)
                findings = check_drift(plan, staged, run)
                if findings.stop:  # The next step will fail, and this page says why.
                    _publish(plan.model.name, findings)
                written = write_output(plan, staged, findings, run)
            result = conclude(plan, run, staged if written else None, findings)
        else:
            result = conclude(plan, run)
        _publish(result.model, result)
        return result


def _publish(model: str, findings: Findings) -> None:
    def page() -> str:
        from pilah.api.scoring.summary import batch_markdown

        return batch_markdown(findings)

    publish(f"{unversioned(model)}-batch", page)
