"""Running a flow: tracked by a Prefect server when there is one, and as a plain call when not."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from pilah import flows
from pilah.errors import PilahError
from pilah.flows.server import Home, find_server
from pilah.jobs.base import Job
from pilah.notices import warn
from pilah.tasks.runtime import tracked
from pilah.workspace import Workspace


def launch(name: str, job: Job, tracking: bool | None = None) -> Any:
    """Run a flow. With `tracking`, on the embedded server if need be; without, on none."""
    with _connection(Workspace.at(job.workspace), tracking) as connected:
        return (getattr(flows, name) if connected else flows.body(name))(job)


def subflow(name: str, job: Job) -> Any:
    """Run one flow as a part of another."""
    return (getattr(flows, name) if tracked() else flows.body(name))(job)


@contextmanager
def _connection(workspace: Workspace, tracking: bool | None) -> Iterator[bool]:
    server = None if tracking is False else find_server(workspace)
    if not (server or tracking):
        yield False
        return
    from pilah.flows import tracking as client

    with client.quiet(), ExitStack() as stack:
        server = server or stack.enter_context(Home(workspace).embedded())
        stack.enter_context(client.connected(server))
        fault = client.fault()
        if fault and tracking:
            raise PilahError(f"{fault} Start it, or run with --no-prefect.")
        if fault:
            warn(f"{fault} This run was recorded in the workspace only.")
        yield not fault
