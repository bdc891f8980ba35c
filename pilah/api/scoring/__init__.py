"""Batch scoring: plan the batch, stage it in one pass, check it, and commit it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from pilah.api.cluster import resources_for
from pilah.api.model import Model, resolve
from pilah.api.runs import Run, recorded
from pilah.api.scoring.checks import check_batch
from pilah.api.scoring.commit import ScoreResult, commit_batch, conclude
from pilah.api.scoring.plan import plan_batch
from pilah.api.scoring.staging import stage_batch
from pilah.jobs.score import ScoreJob
from pilah.jobs.validation import validated
from pilah.notices import collecting, warn
from pilah.workspace import Workspace
from pilah.workspace.runs import new_run_id

__all__ = ["ScoreResult", "score"]


def score(
    model: Model | str | os.PathLike[str],
    data: object,
    *,
    output: str | os.PathLike[str],
    **options: Any,
) -> ScoreResult:
    """Score a table into a DuckDB table, Parquet or CSV. The options are those of `pilah score`.

    No workspace is needed. The run is recorded and logged only if the model is named from a
    workspace, or `workspace=` is given.
    """
    named = {
        "model": model.name if isinstance(model, Model) else os.fspath(model),
        "source": os.fspath(data) if isinstance(data, str | os.PathLike) else "the data",
        "output": os.fspath(output),
    }
    given = {name: value for name, value in options.items() if value is not None}
    job = validated(ScoreJob, given | named)
    kept = job.workspace is not None or not (
        isinstance(model, Model) or job.model.endswith(".json")
    )
    with (
        recorded("score", job) if kept else _unrecorded(job) as run,
        resources_for(job) as resources,
    ):
        chosen = model if isinstance(model, Model) else resolve(job.model, job.workspace)
        plan = plan_batch(job, chosen, data, run, resources, logged=kept)
        if not plan.due:
            return conclude(plan, run)
        with resources.scratch.borrowed() as folder:
            staged = stage_batch(plan, folder)
            findings = check_batch(plan, staged)
            written = commit_batch(plan, staged, findings, run)
        return conclude(plan, run, staged if written else None, findings)


@contextmanager
def _unrecorded(job: ScoreJob) -> Iterator[Run]:
    now = datetime.now(UTC)
    with collecting() as warnings:
        yield Run(new_run_id(now), Workspace.at(job.workspace), now, {}, warnings)
    for message in warnings:
        warn(message)
