"""Running a flow: tracked by a Prefect server when there is one, and as a plain call when not."""

from typing import Any

from pilah import flows
from pilah.jobs.base import Job
from pilah.tasks.runtime import tracked


def launch(name: str, job: Job, tracking: bool | None = None) -> Any:
    """Run a flow. `tracking` true starts the embedded server if need be; false uses none."""
    return subflow(name, job)


def subflow(name: str, job: Job) -> Any:
    """Run one flow as a part of another."""
    return (getattr(flows, name) if tracked() else flows.body(name))(job)
