"""`pilah score`, and the commands that read its log: `why` and `audit`."""

from typing import TYPE_CHECKING, Annotated

import typer

from pilah.cli.console import Outcome
from pilah.cli.options import Tracking, WorkspacePath, options
from pilah.jobs.score import AuditJob, ScoreJob

if TYPE_CHECKING:
    from pilah.api.scoring.audit import Accuracy

_WHEN = "%Y-%m-%d %H:%M:%S UTC"


@options(ScoreJob, "model", "source")
def score(job: ScoreJob, prefect: Tracking = None) -> Outcome:
    """Score a table into a DuckDB table, Parquet or CSV.

    The output changes in one step or not at all, and repeating a batch changes nothing.

    Examples:
      pilah score churn customers.parquet --output scores.parquet --explain
      pilah score churn db.duckdb::customers --output db.duckdb::scores --mode upsert
      pilah score churn inbox/ --output scores/ --mode append --incremental files
    """
    from pilah.api.scoring.summary import summary
    from pilah.flows.launch import launch

    result = launch("score", job, prefect)
    return Outcome(summary(result), result.model_dump())


def why(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="churn, or churn@3 for a version.")],
    key: Annotated[list[str], typer.Argument(metavar="KEY", help="A value for each key column.")],
    workspace: WorkspacePath = None,
) -> Outcome:
    """Tell which version scored a record, when, with what result and why.

    It also reads the source again, and says if the row has changed since.

    Examples:
      pilah why churn C-1042
    """
    from pilah.api.scoring.why import why as look_up
    from pilah.models.views import Exhibit
    from pilah.report.exhibits import as_text

    found = look_up(model, key, workspace)
    lost = "not logged, and the row as it was is not at hand; `score --explain` logs reasons"
    facts = (
        *found.key.items(),
        ("prediction", _label(found.prediction)),
        *((f"probability of {label}", f"{p:.4f}") for label, p in found.probabilities.items()),
        ("reason", found.reason or lost),
        ("model", found.model),
        ("scored at", f"{found.scored_at:{_WHEN}}"),
        ("run", found.run_id),
        ("output", found.output),
    )
    earlier = tuple(
        (f"{old.scored_at:{_WHEN}}", old.model, _label(old.prediction), old.run_id)
        for old in found.earlier
    )
    history = Exhibit("Earlier scores", ("scored at", "model", "prediction", "run"), earlier)
    sections = [as_text([Exhibit("", ("", ""), facts)]), found.note]
    return Outcome("\n\n".join(sections + [as_text([history])] * bool(earlier)), found.model_dump())


@options(AuditJob, "model", "source", omit=("cluster",))
def audit(job: AuditJob) -> Outcome:
    """Measure past batches against the true labels that arrived later.

    SOURCE holds the key and the label. Accuracy is given by batch and by model version.

    Examples:
      pilah audit churn outcomes.parquet
    """
    from pilah.api.scoring.audit import audit as measure
    from pilah.models.views import Exhibit
    from pilah.report.exhibits import as_text

    found, header = measure(job), ("model", "scored", "labelled", "accuracy")
    batches = tuple((f"{b.scored_at:{_WHEN}}", b.run_id, *_figures(b)) for b in found.batches)
    tables = [
        Exhibit("By batch", ("scored at", "run", *header), batches),
        Exhibit("By version", header, tuple(map(_figures, found.versions))),
    ]
    return Outcome(as_text(tables), found.model_dump())


def _figures(row: "Accuracy") -> tuple[str, int, int, str | None]:
    accuracy = None if row.accuracy is None else f"{row.accuracy:.2%}"
    return row.model, row.scored, row.labelled, accuracy


def _label(prediction: object) -> str:
    return str(prediction).lower() if isinstance(prediction, bool) else str(prediction)
