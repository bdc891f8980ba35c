"""Everything that the command line prints. No markup is read, and no escape code gets through."""

import json
import logging
import re
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import cycle
from shutil import get_terminal_size
from typing import Any, TextIO

from pydantic_core import to_json

from pilah.notices import logger

GATE_FAILED = 3
"""The exit status of a model that was trained but stopped by the quality gate."""

# Control characters other than tab and newline, and those that reverse the direction of text.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_ERASE_LINE = "\r\x1b[K"
_SPIN_SECONDS = 0.2
_LIST_SECONDS = 2


@dataclass(frozen=True)
class Outcome:
    """What a command has to say: `text` for people, or `data` with `--json`."""

    text: str
    data: Mapping[str, Any] = field(default_factory=dict)
    """Anything that pydantic can write. Its `warnings` also go to standard error."""
    status: int = 0
    verbatim: bool = False
    """The text is a document, such as SQL, which must reach a file or pipe unchanged."""


def say(text: str, stream: TextIO | None = None) -> None:
    """Print text with its control characters, and any that the stream lacks, spelled out."""
    stream = stream or sys.stdout
    visible = _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)
    encoding = stream.encoding or "utf-8"
    print(visible.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def prose_stream(as_json: bool) -> TextIO:
    return sys.stderr if as_json else sys.stdout


def conclude(outcome: Outcome, as_json: bool) -> None:
    if as_json:
        _print_json(outcome.data)
    elif outcome.verbatim and not sys.stdout.isatty():
        print(outcome.text.removesuffix("\n"), flush=True)
    elif outcome.text:
        say(outcome.text.removesuffix("\n"))


def caution(warnings: Iterable[str]) -> None:
    for warning in dict.fromkeys(warnings):
        say(f"Warning: {warning}", sys.stderr)


def fail(message: str, status: int, as_json: bool) -> None:
    say(f"Error: {message}", sys.stderr)
    if as_json:
        _print_json({"error": message, "exit_status": status})


def _print_json(data: Mapping[str, Any]) -> None:
    strict = json.loads(to_json(dict(data), inf_nan_mode="null"))
    print(json.dumps(strict, indent=2), flush=True)


class _Progress(logging.Handler):
    """Shows the latest message at intervals, so that quick jobs and quick steps stay silent."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self.stream, self.message, self.finished = stream, "", threading.Event()

    def emit(self, record: logging.LogRecord) -> None:
        self.message = record.getMessage()

    def spin(self) -> None:
        marks, drawn = cycle("|/-\\"), False
        while not self.finished.wait(_SPIN_SECONDS):
            line = _CONTROLS.sub("", " ".join(self.message.split()))
            if line or drawn:
                shown = f"{next(marks)} {line}"[: get_terminal_size().columns - 1] if line else ""
                print(_ERASE_LINE + shown, end="", file=self.stream, flush=True)
            drawn = bool(line)
        print(_ERASE_LINE, end="", file=self.stream, flush=True)

    def list(self) -> None:
        shown = ""
        while not self.finished.wait(_LIST_SECONDS):
            if self.message not in ("", shown):
                say(shown := self.message, self.stream)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show progress on standard error: on one line in a terminal, and line by line in a log."""
    handler = _Progress(sys.stderr)
    thread = threading.Thread(target=handler.spin if sys.stderr.isatty() else handler.list)
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    thread.start()
    try:
        yield
    finally:
        handler.finished.set()
        thread.join()
        logger.removeHandler(handler)
