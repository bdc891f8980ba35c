"""The commands that show a model and write a run's report."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pilah.cli.console import Outcome
from pilah.cli.options import WorkspacePath
from pilah.errors import InputError
from pilah.workspace import unversioned

if TYPE_CHECKING:
    from pilah.models.fitted import Fitted

Form = Literal["text", "rules", "json", "sql", "svg", "mermaid"]


def show(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="churn, churn@3 or a .json file.")],
    form: Annotated[Form, typer.Option("--as", help="The form to print.")] = "text",
    table: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The table that the SQL reads. Unset: the model's name."),
    ] = None,
    dialect: Annotated[
        Literal["duckdb", "postgresql"] | None, typer.Option(help="Whose SQL.  [default: duckdb]")
    ] = None,
    max_depth: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Cut a tree off below this depth.")
    ] = None,
    every_leaf: Annotated[
        bool, typer.Option("--every-leaf", help="Do not merge leaves that say much the same.")
    ] = False,
    workspace: WorkspacePath = None,
) -> Outcome:
    """Print a model as text, rules, JSON, SQL or a drawing.

    Examples:
      pilah show churn --as rules
      pilah show churn@3 --as svg > churn.svg
      pilah show churn --as sql --table crm.customers --dialect postgresql
    """
    from pilah.api.model import resolve

    for option, given, forms in (
        ("--table", table is not None, ["sql"]),
        ("--dialect", dialect is not None, ["sql"]),
        ("--max-depth", max_depth is not None, ["text", "svg", "mermaid"]),
        ("--every-leaf", every_leaf, ["text", "rules", "svg", "mermaid"]),
    ):
        if given and form not in forms:
            raise InputError(f"{option} has no effect on --as {form}. Use --as {forms[0]}.")
    held = resolve(model, workspace)
    about = {"model": held.name, "kind": held.kind, "as": form}
    if form == "json":
        text = held.to_json().decode()
        return Outcome(text, about | {"content": json.loads(text)}, verbatim=True)
    if form == "sql":
        from pilah.api.sql import to_sql

        source = unversioned(held.name) if table is None else table
        text = to_sql(held.fitted, source, dialect or "duckdb")
    else:
        text = _display(held.fitted, form, max_depth, every_leaf)
    return Outcome(text, about | {"content": text}, verbatim=form not in ("text", "rules"))


def report(
    run: Annotated[
        str, typer.Argument(metavar="RUN", help="A run's id or part of it, or a model: churn@3.")
    ] = "latest",
    output: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="The .html file. Unset: in the workspace's reports/."),
    ] = None,
    workspace: WorkspacePath = None,
) -> Outcome:
    """Write one self-contained HTML page about a run and its model.

    Examples:
      pilah report
      pilah report churn@3 --output churn.html
    """
    from pilah.api.reporting import write_report

    path = write_report(run, output, workspace).absolute()
    return Outcome(f"Wrote {path}", {"path": path})


def _display(fitted: "Fitted", form: Form, max_depth: int | None, every_leaf: bool) -> str:
    from pilah.report import mermaid, svg, text
    from pilah.report.diagram import diagram_of

    if form == "svg":
        return svg.as_svg(diagram_of(fitted, max_depth=max_depth, every_leaf=every_leaf))
    if form == "mermaid":
        return mermaid.as_mermaid(diagram_of(fitted, mermaid.MOST_LEAVES, max_depth, every_leaf))
    if form == "rules":
        return text.rules_text(fitted, every_leaf)
    return text.describe(fitted, max_depth, every_leaf)
