"""The task that divides a table into training and test rows."""

from pilah.api import training
from pilah.api.runs import Run
from pilah.jobs.train import TrainJob
from pilah.resources import Resources
from pilah.tables import Source
from pilah.tasks.runtime import task


@task(name="split {table.height:,} rows")
def split(
    job: TrainJob, run: Run, resources: Resources, table: Source, test: Source | None
) -> training.Divided:
    with run.step("split"):
        return training.divide(table, job, resources, test)
