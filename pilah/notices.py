"""How deep code reports warnings and progress without printing."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collected: ContextVar[list[str] | None] = ContextVar("pilah_warnings", default=None)

logger = logging.getLogger("pilah")


class PilahWarning(UserWarning):
    """The job went on, but its owner should know this."""


def warn(message: str) -> None:
    """Add to the warnings being collected or, with no collector, issue a `PilahWarning`."""
    collected = _collected.get()
    if collected is None:
        warnings.warn(message, PilahWarning, stacklevel=2)
    elif message not in collected:
        collected.append(message)


@contextmanager
def collecting() -> Iterator[list[str]]:
    """Gather the block's warnings, each once, instead of passing them on."""
    collected: list[str] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


def progress(message: str) -> None:
    """Say what a long step is doing now. The command line and Prefect listen to the logger."""
    logger.info("%s", message)
