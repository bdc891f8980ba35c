"""Making a Prefect flow of a plain function, with named runs and progress in the run's log."""

import logging
from collections.abc import Callable
from typing import Any

from prefect import Flow, get_run_logger

from pilah.notices import logger
from pilah.tasks.runtime import tracked


class _RunLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if tracked():
            get_run_logger().log(record.levelno, "%s", record.getMessage())


logger.setLevel(logging.INFO)
logger.addHandler(_RunLog())


def as_flow(function: Callable[[Any], Any]) -> Flow[..., Any]:
    return Flow(function, name=f"pilah-{function.__name__}", persist_result=False)
