"""Steps that are Prefect tasks inside a flow run, and plain calls outside one.

Importing Prefect takes longer than a small job does, so nothing here imports it until a flow run
has shown that it is already loaded.
"""

import inspect
import operator
import sys
from collections.abc import Callable, Iterable
from functools import cached_property, partial, update_wrapper
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar

from pilah.errors import TransientError
from pilah.resources import Workers

if TYPE_CHECKING:
    from prefect import Task

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_RETRY_DELAYS = [2.0, 10.0, 30.0]


def tracked() -> bool:
    """Whether the caller is inside a Prefect flow run."""
    context = sys.modules.get("prefect.context")
    return context is not None and context.FlowRunContext.get() is not None


class Step(Generic[Parameters, Result]):
    def __init__(self, fn: Callable[Parameters, Result], run_name: str) -> None:
        update_wrapper(self, fn)
        self.fn, self.run_name = fn, run_name

    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        if not tracked():
            return self.fn(*args, **kwargs)
        from prefect.utilities.annotations import opaque

        # Prefect would otherwise walk through, and copy, every table and model that it is handed.
        sealed = {name: opaque(value) for name, value in kwargs.items()}
        result: Result = self.task(*map(opaque, args), **sealed)
        return result

    def map(self, *iterables: Iterable[Any], workers: Workers | None = None) -> list[Result]:
        """Like the built-in `map`, with one task run for each call. A cluster shares them out."""
        calls = list(zip(*iterables, strict=True))
        if workers is None or not workers.remote:
            # In turn, since each call already keeps every core busy.
            step: Callable[..., Result] = self
            return [step(*arguments) for arguments in calls]
        work = [partial(self.run, *arguments) for arguments in calls]
        if tracked():
            from pilah.tasks.spreading import spread

            names = map(self._name_of, calls)
            return spread(self._task_of, list(zip(names, work, strict=True)), workers)
        return list(workers.map(operator.call, work))

    def run(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        """Call the function without making a task run. Unlike `fn`, this can go to a worker."""
        return self.fn(*args, **kwargs)

    def __reduce__(self) -> str:
        """A step travels to a worker as its name."""
        return self.fn.__qualname__

    def _name_of(self, arguments: tuple[Any, ...]) -> str:
        return self.run_name.format(**inspect.signature(self.fn).bind(*arguments).arguments)

    @cached_property
    def task(self) -> "Task[..., Any]":
        return self._task_of(self.fn, self.run_name)

    def _task_of(self, function: Callable[..., Any], run_name: str) -> "Task[..., Any]":
        from prefect import Task
        from prefect.cache_policies import NO_CACHE

        return Task(
            function,
            name=self.fn.__name__,
            task_run_name=run_name,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(_RETRY_DELAYS),
            retry_delay_seconds=_RETRY_DELAYS,
            retry_condition_fn=lambda task, task_run, state: isinstance(state.data, TransientError),
        )


def task(*, name: str) -> Callable[[Callable[Parameters, Result]], Step[Parameters, Result]]:
    """Make a function a step. `name` names its runs, and may cite arguments: `build {job.name}`."""
    return lambda fn: Step(fn, name)
