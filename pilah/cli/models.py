"""`pilah models`, `pilah promote` and `pilah rollback`."""

from typing import Annotated, Any

import typer

from pilah.cli.console import Outcome
from pilah.cli.options import WorkspacePath
from pilah.errors import InputError, unknown
from pilah.workspace import ModelStore, Version, Workspace


def models(
    name: Annotated[
        str | None, typer.Argument(metavar="[MODEL]", help="Only this model, with its history.")
    ] = None,
    workspace: WorkspacePath = None,
) -> Outcome:
    """List the stored versions of each model, and which is live.

    Examples:
      pilah models
      pilah models churn
    """
    from pilah.cli.listings import history_text, versions_text

    home = Workspace.at(workspace)
    names = home.models.names()
    if name is not None and name not in names:
        raise unknown("model", name, names, str(home.root))
    found = [row for each in ([name] if name else names) for row in _versions(home.models, each)]
    if not found:
        return Outcome(f"There are no models in {home.root}. See `pilah train`.", {"models": []})
    if name is None:
        return Outcome(versions_text(found), {"models": found})
    history = [promotion.model_dump() for promotion in home.models.history(name).promotions]
    text = f"{versions_text(found)}\n\n{history_text(name, history)}"
    return Outcome(text, {"models": found, "history": history})


def promote(
    model: Annotated[str, typer.Argument(metavar="MODEL@N", help="The version to make live.")],
    workspace: WorkspacePath = None,
) -> Outcome:
    """Make a version live, whatever the gate said of it. This ends a rollback's hold.

    Examples:
      pilah promote churn@3
    """
    from pilah.api.promotion import promote_by_hand

    if "@" not in model:
        raise InputError(f"Say which version to promote, as in {model}@1. See `pilah models`.")
    store = Workspace.at(workspace).models
    version = store.find(model)
    return _went_live(version, promote_by_hand(store, version), "")


def rollback(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="The model's name.")],
    workspace: WorkspacePath = None,
) -> Outcome:
    """Return to the version that was live before, and hold it until the next promote.

    Examples:
      pilah rollback churn
    """
    if "@" in model:
        raise InputError(f"Give only the model's name, or choose with `pilah promote {model}`.")
    store = Workspace.at(workspace).models
    previous = store.find(model)
    held = " Training will not replace it until the next `pilah promote`."
    return _went_live(store.rollback(model), previous, held)


def _went_live(version: Version, previous: Version | None, remark: str) -> Outcome:
    instead = f", in place of {previous}" if previous and previous != version else ""
    data = {"model": str(version), "previous": previous and str(previous)}
    return Outcome(f"{version} is live{instead}.{remark}", data)


def _versions(store: ModelStore, name: str) -> list[dict[str, Any]]:
    history = store.history(name)
    return [
        {
            "model": str(version),
            "name": name,
            "version": version.number,
            "live": version.number == history.live,
            "held": version.number == history.live and history.held,
            "model_path": version.path,
            **version.entry().model_dump(exclude={"holdout"}),
        }
        for version in store.versions(name)
    ]
