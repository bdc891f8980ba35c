"""The settings of batch scoring, and of the audit of its results."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from pilah.jobs.base import Job
from pilah.models.decision import DecisionChanges
from pilah.tables import Reading


class ScoreSettings(DecisionChanges):
    """Where the scores go, what they hold and when a batch is stopped."""

    output: str = Field(
        description="Where to write: FILE.duckdb::TABLE, FILE.parquet, FOLDER/ or FILE.csv."
    )
    key: tuple[str, ...] = Field(
        (), description="The columns that identify a row. By default, the model's own key."
    )
    keep: tuple[str, ...] = Field((), description="Source columns to copy beside the key.")
    mode: Literal["replace", "append", "upsert"] = Field(
        "replace", description="Replace the output, add to it, or replace rows with the same key."
    )
    incremental: Literal["keys", "files"] | None = Field(
        None, description="Score only the keys that the output lacks, or new and changed files."
    )
    watermark: str | None = Field(
        None, description="Score only the rows past this column's greatest value so far."
    )
    explain: bool = Field(False, description="Add each row's reason, in words.")
    extras: tuple[Literal["error", "risk", "discriminants"], ...] = Field(
        (), description="Add each row's probability of error, risk or discriminant scores."
    )
    force: bool = Field(
        False, description="Replace an output even if Pilah did not write it, or it is up to date."
    )
    allow_empty: bool = Field(False, description="Let a source with no rows empty the output.")
    allow_broken: bool = Field(
        False, description="Go on even if the model's main columns are all missing or unseen."
    )
    drift_warn: PositiveFloat = Field(0.2, description="Warn of drift from this PSI up.")
    drift_stop: PositiveFloat | None = Field(
        None, description="Write nothing if a column or the predictions reach this PSI."
    )
    log: bool = Field(True, description="Log keyed scores in the workspace, for `why` and `audit`.")
    log_days: float | None = Field(
        None, gt=0, le=100_000, description="Drop this model's older logs. By default all are kept."
    )

    @model_validator(mode="after")
    def _check_mode(self) -> Self:
        if self.incremental and self.watermark:
            raise ValueError("choose --incremental or --watermark, not both")
        if self.is_incremental and self.mode == "replace":
            raise ValueError(
                "incremental scoring would replace every old score with only the new ones; "
                "add --mode append or --mode upsert"
            )
        if self.force and self.mode != "replace":
            raise ValueError("--force goes only with --mode replace")
        return self

    @property
    def is_incremental(self) -> bool:
        return bool(self.incremental or self.watermark)


class ScoreJob(Job, Reading, ScoreSettings):
    """Score a table with a stored model."""

    model: str = Field(description="churn for the live version, churn@3, or a .json model file.")
    source: str = Field(description="The table to score.")


class AuditJob(Job, Reading):
    """Compare logged scores with the labels that arrived later."""

    model: str = Field(description="churn for every version, or churn@3 for one.")
    source: str = Field(description="A table of keys and their true labels.")
    target: str | None = Field(
        None, description="The column of true labels. By default, the model's target."
    )
