"""The model that users hold: a fitted model that can also read tables, show and save itself."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from pilah.api.cluster import resources_for
from pilah.api.expected import Marks, column_type, spec_types
from pilah.api.mistyped import warn_of_strangers
from pilah.api.model_file import dump_model, read_model
from pilah.api.predictions import Extra, prediction_frame
from pilah.errors import InputError
from pilah.jobs.base import Job
from pilah.jobs.evaluate import PredictSettings
from pilah.jobs.validation import validated
from pilah.models.decision import DecisionChanges
from pilah.models.fitted import Fitted
from pilah.report.contents import ranked_importances
from pilah.report.reasons import Reasons
from pilah.resources import Resources
from pilah.tables import Reading, Source, open_table
from pilah.workspace import Workspace
from pilah.workspace.files import write_atomically


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    fitted: Fitted
    key: tuple[str, ...] = ()
    """The columns that identified its training rows."""
    prediction_counts: tuple[int, ...] = ()
    """How often it chose each class on a sample of its training rows."""
    operand_marks: Marks = field(default_factory=dict)
    """Values such as `?` that its expressions were given as text in training."""
    name: str = "model"
    """`churn@3`, or the stem of its file."""

    @property
    def kind(self) -> str:
        """For `auto`, the kind that it chose."""
        return self.fitted.recipe.kind

    @property
    def target(self) -> str:
        return self.fitted.spec.target.name

    @property
    def classes(self) -> list[Any]:
        """The labels in their own type, in the order of the probability columns."""
        target = self.fitted.spec.target
        return target.decode(np.arange(len(target.values))).to_list()

    @property
    def inputs(self) -> list[str]:
        """The columns that a table must have to be scored."""
        return self.fitted.spec.inputs(self.fitted.features)

    def importances(self) -> dict[str, float]:
        """Each feature's share of the model's power, greatest first, if its kind can tell."""
        return dict(ranked_importances(self.fitted))

    def predict(
        self, data: object, *, explain: bool = False, extras: Collection[Extra] = (), **options: Any
    ) -> pl.DataFrame:
        """`prediction` and each class's probability, for every row in order.

        Options say how to read a file, or change the decision: `prior`, `costs`, `threshold`.
        """
        job = validated(PredictSettings, options)
        fitted, inputs = self.fitted.deciding(job.part(DecisionChanges)), self.inputs
        answer = partial(_answer, fitted, extras, Reasons(fitted) if explain else None)
        with resources_for(job) as resources:
            table = self.open(data, job, resources)
            # A model that reads no column still answers every row.
            names = [*dict.fromkeys(map(table.find, inputs))] or table.schema.names()[:1]
            parts = table.parts(resources.rows_per_part(len(names) + len(fitted.spec.classes)))
            frames = list(resources.workers.map(answer, [partial(p.read, names) for p in parts]))
        return pl.concat(frames) if frames else answer(table.schema.to_frame)

    def open(
        self,
        data: object,
        job: Job,
        resources: Resources,
        label: str | None = None,
        features: Collection[str] | None = None,
    ) -> Source:
        """The table, typed as the model's training table was, with the columns that it needs."""
        spec = self.fitted.spec
        features = self.fitted.features if features is None else features
        labels = {label: column_type(spec.target)} if label else {}
        expect, needed = self.expected_types() | labels, [*spec.inputs(features), *labels]
        table = open_table(
            data, job.part(Reading), resources=resources, expect=expect, needed=needed
        )
        for name in needed:
            table.find(name)
        warn_of_strangers(table, (spec[name] for name in features))
        return table

    def expected_types(self) -> dict[str, pl.DataType]:
        """The type that the target and each source column had in training."""
        return spec_types(self.fitted.spec, self.operand_marks)

    def to_json(self) -> bytes:
        return dump_model(self.fitted, self.key, self.prediction_counts, self.operand_marks)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(Path(path).expanduser(), self.to_json())

    def __repr__(self) -> str:
        return f"<pilah.Model: {self.kind} for {self.target!r}, from {len(self.inputs)} columns>"

    def __str__(self) -> str:
        from pilah.report.text import describe

        return describe(self.fitted)

    def _repr_html_(self) -> str:
        from pilah.report.notebook import model_html

        return model_html(self.fitted)


ModelLike = Model | str | os.PathLike[str]


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model file. It holds only data, and all of that is checked."""
    return Model(*read_model(Path(path).expanduser()), name=Path(path).stem)


def resolve(reference: ModelLike, workspace: Workspace | Path | str | None = None) -> Model:
    """The model that `churn`, `churn@3` or the path of a `.json` file names."""
    if isinstance(reference, Model):
        return reference
    if not isinstance(reference, str | os.PathLike):
        raise InputError(f"Give a model, its name or its file, not a {type(reference).__name__}.")
    if not isinstance(reference, str) or reference.endswith(".json"):
        return load(reference)
    home = workspace if isinstance(workspace, Workspace) else Workspace.at(workspace)
    return load(home.models.find(reference).path)


def _answer(
    fitted: Fitted,
    extras: Collection[Extra],
    reasons: Reasons | None,
    read: Callable[[], pl.DataFrame],
) -> pl.DataFrame:
    return prediction_frame(fitted, fitted.score(fitted.encode(read())), extras, reasons)
