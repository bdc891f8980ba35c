"""Tasks that measure a model and publish its metrics."""

from pilah.api import assessment
from pilah.api.model import Model
from pilah.api.runs import Run
from pilah.evaluation import Evaluation
from pilah.jobs.evaluate import EvaluateJob
from pilah.jobs.train import TrainJob
from pilah.resources import Resources
from pilah.rows import Labelled
from pilah.tables import Source
from pilah.tasks.announcing import publish
from pilah.tasks.runtime import task
from pilah.workspace import unversioned


@task(name="evaluate {model.kind}")
def assess(
    job: TrainJob, run: Run, rows: Labelled, model: Model
) -> tuple[Evaluation | None, Evaluation]:
    """The metrics on the test rows and on the training rows."""
    with run.step("evaluate"):
        tested, trained = assessment.assess(model, rows)
    if tested:
        _report(tested, run, f"{job.model_name}-metrics")
    return tested, trained


@task(name="evaluate {model.name}")
def measure(
    job: EvaluateJob, run: Run, resources: Resources, model: Model, table: Source
) -> Evaluation:
    with run.step("evaluate"):
        evaluation = assessment.measure(model, table, job, resources)
    _report(evaluation, run, f"{unversioned(model.name)}-evaluation")
    return evaluation


def _report(evaluation: Evaluation, run: Run, key: str) -> None:
    def page() -> str:
        from pilah.report.artifacts import evaluation_markdown  # Drawing is slow to import.

        return evaluation_markdown(evaluation)

    run.metrics = evaluation.metrics()
    publish(key, page)
