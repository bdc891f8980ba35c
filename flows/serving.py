"""Serving a project: the workspace's Prefect server, the project's deployments, and their workers.

The deployments are made by `prefect deploy` and run by Prefect's process worker, just as on a
team's own server, so prefect.yaml means the same in both places.
"""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from prefect import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.responses import DeploymentResponse
from prefect.settings import PREFECT_WORKER_QUERY_SECONDS, get_current_settings, temporary_settings
from prefect.workers.process import ProcessWorker
from pydantic import BaseModel

from pilah.errors import InputError, PilahError
from pilah.flows import tracking
from pilah.flows.server import Home, Server
from pilah.jobs.documents import read_yaml
from pilah.jobs.validation import dotted, validated
from pilah.notices import progress

_ERROR_LINES = 6
_POLL_SECONDS = 2  # So that a run started from a form begins while its author is watching.


class _Pool(BaseModel):
    name: str


class _Deployment(BaseModel):
    name: str
    work_pool: _Pool


class _Project(BaseModel):
    """The little that we need of prefect.yaml. Prefect reads the rest."""

    deployments: list[_Deployment]


def serve(
    home: Home,
    project_file: Path | None,
    port: int,
    announce: Callable[[Server, Sequence[DeploymentResponse]], None],
) -> None:
    """Serve until Ctrl-C or SIGTERM, and announce the deployments once they are in place."""
    project = _Project(deployments=[])
    if project_file:
        document = read_yaml(project_file)
        project = validated(_Project, document, lambda at: f"{dotted(at)} in {project_file}")
    pools = {deployment.work_pool.name for deployment in project.deployments}
    os.environ["PILAH_WORKSPACE"] = str(home.workspace.root)  # For the runs that workers start.
    with (
        _until_stopped(),
        tracking.quiet(),
        home.serving(port) as (server, process),
        tracking.connected(server),
        temporary_settings(set_defaults={PREFECT_WORKER_QUERY_SECONDS: _POLL_SECONDS}),
    ):
        announce(server, _deploy(project_file, project, pools) if project_file and pools else [])
        progress("")
        asyncio.run(_work(pools, lambda: process.poll() is None))
        if process.poll() is not None:
            raise PilahError(f"The Prefect server stopped by itself. {home.log} may say why.")


@contextmanager
def _until_stopped() -> Iterator[None]:
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _deploy(file: Path, project: _Project, pools: set[str]) -> list[DeploymentResponse]:
    """Make the server's deployments in these pools the same as the file's."""
    progress(f"Deploying {file}")
    template = ProcessWorker.get_default_base_job_template()
    template["variables"]["properties"]["stream_output"]["default"] = False
    names = {deployment.name for deployment in project.deployments}
    with get_client(sync_client=True) as client:
        for name in pools:
            pool = WorkPoolCreate(name=name, type="process", base_job_template=template)
            client.create_work_pool(pool, overwrite=True)
        _prefect_deploy(file)
        deployments = [each for each in client.read_deployments() if each.work_pool_name in pools]
        for deployment in deployments:
            if deployment.name not in names:  # Or it would go on firing after it was removed.
                client.delete_deployment(deployment.id)
    return [deployment for deployment in deployments if deployment.name in names]


def _prefect_deploy(file: Path) -> None:
    settings = get_current_settings().to_environment_variables(exclude_unset=True)
    # -P keeps the user's own modules from hiding installed ones.
    command = [
        sys.executable,
        "-P",
        "-m",
        "prefect",
        "deploy",
        "--all",
        "--prefect-file",
        file.name,
    ]
    finished = subprocess.run(
        command,
        cwd=file.parent,
        env={**os.environ, **settings, "PREFECT_CLI_PROMPT": "false", "COLUMNS": "200"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if finished.returncode:
        said = "\n".join(finished.stdout.strip().splitlines()[-_ERROR_LINES:])
        raise InputError(f"Prefect cannot deploy {file}:\n{said}")


async def _work(pools: set[str], server_is_up: Callable[[], bool]) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with asyncio.TaskGroup() as group:
        workers = [group.create_task(ProcessWorker(pool).start(printer=_ignore)) for pool in pools]
        while server_is_up() and not stop.is_set():
            await asyncio.sleep(0.2)
        for worker in workers:
            worker.cancel()


def _ignore(message: object) -> None:
    pass
