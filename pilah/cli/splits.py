"""The command that ranks the candidate splits at a node of a tree."""

from typing import Annotated

import typer

from pilah.cli.console import Outcome
from pilah.cli.options import WorkspacePath


def splits(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="churn, churn@3 or a .json file.")],
    source: Annotated[
        str | None,
        typer.Argument(metavar="[SOURCE]", help="A labelled table. Unset: the training rows."),
    ] = None,
    node: Annotated[int, typer.Option(help="The node's number in `pilah show`.")] = 0,
    workspace: WorkspacePath = None,
) -> Outcome:
    """Rank each column's best split at a node of a tree, with the counts to check it by hand.

    Examples:
      pilah splits churn
      pilah splits churn@3 --node 2
    """
    from pilah.api import splits as api
    from pilah.api.model import resolve
    from pilah.report.exhibits import as_text
    from pilah.report.splits import exhibits

    held = resolve(model, workspace)
    found = api.splits(held, source, node, workspace=workspace)
    ranked = [
        {name: getattr(split, name) for name in ("column", "impurity", "gain", "score", "chosen")}
        | {"counts": split.stump.counts[1:].tolist()}
        for split in found
    ]
    text = "No column can split the rows at this node."
    if found:
        text = as_text(exhibits(found, api.tree_settings(held).criterion))
    return Outcome(text, {"model": held.name, "node": node, "splits": ranked})
