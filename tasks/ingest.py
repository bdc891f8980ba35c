"""Tasks that open tables and note their fingerprints in the run's record."""

from pilah.api import assessment, training
from pilah.api.model import Model
from pilah.api.runs import Run
from pilah.jobs.evaluate import EvaluateJob
from pilah.jobs.train import TrainJob
from pilah.notices import progress, warn
from pilah.resources import Resources
from pilah.tables import Source
from pilah.tasks.runtime import task


@task(name="ingest for {job.model_name}")
def ingest(job: TrainJob, run: Run, resources: Resources) -> tuple[Source, Source | None]:
    """The labelled table, and the separate test table if there is one."""
    with run.step("ingest"):
        table, test = training.open_training_table(job.source, job, resources), None
        _fingerprint(table, run, "source")
        if job.test:
            test = training.open_test_table(job.test, job, table, resources)
            _fingerprint(test, run, "test")
            if run.fingerprints["test"] == run.fingerprints["source"]:
                warn("The test table is the training table, so the metrics flatter the model.")
            else:
                training.warn_of_shared_keys(table, test, job.key, resources)
        return table, test


@task(name="ingest for {model.name}")
def ingest_labelled(job: EvaluateJob, run: Run, resources: Resources, model: Model) -> Source:
    with run.step("ingest"):
        table = assessment.open_labelled(model, job.source, job, resources)
        _fingerprint(table, run, "source")
        return table


def _fingerprint(table: Source, run: Run, role: str) -> None:
    progress(f"Fingerprinting {table.name}")
    run.fingerprints[role] = table.fingerprint()
