"""The Prefect flows `train`, `evaluate`, `score` and `pipeline`.

Each is written as a plain function in its own module, and becomes a flow when it is first asked
for here. A run that no server tracks calls the function, and so never imports Prefect.
"""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pilah.tasks import switch_off_usage_reports

if TYPE_CHECKING:
    from prefect import Flow

__all__ = ["evaluate", "pipeline", "score", "train"]

# Each flow's module, and the name of its runs.
_FLOWS = {
    "train": ("training", "train {job.target} from {job.source}"),
    "evaluate": ("evaluation", "evaluate {job.model} on {job.source}"),
    "score": ("scoring", "score {job.source} with {job.model}"),
    "pipeline": ("experiment", "run {job.title}"),
}

switch_off_usage_reports()


def body(name: str) -> Callable[[Any], Any]:
    """The plain function behind a flow."""
    function: Callable[[Any], Any] = getattr(import_module(f"{__name__}.{_FLOWS[name][0]}"), name)
    return function


def __getattr__(name: str) -> "Flow[..., Any]":
    if name not in _FLOWS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pilah.flows.tracking import as_flow

    flow = globals()[name] = as_flow(body(name), _FLOWS[name][1])
    return flow
