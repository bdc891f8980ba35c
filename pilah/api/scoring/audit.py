"""How right the logged scores were, once their true labels have arrived."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING

import polars as pl
from pydantic import computed_field

from pilah.api.cluster import resources_for
from pilah.api.expected import column_type
from pilah.api.scoring.scorer import repeated_key
from pilah.api.scoring.why import logged_batches
from pilah.arrays import Record
from pilah.errors import InputError, listing
from pilah.jobs.score import AuditJob
from pilah.notices import warn
from pilah.resources import Resources
from pilah.tables import Reading, Source, open_table
from pilah.tables.database import quote_name
from pilah.tables.outputs.keys import first_repeat, same_key, scan, spilling, spool
from pilah.workspace import Workspace
from pilah.workspace.score_log import Header, LoggedBatch

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


class Accuracy(Record):
    model: str
    scored: int
    labelled: int
    correct: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def accuracy(self) -> float | None:
        return self.correct / self.labelled if self.labelled else None


class BatchAccuracy(Accuracy):
    run_id: str
    scored_at: datetime


class Audit(Record):
    """Both lists run from the oldest."""

    batches: tuple[BatchAccuracy, ...]
    versions: tuple[Accuracy, ...]


def audit(job: AuditJob) -> Audit:
    logged = logged_batches(job.model, Workspace.at(job.workspace))
    newest = logged[0].header
    batches = [batch for batch in reversed(logged) if _same_question(batch.header, newest)]
    if left_out := len(logged) - len(batches):
        warn(f"{left_out:,} older batches had another key or target, and are left out.")
    key, target = list(newest.key), job.target or newest.target.name
    with resources_for(job) as resources, spilling(resources) as (connection, folder):
        source = open_table(
            job.source,
            job.part(Reading),
            resources=resources,
            expect={target: column_type(newest.target)},
            verbatim=key,
            needed=[*key, target],
        )
        labels = spool(folder / "labels", _labelled(source, [*key, target], resources))
        numbered = [f"c{place}" for place in range(len(key))]
        if repeat := first_repeat([folder / "labels"], numbered, resources):
            raise repeated_key(key, repeat)
        results = [_judge(connection, batch, labels, numbered) for batch in batches]
    if not any(result.labelled for result in results):
        raise InputError(f"No labelled row of {source.name} has a key that {job.model} has scored.")
    return Audit(batches=tuple(results), versions=_by_version(results))


def _same_question(header: Header, other: Header) -> bool:
    return (header.key, header.target.name) == (other.key, other.target.name)


def _labelled(source: Source, names: list[str], resources: Resources) -> Iterator[pl.DataFrame]:
    found = list(map(source.find, names))
    if not source.height:
        raise InputError(f"There are no rows in {source.name}.")
    for part in source.parts(resources.rows_per_part(len(found))):
        yield part.read(found).drop_nulls()


def _judge(
    connection: "DuckDBPyConnection", batch: LoggedBatch, labels: str, key: list[str]
) -> BatchAccuracy:
    header, target = batch.header, batch.header.target
    pairs = zip(map(quote_name, header.key.values()), key, strict=True)
    scores = f"(SELECT {', '.join(map(' AS '.join, pairs))}, prediction FROM {scan(batch.files)})"
    join = same_key(connection, scores, labels, key)
    counts = connection.sql(
        f"SELECT prediction, r.c{len(key)} AS label, count(*) AS n "
        f"FROM {scores} l JOIN {labels} r ON {join} GROUP BY ALL"
    ).pl()
    rows, actual = counts["n"].to_numpy(), target.encode(counts["label"])
    strange = actual == target.unseen_code
    if strange.any():
        message = (
            f"The labels {listing(counts['label'].filter(strange).unique().sort())} are not among "
            f"the classes of {header.model}, {listing(target.texts)}."
        )
        if strange.all():
            raise InputError(f"{message} Spell them as in training, or name another --target.")
        warn(f"{message} They count as mistakes.")
    return BatchAccuracy(
        model=header.model,
        run_id=header.run_id,
        scored_at=header.scored_at,
        scored=header.rows,
        labelled=int(rows[actual != target.missing_code].sum()),
        correct=int(rows[actual == target.encode(counts["prediction"])].sum()),
    )


def _by_version(batches: list[BatchAccuracy]) -> tuple[Accuracy, ...]:
    groups = defaultdict(list)
    for batch in batches:
        groups[batch.model].append(batch)
    return tuple(
        Accuracy(
            model=model,
            scored=sum(batch.scored for batch in group),
            labelled=sum(batch.labelled for batch in group),
            correct=sum(batch.correct for batch in group),
        )
        for model, group in groups.items()
    )
