"""Finding a workspace, and checking that this release understands it."""

import os
from dataclasses import dataclass
from pathlib import Path

from pilah.errors import InputError
from pilah.workspace.files import write_atomically
from pilah.workspace.formats import Format
from pilah.workspace.models import ModelStore
from pilah.workspace.runs import RunRecord, RunStore

_FORMAT = Format("workspace", 1, "Remove it, and Pilah will write it again.")


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def at(cls, path: Path | str | None = None) -> "Workspace":
        """The given folder, else PILAH_WORKSPACE, else ./pilah-workspace. Nothing is written."""
        chosen = path or os.environ.get("PILAH_WORKSPACE") or "pilah-workspace"
        workspace = cls(Path(chosen).expanduser().absolute())
        for place in (workspace.root, *workspace.root.parents):
            if place.is_file():
                raise InputError(
                    f"{place} is a file, so it cannot hold a workspace. Name a folder."
                )
        if workspace.exists:
            with _FORMAT.read(workspace._marker):
                pass
        return workspace

    @property
    def exists(self) -> bool:
        return self._marker.exists()

    def create(self) -> "Workspace":
        """Make the folder a workspace, if it is not one yet. Call this before writing to it."""
        if not self.exists:
            write_atomically(self._marker, _FORMAT.dump({}))
        return self

    @property
    def models(self) -> ModelStore:
        return ModelStore(self.root / "models")

    @property
    def runs(self) -> RunStore:
        return RunStore(self.root / "runs")

    def run(self, reference: str) -> RunRecord:
        """A run by its id or part of it, or the run that trained a model such as `churn@3`."""
        if "@" in reference or (reference != "latest" and reference in self.models.names()):
            reference = self.models.find(reference).entry().run_id
        return self.runs.find(reference)

    @property
    def _marker(self) -> Path:
        return self.root / "workspace.json"
