"""The memory and workers that a job asked for."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from pilah.errors import InputError
from pilah.jobs.base import Job
from pilah.resources import Resources


@contextmanager
def resources_for(job: Job) -> Iterator[Resources]:
    resources = Resources(int(job.memory_limit)) if job.memory_limit else Resources()
    if not job.cluster:
        yield resources
        return
    try:
        from pilah.api.dask_workers import connected
    except ModuleNotFoundError as error:
        raise InputError(
            "Running on a cluster needs the `dask` extra. "
            "In Pilah's folder, run: pip install '.[dask]'"
        ) from error
    with connected(job.cluster) as workers:
        yield replace(resources, workers=workers)
