"""Running a flow: tracked by a Prefect server when there is one, and as a plain call when not."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Literal

from pilah import flows
from pilah.errors import PilahError
from pilah.flows.discovery import find_server
from pilah.flows.server import Home
from pilah.jobs.base import Job
from pilah.notices import warn
from pilah.tasks.runtime import tracked
from pilah.workspace import Workspace

Tracking = bool | Literal["embedded"] | None
"""None uses a server if one is found, true starts the embedded one otherwise, and false uses
none. `embedded` passes over any server but the workspace's own."""


def launch(name: str, job: Job, tracking: Tracking = None) -> Any:
    with _connection(Workspace.at(job.workspace), tracking) as connected:
        return (getattr(flows, name) if connected else flows.body(name))(job)


def subflow(name: str, job: Job) -> Any:
    """Run one flow as a part of another."""
    return (getattr(flows, name) if tracked() else flows.body(name))(job)


@contextmanager
def _connection(workspace: Workspace, tracking: Tracking) -> Iterator[bool]:
    server = find_server(workspace) if tracking in (None, True) else None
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
