"""The settings of training."""

import re
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from pilah.arrays import Record
from pilah.evaluation.gate import Gate
from pilah.evaluation.metrics import known_metric
from pilah.evaluation.selection import expand
from pilah.jobs.base import Job
from pilah.models.decision import DecisionSettings
from pilah.models.fitted import Recipe
from pilah.models.preparation import PreparationSettings
from pilah.models.registry import KINDS
from pilah.rows import Roles, Split
from pilah.tables import Reading
from pilah.tables.location import parse_location
from pilah.workspace.models import check_name

_DEFAULT_FOLDS = 5
_LONGEST_DEFAULT_NAME = 50


class Candidates(Record):
    """The models to try. Of several, the best by cross-validation on the training rows is kept."""

    model: tuple[str, ...] = Field(
        ("auto",), min_length=1, description=f"One or more kinds: {', '.join(KINDS)}."
    )
    settings: dict[str, Any] = Field(
        {}, description="Settings, such as max_depth=6. Each goes to the kinds that have it."
    )
    grid: dict[str, tuple[Any, ...]] = Field(
        {}, description="Settings to try in every combination, such as max_depth=3,6,9."
    )
    cv: int | None = Field(
        None,
        ge=2,
        le=1_000,
        description=f"Folds to cross-validate on; {_DEFAULT_FOLDS} with several candidates.",
    )
    rank_by: str = Field("brier", description="The metric that chooses among candidates.")

    _check_metric = field_validator("rank_by")(known_metric)


class FitJob(Job, Reading, PreparationSettings, DecisionSettings, Split, Candidates, Roles):
    """Everything that decides a model, other than its table."""

    def recipes(self) -> list[Recipe]:
        base = Recipe(prepare=self.part(PreparationSettings), decide=self.part(DecisionSettings))
        # In sorted order, so that the order of the options does not reach the model file.
        return expand(self.model, dict(sorted(self.settings.items())), self.grid, base)

    @property
    def folds(self) -> int | None:
        return self.cv or (_DEFAULT_FOLDS if len(self.recipes()) > 1 else None)


class TrainJob(Gate, FitJob):
    """Train a model, test it, store it, and make it live if it passes the gate."""

    source: str = Field(description="The labelled table.")
    test: str | None = Field(None, description="A separate table to test on, instead of a split.")
    name: str | None = Field(None, description="The model's name. By default, the source's stem.")
    promote: bool = Field(True, description="Make the model live if it passes the gate.")

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str | None) -> str | None:
        return name if name is None else check_name(name)

    @model_validator(mode="after")
    def _check_testing(self) -> Self:
        if self.test and self.test_size not in (0, Split().test_size):
            raise ValueError("give --test or --test-size, not both")
        if not (self.test or self.test_size) and self.part(Gate) != Gate():
            raise ValueError("the gate needs test rows, which --test-size 0 does not leave")
        return self

    @property
    def model_name(self) -> str:
        if self.name:
            return self.name
        stem = re.sub(r"[^\w-]+", "_", parse_location(self.source).stem).strip("_-")
        return stem[:_LONGEST_DEFAULT_NAME] or "model"
