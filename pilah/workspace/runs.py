"""One immutable record for each run, whether it succeeded or not."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime

from pilah.arrays import Record
from pilah.errors import InputError, listing
from pilah.notices import warn
from pilah.workspace.files import write_atomically
from pilah.workspace.formats import Format
from pilah.workspace.models import unversioned

_FORMAT = Format("run", 1, "Restore it from a backup, or remove it.")

Status = Literal["done", "rejected", "failed"]
"""A run is rejected when it trained a model that the quality gate stopped."""


class RunRecord(Record):
    id: str
    job: str
    """The kind of job, such as `train`."""
    status: Status
    started_at: AwareDatetime
    seconds: float
    config: dict[str, Any]
    """Every setting of the job, the defaults too."""
    fingerprints: dict[str, str]
    """Digests of the contents of the tables that it read and the model that it made."""
    versions: dict[str, str]
    timings: dict[str, float]
    model: str | None
    metrics: dict[str, Any] | None
    warnings: tuple[str, ...]
    error: str | None
    details: dict[str, Any]
    """Whatever else the kind of job keeps."""

    def concerns(self, model: str) -> bool:
        """Whether it made or used this version or any version of this name, or failed to."""
        own = str(self.model or self.config.get("name") or self.config.get("model"))
        return model in (own, unversioned(own))

    def summary(self, details: bool = False) -> dict[str, Any]:
        """The record as commands print it."""
        fields = self.model_dump(exclude={"id"} if details else {"id", "details"})
        return {"run_id": self.id, **fields}


def new_run_id(started_at: datetime) -> str:
    return f"{started_at:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


@dataclass(frozen=True)
class RunStore:
    folder: Path

    def add(self, record: RunRecord) -> None:
        write_atomically(self._path(record.id), _FORMAT.dump(record.model_dump(mode="json")))

    def ids(self) -> list[str]:
        """Newest first. Ids give the second; within one, the order of writing decides."""
        paths = self.folder.glob("*.json")
        order = sorted(
            (path.stem.rpartition("-")[0], path.stat().st_mtime_ns, path) for path in paths
        )
        return [path.stem for *_, path in reversed(order)]

    def read(self, run_id: str) -> RunRecord:
        with _FORMAT.read(self._path(run_id)) as fields:
            return RunRecord.model_validate(fields)

    def readable(self) -> Iterator[RunRecord]:
        """Newest first. One bad file draws a warning, and does not hide the others."""
        for run_id in self.ids():
            try:
                yield self.read(run_id)
            except InputError as error:
                warn(str(error))

    def find(self, reference: str) -> RunRecord:
        """The run with this id, or the only one whose id starts or ends with it, or `latest`."""
        ids = self.ids()
        found = [run for run in ids if run.startswith(reference) or run.endswith(reference)]
        if reference == "latest":
            found = ids[:1]
        if not found:
            raise InputError(f"There is no run {reference!r} in {self.folder}. See `pilah runs`.")
        if len(found) > 1:
            raise InputError(f"{reference!r} could mean runs {listing(found)}. Give the whole id.")
        return self.read(found[0])

    def _path(self, run_id: str) -> Path:
        return self.folder / f"{run_id}.json"
