"""The client side of Prefect: making flows of plain functions, and talking to a server."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import httpx
from prefect import Flow, get_client, settings
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogHandler, APILogWorker, PrefectConsoleHandler

from pilah.flows.server import HOST, Server
from pilah.notices import logger
from pilah.tasks.runtime import tracked

_DRAIN_SECONDS = 30
_CONSOLE_LEVEL = "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"

# Progress goes to the log of the run that makes it.
_run_log = APILogHandler()
_run_log.addFilter(lambda record: tracked())
logger.addHandler(_run_log)
logger.setLevel(logging.INFO)


def as_flow(function: Callable[[Any], Any], run_name: str) -> Flow[..., Any]:
    # Its module is `pilah.flows`, so that a deployment made from it finds the flow again.
    @wraps(function)
    def logged(job: Any) -> Any:
        result = function(job)
        for warning in result.warnings:
            logger.warning("%s", warning)
        return result

    logged.__module__ = __package__
    name = f"pilah-{function.__name__}"
    return Flow(logged, name=name, flow_run_name=run_name, persist_result=False)


@contextmanager
def connected(server: Server) -> Iterator[None]:
    """Send runs to this server. All their logs and events have left when the block ends."""
    updates: dict[Any, Any] = {settings.PREFECT_API_URL: server.api_url}
    if server.password:
        updates |= {settings.PREFECT_API_AUTH_STRING: server.password, settings.PREFECT_API_KEY: ""}
        # A proxy could not reach our loopback, and should not see the password.
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or HOST
        os.environ["no_proxy"] = direct if HOST in direct else f"{direct},{HOST}"
    with settings.temporary_settings(updates):
        try:
            yield
        finally:
            APILogWorker.drain_all(_DRAIN_SECONDS)
            EventsWorker.drain_all(_DRAIN_SECONDS)


def fault() -> str | None:
    """Why the server cannot be used, if it cannot."""
    url = httpx.URL(settings.PREFECT_API_URL.value()).copy_with(userinfo=b"")
    try:
        with get_client(sync_client=True) as client:
            client.hello()
    except (httpx.HTTPError, RuntimeError) as error:
        return f"The Prefect server at {url} cannot be used ({str(error).splitlines()[0]})."
    return None


@contextmanager
def quiet() -> Iterator[None]:
    """Keep Prefect's log lines off the terminal. They still reach the server."""

    def wanted(record: logging.LogRecord) -> bool:
        return os.environ.get("PILAH_DEBUG") == "prefect"

    consoles = [each for each in logging.root.handlers if isinstance(each, PrefectConsoleHandler)]
    for console in consoles:
        console.addFilter(wanted)
    # Processes started in the block, such as Dask workers, read this.
    inherited = _CONSOLE_LEVEL in os.environ
    os.environ.setdefault(_CONSOLE_LEVEL, "CRITICAL")
    try:
        yield
    finally:
        if not inherited:
            del os.environ[_CONSOLE_LEVEL]
        for console in consoles:
            console.removeFilter(wanted)
