"""Training again as a recorded run did, to show that its model follows from its data."""

from collections.abc import Iterator
from hashlib import sha256

from pilah.api import training
from pilah.api.cluster import resources_for
from pilah.api.runs import library_versions
from pilah.arrays import Record
from pilah.errors import InputError
from pilah.jobs.train import TrainJob
from pilah.jobs.validation import validated
from pilah.notices import collecting
from pilah.workspace import RunRecord, Workspace


class Reproduction(Record):
    run_id: str
    model: str
    identical: bool
    changes: tuple[str, ...]
    """What differs from the time of the run, whether or not it reached the model."""


def recorded_job(run: RunRecord, source: str | None = None) -> TrainJob:
    """The job that gives the run's training rows and model again."""
    if run.job != "train" or not run.model:
        raise InputError(f"Run {run.id} trained no model. Choose a train run from `pilah runs`.")
    # Resources never change a model, and that run's cluster may be long gone.
    job = validated(
        TrainJob, run.config | {"cluster": None, "source": source or run.config["source"]}
    )
    if job.test:
        job = job.model_copy(update={"test_size": 0})
    return job


def reproduce_run(workspace: Workspace, run: RunRecord, source: str | None = None) -> Reproduction:
    job = recorded_job(run, source)
    assert run.model
    with collecting(), resources_for(job) as resources:  # The run has its warnings on record.
        try:
            table = training.open_training_table(job.source, job, resources)
        except InputError as error:
            raise InputError(f"{error} If the table has moved, give --source.") from error
        fingerprint = table.fingerprint()
        rebuilt = training.fit_table(table, job, resources).to_json()
    stored = workspace.models.find(run.model).path
    wanted = run.fingerprints["model"]
    changes = list(_changed_libraries(run))
    if fingerprint != run.fingerprints["source"]:
        changes.insert(0, f"The data in {table.name} has changed since the run.")
    intact = stored.is_file() and sha256(stored.read_bytes()).hexdigest() == wanted
    if not intact:
        changes.append(f"The stored file {stored} is no longer the one that the run wrote.")
    identical = intact and sha256(rebuilt).hexdigest() == wanted
    if not identical and not changes:
        changes.append(
            "The data, settings and library versions are the same. Kinds that are fitted by "
            "iteration or linear algebra can differ in their last digits between machines."
        )
    return Reproduction(run_id=run.id, model=run.model, identical=identical, changes=tuple(changes))


def _changed_libraries(run: RunRecord) -> Iterator[str]:
    for name, then in run.versions.items():
        if (now := library_versions().get(name, "absent")) != then:
            yield f"{name} was {then} and is now {now}."
