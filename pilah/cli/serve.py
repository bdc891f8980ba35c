"""`pilah serve`: the Prefect server and UI, and the project's schedules."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pilah.cli.console import Outcome, say
from pilah.cli.options import WorkspacePath
from pilah.flows.server import Home, Server
from pilah.workspace import Workspace

if TYPE_CHECKING:
    from prefect.client.schemas.objects import DeploymentSchedule
    from prefect.client.schemas.responses import DeploymentResponse

_PROJECT_FILE = Path("prefect.yaml")


def serve(
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 takes a free one.")
    ] = 4200,
    prefect_file: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="The deployments. By default, ./prefect.yaml."),
    ] = None,
    workspace: WorkspacePath = None,
) -> Outcome:
    """Start the Prefect server and UI, and run the schedules.

    The server is for this machine only and has a password. While it is up, other commands in the
    workspace are tracked there. Ctrl-C stops it.

    Examples:
      pilah serve
      pilah serve --port 4300 --prefect-file nightly/prefect.yaml
    """
    from pilah.flows import serving

    home = Home(Workspace.at(workspace))
    project_file = prefect_file or (_PROJECT_FILE if _PROJECT_FILE.exists() else None)
    serving.serve(home, project_file, port, partial(_announce, home))
    return Outcome("Stopped.", {"stopped": True})


def _announce(home: Home, server: Server, deployments: Sequence["DeploymentResponse"]) -> None:
    # A log file is no place for a password.
    password = server.password if sys.stdout.isatty() else f"in {home.password_file}"
    width = max((len(deployment.name) for deployment in deployments), default=0)
    served = [
        f"  {each.name:{width}}  {'; '.join(map(_when, each.schedules)) or 'on demand'}"
        + (" (paused)" if each.paused else "")
        for each in deployments
    ]
    lines = [f"Prefect UI  {server.ui_url}", f"Password    {password}", ""]
    lines += ["Deployments", *served] if served else ["No deployments: `pilah init` writes some."]
    say("\n".join([*lines, "", "Press Ctrl-C to stop."]))


def _when(entry: "DeploymentSchedule") -> str:
    rule = entry.schedule.model_dump() if entry.schedule else {}
    times = rule.get("cron") or rule.get("rrule") or f"every {rule.get('interval')}"
    return f"{times} ({rule.get('timezone') or 'UTC'})" + ("" if entry.active else ", paused")
