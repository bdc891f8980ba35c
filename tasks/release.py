"""Tasks that store a model and put it through the gate."""

from pilah.api import promotion
from pilah.api.promotion import Challenger, Ruling
from pilah.api.runs import Run
from pilah.jobs.train import TrainJob
from pilah.tasks.announcing import emit
from pilah.tasks.runtime import task
from pilah.workspace import Version


@task(name="store {job.model_name}")
def store(job: TrainJob, run: Run, new: Challenger) -> Version:
    with run.step("store"):
        return promotion.store(job, run, new)


@task(name="gate {version}")
def gate(job: TrainJob, run: Run, new: Challenger, version: Version) -> Ruling:
    with run.step("gate"):
        ruling = promotion.gate(job, run, new, version)
    if ruling.rejected:
        run.status = "rejected"
        emit("gate.failed", str(version), run_id=run.id, reasons=ruling.reasons)
    elif ruling.promoted:
        emit("model.promoted", str(version), run_id=run.id, reasons=ruling.reasons)
    return ruling
