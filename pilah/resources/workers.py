"""Running one function over many items: on threads here, or on a cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Protocol, TypeVar

import polars as pl

Item = TypeVar("Item")
Result = TypeVar("Result")

_inside_pool: ContextVar[bool] = ContextVar("pilah_inside_pool", default=False)


class Workers(Protocol):
    """Work is handed over as picklable functions that are safe to run twice."""

    @property
    def count(self) -> int:
        """How many items run at once."""

    @property
    def remote(self) -> bool:
        """Whether items leave this process, so that data should not travel with them."""

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in the order of the items, computed only a little ahead of the reader."""


class Threads:
    """This process's threads, as many as polars uses. Nested maps run in turn."""

    remote = False

    @property
    def count(self) -> int:
        return pl.thread_pool_size()

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        listed = list(items)
        if len(listed) < 2 or _inside_pool.get():
            yield from map(function, listed)
            return
        running: deque[Future[Result]] = deque()
        try:
            for item in listed:
                context = copy_context()
                context.run(_inside_pool.set, True)
                running.append(_pool().submit(context.run, function, item))
                if len(running) > self.count:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            wait([future for future in running if not future.cancel()])


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(pl.thread_pool_size(), thread_name_prefix="pilah")
