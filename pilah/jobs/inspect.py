"""The settings of a look at a table."""

from pydantic import Field

from pilah.columns import ColumnKind
from pilah.jobs.base import Job
from pilah.tables import Reading


class InspectJob(Job, Reading):
    """Show what training would make of a table."""

    source: str = Field(description="The table to look at.")
    target: str | None = Field(None, description="The label, to check class balance and leaks.")
    key: tuple[str, ...] = Field((), description="Columns that identify a row. Never features.")
    ignore: tuple[str, ...] = Field((), description="Columns to leave out.")
    kinds: dict[str, ColumnKind] = Field({}, description="Kinds to use instead of inferred ones.")
