"""`pilah runs`, `pilah compare` and `pilah reproduce`."""

from itertools import islice
from typing import Annotated

import typer

from pilah.cli.console import Outcome
from pilah.cli.options import WorkspacePath
from pilah.errors import InputError
from pilah.workspace import Workspace

_RUN = "A run's id or a unique end of it, `latest`, or a model such as churn@3."


def runs(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help=_RUN)] = None,
    model: Annotated[str | None, typer.Option(help="Only the runs of churn, or churn@3.")] = None,
    limit: Annotated[int, typer.Option(min=0, help="The most to list; 0 lists all.")] = 50,
    workspace: WorkspacePath = None,
) -> Outcome:
    """List runs, newest first, or show all that one recorded.

    Examples:
      pilah runs --model churn
      pilah runs latest
    """
    from pilah.cli.listings import run_text, runs_text

    home = Workspace.at(workspace)
    if run:
        record = home.run(run)
        return Outcome(run_text(record.summary()), {"run": record.summary(details=True)})
    records = (record for record in home.runs.readable() if not model or record.concerns(model))
    found = [record.summary() for record in islice(records, limit or None)]
    if not found:
        return Outcome(f"There are no {'such ' * bool(model)}runs in {home.root}.", {"runs": []})
    more = "\nThere are older runs: --limit 0 lists all." if next(records, None) else ""
    return Outcome(runs_text(found) + more, {"runs": found})


def compare(
    runs: Annotated[list[str], typer.Argument(metavar="RUN RUN...", help=_RUN)],
    workspace: WorkspacePath = None,
) -> Outcome:
    """Put runs side by side: their metrics, and the settings, data and libraries that differ.

    Examples:
      pilah compare churn@1 churn@2
    """
    from pilah.cli.listings import comparison_text, differences

    if len(runs) < 2:
        raise InputError("Name at least two runs to compare. `pilah runs` lists them.")
    home = Workspace.at(workspace)
    found = [home.run(run).summary() for run in runs]
    return Outcome(comparison_text(found), {"runs": found, "differences": differences(found)})


def reproduce(
    run: Annotated[str, typer.Argument(metavar="RUN", help=_RUN)],
    source: Annotated[str | None, typer.Option(help="Where the run's table is now.")] = None,
    workspace: WorkspacePath = None,
) -> Outcome:
    """Train again as a run did, and check that the model is the same, byte for byte.

    Nothing is stored. If the model differs, this says what has changed and exits with 1.

    Examples:
      pilah reproduce churn@3
    """
    from pilah.api.reproduction import reproduce_run

    home = Workspace.at(workspace)
    found = reproduce_run(home, home.run(run), source)
    verdict = "the same bytes as" if found.identical else "a model that differs from"
    lines = [f"Training again gave {verdict} {found.model} (run {found.run_id}).", *found.changes]
    return Outcome("\n".join(lines), found.model_dump(), status=0 if found.identical else 1)
