"""The model that users hold: a fitted model that can also read tables and save itself."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import polars as pl

from pilah.api.model_file import dump_model, read_model
from pilah.models.fitted import Fitted
from pilah.workspace import Workspace
from pilah.workspace.files import write_atomically


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    fitted: Fitted
    key: tuple[str, ...] = ()
    """The columns that identified its training rows."""
    prediction_counts: tuple[int, ...] = ()
    """How often it chose each class on a sample of its training rows."""
    name: str = "model"
    """`churn@3`, or the stem of its file."""

    @property
    def kind(self) -> str:
        return self.fitted.recipe.kind

    def expected_types(self) -> dict[str, pl.DataType]:
        """The type that the target and each source column had in training."""
        spec = self.fitted.spec
        return {c.name: c.dtype for c in (*spec.columns, spec.target) if not c.expression}

    def to_json(self) -> bytes:
        return dump_model(self.fitted, self.key, self.prediction_counts)

    def save(self, path: str | PathLike[str]) -> None:
        write_atomically(Path(path), self.to_json())


def load(path: str | PathLike[str]) -> Model:
    return Model(*read_model(Path(path)), name=Path(path).stem)


def resolve(reference: str, workspace: Workspace | Path | None = None) -> Model:
    """The model that `churn`, `churn@3` or the path of a `.json` file names."""
    if reference.endswith(".json"):
        return load(reference)
    home = workspace if isinstance(workspace, Workspace) else Workspace.at(workspace)
    return load(home.models.find(reference).path)
