"""A batch's result for people: in a terminal, and as a page in the Prefect UI."""

from pilah.api.scoring.checks import Findings
from pilah.api.scoring.commit import ScoreResult
from pilah.models.views import Exhibit
from pilah.report.exhibits import as_markdown, as_text, escape_markdown
from pilah.report.phrases import counted
from pilah.tables.outputs import STAMPS

_DRIFT_ROWS = 30
_PREVIEW_COLUMNS = 8


def summary(result: ScoreResult) -> str:
    tables = _predictions(result) + (_drift(result, drifted_only=True) if result.drifted else [])
    return "\n\n".join([_headline(result), *([as_text(tables)] if tables else [])])


def preview(result: ScoreResult) -> str:
    """The first scored rows. Of many columns, only those around the prediction are shown."""
    names = [name for name in next(iter(result.preview), ()) if name not in STAMPS]
    if len(names) > _PREVIEW_COLUMNS:
        start = max(names.index("prediction") - 2, 0)
        names = names[start : start + _PREVIEW_COLUMNS]
    rows = tuple(
        tuple(row[n] if isinstance(row[n], float | None) else str(row[n]) for n in names)
        for row in result.preview
    )
    return as_text([Exhibit("The first scored rows", tuple(names), rows)]) if rows else ""


def batch_markdown(findings: Findings) -> str:
    """The page for a finished batch, or for one that was stopped."""
    done = findings if isinstance(findings, ScoreResult) else None
    lines = [_headline(done), *done.warnings] if done else [findings.stop or ""]
    tables = as_markdown(_predictions(findings) + _drift(findings))
    return "\n\n".join([*map(escape_markdown, lines), tables])


def _headline(result: ScoreResult) -> str:
    if result.skipped:
        return f"Nothing new to score with {result.model}: {result.output} is up to date."
    rows = counted(result.rows, "row")
    return f"Scored {rows} with {result.model} into {result.output} (run {result.run_id})."


def _predictions(findings: Findings) -> list[Exhibit]:
    total = sum(findings.predictions.values())
    rows = tuple((label, n, f"{n / total:.1%}") for label, n in findings.predictions.items())
    return [Exhibit("", ("prediction", "rows", "share"), rows)] if rows else []


def _drift(findings: Findings, drifted_only: bool = False) -> list[Exhibit]:
    rows = tuple(
        (
            drift.column,
            drift.psi,
            f"{drift.missing_in_training:.1%}",
            f"{drift.missing:.1%}",
            drift.unseen,
            "drifted" if drift.column in findings.drifted else "",
        )
        for drift in findings.drift
        if not drifted_only or drift.column in findings.drifted
    )
    header = ("column", "PSI", "missing in training", "missing now", "unseen", "")
    return [Exhibit("Drift", header, rows[:_DRIFT_ROWS])] if rows else []
