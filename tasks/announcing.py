"""Artifacts and events, which exist only in a run that Prefect tracks."""

import re
from collections.abc import Callable
from typing import Any

from pydantic_core import to_jsonable_python

from pilah.tasks.runtime import tracked
from pilah.workspace import unversioned


def publish(key: str, make_markdown: Callable[[], str]) -> None:
    """Attach a page to the run. It is made only if there is a run to attach it to."""
    if tracked():
        from prefect.artifacts import create_markdown_artifact

        allowed_key = re.sub("[^a-z0-9]+", "-", key.lower()).strip("-")
        create_markdown_artifact(make_markdown(), allowed_key)


def emit(event: str, model: str, **details: Any) -> None:
    """Announce `pilah.<event>` about a version of a model to Prefect's automations."""
    if tracked():
        from prefect.events import emit_event

        name = unversioned(model)
        emit_event(
            f"pilah.{event}",
            {"prefect.resource.id": f"pilah.model.{name}", "prefect.resource.name": name},
            payload=to_jsonable_python({"model": model, **details}, inf_nan_mode="null"),
        )
