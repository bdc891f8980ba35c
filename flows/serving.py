"""Serving a project: the workspace's Prefect server, the project's deployments, and their workers.

The deployments are made by `prefect deploy` and run by Prefect's process worker, just as on a
team's own server, so prefect.yaml means the same in both places.
"""

import asyncio
import os
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from prefect.client.schemas.responses import DeploymentResponse
from prefect.settings import PREFECT_WORKER_QUERY_SECONDS, temporary_settings
from prefect.workers.process import ProcessWorker

from pilah.errors import PilahError
from pilah.flows import tracking
from pilah.flows.deploying import deploy, read_pools
from pilah.flows.recovery import end_interrupted_runs
from pilah.flows.server import Home, Server
from pilah.notices import progress

_POLL_SECONDS = 2  # So that a run started from a form begins while its author is watching.


def serve(
    home: Home,
    project_file: Path | None,
    port: int,
    announce: Callable[[Server, Sequence[DeploymentResponse]], None],
) -> None:
    """Serve until Ctrl-C or SIGTERM, and announce the deployments once they are in place."""
    pools = read_pools(project_file) if project_file else {}
    os.environ["PILAH_WORKSPACE"] = str(home.workspace.root)  # For the runs that workers start.
    began = datetime.now(UTC)
    with (
        _until_stopped(),
        tracking.quiet(),
        home.serving(port) as (server, process),
        tracking.connected(server),
        temporary_settings(set_defaults={PREFECT_WORKER_QUERY_SECONDS: _POLL_SECONDS}),
    ):
        deployments = deploy(project_file, pools) if project_file and pools else []
        end_interrupted_runs(deployments, began)
        announce(server, deployments)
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


async def _work(pools: Iterable[str], server_is_up: Callable[[], bool]) -> None:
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
