"""The report of a run, from its record."""

import json
from collections.abc import Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from pilah.api.findings import Findings
from pilah.api.model import resolve
from pilah.errors import InputError
from pilah.models.fitted import Fitted
from pilah.models.views import Exhibit
from pilah.notices import collecting, warn
from pilah.report.page import Report, report_html
from pilah.workspace import RunRecord, Workspace
from pilah.workspace.files import write_atomically


def write_report(
    run: str = "latest", output: Path | str | None = None, workspace: Path | str | None = None
) -> Path:
    """Write a run's page, by default to the workspace's `reports` folder, and give its path."""
    home = Workspace.at(workspace)
    record = home.run(run)
    path = Path(output).expanduser() if output else home.root / "reports" / f"{record.id}.html"
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"A report is one web page, so give --output a .html file, not {path}.")
    write_atomically(path, report_html(_report(record, home)))
    return path


def _report(record: RunRecord, home: Workspace) -> Report:
    kept = Findings.model_fields.keys() & record.details.keys()
    findings = Findings.model_validate({name: record.details[name] for name in kept})
    with collecting() as problems:
        fitted = _model(record, home)
    for problem in problems:
        warn(problem)
    source = Path(str(record.config.get("source", ""))).name
    when = f"{record.started_at:%Y-%m-%d %H:%M} UTC"
    return Report(
        title=Path(record.model).name if record.model else f"Run {record.id}",
        subtitle=" · ".join(filter(None, [f"pilah {record.job}", source, when, record.id])),
        status=record.status,
        fitted=fitted,
        evaluation=findings.evaluation,
        leaderboard=findings.leaderboard,
        verdicts=findings.verdicts,
        outcome=[*findings.decision, *_outcome(record, findings)],
        warnings=[*record.warnings, *problems],
        provenance=[table for table in _provenance(record) if table.rows],
    )


def _model(record: RunRecord, home: Workspace) -> Fitted | None:
    """The run's model, unless its file has since gone or changed."""
    if not record.model:
        return None
    try:
        model = resolve(record.model, home)
    except InputError as error:
        warn(f"The report leaves out the model. {error}")
        return None
    digest = sha256(model.to_json()).hexdigest()
    if record.model.endswith(".json") and record.fingerprints.get("model", digest) != digest:
        warn(f"The report leaves out the model, since {record.model} has changed since the run.")
        return None
    return model.fitted


def _outcome(record: RunRecord, findings: Findings) -> Iterator[str]:
    if findings.promoted:
        yield "This run made it the live model."
    if record.error:
        yield f"The run failed: {record.error}"
    if record.metrics and "output" in record.details:
        yield f"The run wrote {record.metrics['rows']:,} scored rows to {record.details['output']}."


def _provenance(record: RunRecord) -> list[Exhibit]:
    timings = {step: f"{seconds:,.2f} s" for step, seconds in record.timings.items()}
    return [
        _pairs("Settings", record.config),
        _pairs("Versions", record.versions),
        _pairs("Time", timings | {"in all": f"{record.seconds:,.2f} s"}),
        _pairs("Fingerprints", record.fingerprints),
    ]


def _pairs(title: str, values: Mapping[str, Any]) -> Exhibit:
    """The values that say something: not those that are empty or switched off."""
    rows = tuple(
        (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for name, value in values.items()
        if value is not False and value not in (None, [], {})
    )
    return Exhibit(title, ("", ""), rows)
