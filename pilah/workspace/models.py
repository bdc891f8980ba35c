"""The numbered versions of each model, and which of them is live.

Writers take the model's lock. Readers need none, since everything appears by rename.
"""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime

from pilah.arrays import Record
from pilah.errors import InputError, unknown
from pilah.workspace.files import write_atomically, writing
from pilah.workspace.formats import Format
from pilah.workspace.history import History, Promotion

_ENTRY = Format("version", 1, "Restore it from a backup.")
_PROMOTION = Format("promotion", 1, "Restore it from a backup.")
_NAME = re.compile(r"\w[\w.-]*(?<!\.)")
_NAME_BYTES = 200


def check_name(name: str) -> str:
    """Refuse a name that could be read as a path or a version."""
    if not _NAME.fullmatch(name) or len(name.encode()) > _NAME_BYTES or name.endswith(".json"):
        raise InputError(
            f"{name!r} cannot name a model. Use up to {_NAME_BYTES} letters, digits, '_', '-' "
            "and '.', starting with a letter or digit."
        )
    return name


def unversioned(reference: str) -> str:
    """`churn`, from `churn@3` or `churn`."""
    return reference.partition("@")[0]


class Holdout(Record):
    """How a version's test rows were chosen, to tell later which rows it never trained on."""

    rule: str
    """Runs that share it give each row the same draw."""
    share: float
    """Rows whose draw is below this were held out."""


class Entry(Record):
    """What is kept beside a model file, which itself holds nothing about when or why."""

    run_id: str
    created_at: AwareDatetime
    kind: str
    target: str
    key: tuple[str, ...]
    holdout: Holdout | None
    metrics: dict[str, Any] | None


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    folder: Path

    def __str__(self) -> str:
        return f"{self.name}@{self.number}"

    @property
    def path(self) -> Path:
        """The model file."""
        return self.folder / f"{self}.json"

    def entry(self) -> Entry:
        with _ENTRY.read(self.folder / "entry.json") as fields:
            return Entry.model_validate(fields)


@dataclass(frozen=True)
class ModelStore:
    folder: Path

    def names(self) -> list[str]:
        folders = (path for path in self.folder.glob("*") if _NAME.fullmatch(path.name))
        return sorted(path.name for path in folders if self.versions(path.name))

    def versions(self, name: str) -> list[Version]:
        """Oldest first."""
        names = (path.name for path in self._home(name).glob("*"))
        return [self._version(name, n) for n in sorted(map(int, filter(str.isdecimal, names)))]

    def history(self, name: str) -> History:
        log = self._log(name)
        promotions = []
        for line in log.read_bytes().splitlines() if log.exists() else ():
            with _PROMOTION.parse(line, log) as fields:
                promotions.append(Promotion.model_validate(fields))
        return History(tuple(promotions))

    def find(self, reference: str) -> Version:
        """The version that `churn@3` names, or for `churn` the live one."""
        name, at, number = reference.partition("@")
        # The history first: a version is stored before it is promoted.
        live = None if at else self.history(name).live
        versions = {str(version.number): version for version in self.versions(name)}
        if not versions:
            raise unknown("model", name, self.names(), str(self.folder.parent))
        if not at and live is None:
            latest = [*versions.values()][-1]
            raise InputError(
                f"No version of {name!r} is live. Name one, such as {latest}, "
                f"or make it live with `pilah promote {latest}`."
            )
        wanted = number if at else str(live)
        if wanted not in versions:
            raise InputError(f"There is no version {wanted!r} of {name!r}. See `pilah models`.")
        return versions[wanted]

    def add(self, name: str, model_file: bytes, entry: Entry) -> Version:
        """Store a model under the next number."""
        with self._locked(name):
            last = max((version.number for version in self.versions(name)), default=0)
            version, draft = self._version(name, last + 1), self._home(name) / ".draft"
            shutil.rmtree(draft, ignore_errors=True)  # Left by a crash.
            write_atomically(draft / version.path.name, model_file)
            write_atomically(draft / "entry.json", _ENTRY.dump(entry.model_dump(mode="json")))
            draft.rename(version.folder)
        return version

    def promote(self, version: Version) -> None:
        """Make the version live, as a person decided."""
        with self._locked(version.name):
            self._append(version.name, "promote", version.number)

    def promote_if_unchanged(self, version: Version, seen: History, run_id: str) -> bool:
        """Make the version live, unless the history has moved on since the run judged it."""
        with self._locked(version.name):
            unchanged = self.history(version.name) == seen
            if unchanged:
                self._append(version.name, "promote", version.number, run_id)
        return unchanged

    def rollback(self, name: str) -> Version:
        """Return to the version that was live before, and hold it there."""
        self.find(check_name(name))
        with self._locked(name):
            history = self.history(name)
            if history.previous is None:
                raise InputError(
                    f"No version of {name!r} was live before {name}@{history.live}. "
                    f"Choose one with `pilah promote {name}@N`."
                )
            version = self.find(f"{name}@{history.previous}")
            self._append(name, "rollback", version.number)
        return version

    def _append(
        self,
        name: str,
        action: Literal["promote", "rollback"],
        number: int,
        run_id: str | None = None,
    ) -> None:
        # Rewritten whole, since a plain append can leave half a line when the disk fills.
        log = self._log(name)
        self.history(name)  # Never extend a log that cannot be read.
        promotion = Promotion(action=action, version=number, at=datetime.now(UTC), run_id=run_id)
        earlier = log.read_bytes() if log.exists() else b""
        write_atomically(log, earlier + _PROMOTION.dump(promotion.model_dump(mode="json")))

    @contextmanager
    def _locked(self, name: str) -> Iterator[None]:
        from filelock import FileLock  # Slow to import, and readers never need it.

        with writing(self._home(name)), FileLock(self._home(name) / ".lock"):
            yield

    def _home(self, name: str) -> Path:
        return self.folder / check_name(name)

    def _log(self, name: str) -> Path:
        return self._home(name) / "promotions.jsonl"

    def _version(self, name: str, number: int) -> Version:
        return Version(name, number, self._home(name) / str(number))
