"""What each keyed batch decided, kept whatever later becomes of its output.

A batch's log is a folder of Parquet files and a header. It is pending until the batch is in its
output, so a crash never leaves a log of scores that nobody received.
"""

import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from pydantic import AwareDatetime

from pilah.arrays import Record
from pilah.columns import Column
from pilah.workspace.files import write_atomically, writing
from pilah.workspace.formats import Format
from pilah.workspace.models import unversioned
from pilah.workspace.workspace import Workspace

_FORMAT = Format("score-log", 1, "Restore it from a backup, or remove its folder.")
_HEADER = "batch.json"
_PENDING, _DISCARDED = ".pending-", ".discarded-"
_ABANDONED_AFTER = timedelta(days=60)


class Header(Record):
    run_id: str
    scored_at: AwareDatetime
    model: str
    """Its name, such as `churn@3`."""
    model_reference: str
    """How to load it again."""
    model_digest: str
    target: Column
    decision: dict[str, Any]
    """The changes made to the model's decision for this batch."""
    source: str | None
    """Where to read the rows again, unless they were only in memory."""
    reading: dict[str, Any]
    key: dict[str, str]
    """Each key column's name in the source, and in the log."""
    hashed: tuple[str, ...]
    """The features that `input_hash` covers."""
    output: str
    rows: int


@dataclass(frozen=True)
class LoggedBatch:
    header: Header
    folder: Path

    @property
    def files(self) -> list[Path]:
        return sorted(self.folder.glob("*.parquet"))


class ScoreLog:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.folder = workspace, workspace.root / "scores"

    def propose(self, header: Header, files: Path) -> None:
        """Take in a folder of log files whose batch is about to be committed."""
        self.workspace.create()
        write_atomically(files / _HEADER, _FORMAT.dump(header.model_dump(mode="json"), indent=2))
        with writing(self.folder):
            self.folder.mkdir(exist_ok=True)
            shutil.move(files, self._pending(header.run_id))

    def confirm(self, committed: Collection[str]) -> None:
        """Publish the pending logs of these runs, and clear away what crashes left behind."""
        cutoff = (datetime.now(UTC) - _ABANDONED_AFTER).timestamp()
        for folder in list(self.folder.glob(f"{_PENDING}*")):
            run_id = folder.name.removeprefix(_PENDING)
            with suppress(FileNotFoundError):  # Another run has just done the same.
                if run_id in committed:
                    folder.rename(self.folder / run_id)
                elif folder.stat().st_mtime < cutoff:
                    self._discard(folder)

    def withdraw(self, run_id: str) -> None:
        self._discard(self._pending(run_id))

    def batches(self, model: str) -> list[LoggedBatch]:
        """The batches of `churn@3`, or of every version for `churn`. The newest comes first."""
        found = [
            batch
            for batch in self._all()
            if model in (batch.header.model, unversioned(batch.header.model))
        ]
        return sorted(found, key=lambda batch: batch.header.scored_at, reverse=True)

    def expire(self, model: str, days: float) -> None:
        """Drop the older logs of every version of the model."""
        cutoff = datetime.now(UTC) - timedelta(days=days)
        for batch in self.batches(unversioned(model)):
            if batch.header.scored_at < cutoff:
                self._discard(batch.folder)

    def _all(self) -> Iterator[LoggedBatch]:
        for path in self.folder.glob(f"[!.]*/{_HEADER}"):
            with _FORMAT.read(path) as fields:
                header = Header.model_validate(fields)
            yield LoggedBatch(header, path.parent)

    def _pending(self, run_id: str) -> Path:
        return self.folder / f"{_PENDING}{run_id}"

    def _discard(self, folder: Path) -> None:
        # Renamed first, so that no reader finds half of a log.
        with suppress(FileNotFoundError):
            folder.rename(self.folder / f"{_DISCARDED}{folder.name}")
        for discarded in self.folder.glob(f"{_DISCARDED}*"):
            shutil.rmtree(discarded, ignore_errors=True)
