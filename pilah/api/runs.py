"""Keeping the record of a run while it happens."""

import os
import platform
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from pilah.errors import InputError, PilahError
from pilah.jobs.base import Job
from pilah.notices import collecting, warn
from pilah.workspace import RunRecord, Workspace
from pilah.workspace.runs import Status, new_run_id

_LIBRARIES = ("pilah", "polars", "duckdb", "pyarrow", "numpy", "numba", "prefect", "scikit-learn")
_TABLES = ("source", "test", "output")
_URL_PASSWORD = re.compile(r"(?<=://)[^\s@]*:[^\s@]*(?=@)")
_NAMED_SECRET = re.compile(
    r"(?i)([?&;][\w-]*(?:password|secret|token|signature|key)[\w-]*=)[^&;\s]+"
)


@dataclass
class Run:
    """A run in progress. Its job fills in what it learns, and `recorded` writes it down."""

    id: str
    workspace: Workspace
    started_at: datetime
    config: dict[str, Any]
    warnings: list[str]
    status: Status = "done"
    model: str | None = None
    metrics: dict[str, Any] | None = None
    fingerprints: dict[str, str] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Add the time that the block takes to the step's total."""
        start = time.perf_counter()
        try:
            yield
        finally:
            self.timings[name] = round(self.timings.get(name, 0) + time.perf_counter() - start, 4)


@contextmanager
def recorded(kind: str, job: Job) -> Iterator[Run]:
    """Record the block as a run, however it ends, and then pass its warnings on.

    Bad input is recorded in a workspace that exists, but never creates one.
    """
    workspace, now = Workspace.at(job.workspace), datetime.now(UTC)
    collected: list[str] = []
    try:
        with collecting() as collected:
            run = Run(new_run_id(now), workspace, now, _config(job), collected)
            try:
                yield run
            except BaseException as error:
                if workspace.exists or not isinstance(error, InputError):
                    with suppress(PilahError):  # The first failure is the one to report.
                        _write(run, kind, error)
                raise
            _write(run, kind)
    finally:
        for message in collected:
            warn(message)


@cache
def library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def redact(value: Any) -> Any:
    """The JSON value without any credentials that addresses in it carry."""
    if isinstance(value, dict):
        return {name: redact(item) for name, item in value.items()}
    if isinstance(value, list):
        return [redact(item) for item in value]
    if isinstance(value, str):
        return _NAMED_SECRET.sub(r"\1***", _URL_PASSWORD.sub("***", value))
    return value


def _config(job: Job) -> dict[str, Any]:
    """The job's settings, with its tables named so that they are found from any folder."""
    config = job.model_dump(mode="json")
    for name in _TABLES:
        if config.get(name) and "://" not in config[name]:
            # Joined as text, which keeps a trailing slash and a table's name as they are.
            config[name] = os.path.join(Path.cwd(), os.path.expanduser(config[name]))  # noqa: PTH111, PTH118
    return config


def _write(run: Run, kind: str, error: BaseException | None = None) -> None:
    cause = str(error) if isinstance(error, PilahError) else repr(error)
    record = RunRecord(
        id=run.id,
        job=kind,
        status="failed" if error else run.status,
        started_at=run.started_at,
        seconds=round((datetime.now(UTC) - run.started_at).total_seconds(), 4),
        config=redact(run.config),
        fingerprints=run.fingerprints,
        versions=library_versions(),
        timings=run.timings,
        model=run.model,
        metrics=run.metrics,
        warnings=redact(run.warnings),
        error=redact(cause) if error else None,
        details=run.details,
    )
    run.workspace.create().runs.add(record)
