"""The folder that keeps model versions, their promotions and the record of every run."""

from pilah.workspace.models import Entry, ModelStore, Version, unversioned
from pilah.workspace.runs import RunRecord, RunStore
from pilah.workspace.workspace import Workspace

__all__ = ["Entry", "ModelStore", "RunRecord", "RunStore", "Version", "Workspace", "unversioned"]
