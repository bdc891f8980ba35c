"""Task runs on a Dask cluster, through prefect-dask."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit

from prefect import Task
from prefect.events.worker import EventsWorker
from prefect.settings import get_current_settings
from prefect_dask.task_runners import DaskTaskRunner

from pilah.api.dask_workers import DaskWorkers, received, with_warnings
from pilah.resources import Workers
from pilah.tasks import switch_off_usage_reports

Result = TypeVar("Result")

_DRAIN_SECONDS = 30


def spread(
    make_task: Callable[[Callable[..., Any], str], Task[..., Any]],
    named_work: Sequence[tuple[str, Callable[[], Result]]],
    workers: Workers,
) -> list[Result]:
    """Do each piece of work on a worker, which reports it to the server as a task run."""
    address = cast(DaskWorkers, workers).address
    if _is_loopback(get_current_settings().api.url or "") and not _is_loopback(address):
        # Other machines cannot reach this one's own server, so they work without reporting.
        return list(workers.map(operator.call, [work for _, work in named_work]))
    task = make_task(_named, "{name}")
    with DaskTaskRunner(address=address) as runner:
        runner.client.run(switch_off_usage_reports)
        futures = [runner.submit(task, {"name": name, "work": work}) for name, work in named_work]
        results = [received(future) for future in futures]
        runner.client.run(_report, on_error="ignore")
    return results


def _named(name: str, work: Callable[[], Result]) -> tuple[Result, list[str]]:
    return with_warnings(work)


def _report() -> None:
    EventsWorker.drain_all(_DRAIN_SECONDS)


def _is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1", None)
