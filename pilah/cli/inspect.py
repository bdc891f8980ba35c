"""`pilah inspect`."""

from pilah.cli.console import Outcome
from pilah.cli.options import options
from pilah.jobs.inspect import InspectJob


@options(InspectJob, "source", omit=("workspace",))
def inspect(job: InspectJob) -> Outcome:
    """Show what Pilah sees in a table: each column's kind and why, and what to watch for.

    Examples:
      pilah inspect churn.csv
      pilah inspect warehouse.duckdb::loans --target defaulted --key loan_id
    """
    from pilah.api import inspection
    from pilah.report.exhibits import as_text

    found = inspection.inspect(job.source, **job.model_dump(exclude={"source"}))
    return Outcome(as_text(found.exhibits()), found.model_dump())
