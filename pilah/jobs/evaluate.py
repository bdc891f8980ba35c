"""The settings of applying a model to a table, and of measuring it there."""

from pydantic import Field

from pilah.jobs.base import Job
from pilah.models.decision import DecisionChanges
from pilah.tables import Reading


class PredictSettings(Job, Reading, DecisionChanges):
    """How to read a table for a model, and what to change about its decisions."""


class EvaluateSettings(PredictSettings):
    target: str | None = Field(
        None, description="The column of true labels. By default, the model's target."
    )


class EvaluateJob(EvaluateSettings):
    """Measure a stored model on labelled rows."""

    model: str = Field(description="churn for the live version, churn@3, or a .json model file.")
    source: str = Field(description="The labelled table.")
