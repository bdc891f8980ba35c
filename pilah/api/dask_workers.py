"""Workers on a Dask cluster. Dask schedules the work, and does again what a lost worker held."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

import dask
import polars as pl
from distributed import Client, Future, KilledWorker, LocalCluster

from pilah.errors import InputError, PilahError
from pilah.notices import collecting, progress, warn
from pilah.resources import Threads

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_WAIT_SECONDS = 30
_QUEUED_PER_THREAD = 2


class DaskWorkers:
    remote = True

    def __init__(self, client: Client) -> None:
        self.client = client
        self.address: str = client.scheduler_info()["address"]
        self.count: int = sum(client.nthreads().values())

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        running: deque[Future[Any]] = deque()
        for item in items:
            # As one callable, so that Dask does not search the item for keys of its own.
            call = partial(with_warnings, partial(function, item))
            running.append(self.client.submit(call, pure=False))
            if len(running) > self.count * _QUEUED_PER_THREAD:
                yield received(running.popleft())
        while running:
            yield received(running.popleft())

    def __reduce__(self) -> tuple[type[Threads], tuple[()]]:
        """Work that was sent to a worker stays there, so that workers never wait on each other."""
        return Threads, ()


@contextmanager
def connected(address: str) -> Iterator[DaskWorkers]:
    """The workers of the scheduler at this address, or of a new cluster for `local`."""
    with ExitStack() as stack:
        if address == "local":
            progress("Starting a local Dask cluster")
            address = stack.enter_context(
                local_cluster(max(pl.thread_pool_size(), 2))
            ).scheduler_address
        try:
            client = stack.enter_context(
                Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            )
            client.wait_for_workers(1, _WAIT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot use the Dask cluster at {address!r}: {error}. Give `local`, or the "
                "address of a scheduler that has workers, such as tcp://scheduler:8786."
            ) from error
        yield DaskWorkers(client)


@contextmanager
def local_cluster(processes: int) -> Iterator[LocalCluster]:
    """Worker processes of one thread each, reachable from this machine only."""
    with (
        dask.config.set({"distributed.worker.multiprocessing-method": "spawn"}),
        LocalCluster(
            n_workers=processes,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
            env={"POLARS_MAX_THREADS": "1"},
        ) as cluster,
    ):
        yield cluster


def with_warnings(work: Callable[[], Result]) -> tuple[Result, list[str]]:
    with collecting() as warnings:
        return work(), warnings


def received(future: Any) -> Any:
    """The result of `with_warnings` on a worker, with its warnings issued here."""
    try:
        result, warnings = future.result()
    except KilledWorker as error:
        raise PilahError(
            "Several workers died on the same piece of work, most likely for lack of memory. "
            "Set --memory-limit below what one worker has."
        ) from error
    for warning in warnings:
        warn(warning)
    return result
