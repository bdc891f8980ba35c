"""Deciding what a batch is, and whether its output wants it, before any row is scored."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256

import polars as pl

from pilah.api.model import Model
from pilah.api.runs import Run
from pilah.api.scoring.increment import Increment
from pilah.api.scoring.scorer import INPUT_HASH, Scorer
from pilah.api.scoring.selection import find_key, output_names, respelt, watched_features
from pilah.errors import InputError
from pilah.jobs.score import ScoreJob
from pilah.models.fitted import Fitted
from pilah.notices import progress
from pilah.resources import Resources
from pilah.rows.table import Table
from pilah.tables import Reading, Source, open_table
from pilah.tables.outputs import Contents, Entry, Output, Write, open_output


@dataclass(frozen=True)
class Plan:
    job: ScoreJob
    model: Model
    source: Source
    rows: Table
    """The source's rows that are to be scored."""
    scorer: Scorer
    output: Output
    contents: Contents
    """The output as it was found."""
    write: Write
    due: bool
    """False if the output is up to date."""
    resources: Resources


def plan_batch(
    job: ScoreJob, model: Model, data: object, run: Run, resources: Resources, logged: bool
) -> Plan:
    fitted, key_names = model.fitted.deciding(job), job.key or model.key
    if not key_names and (job.mode == "upsert" or job.incremental == "keys"):
        asked = "--mode upsert" if job.mode == "upsert" else "--incremental keys"
        raise InputError(f"{asked} needs a key, and {model.name} has none. Give --key.")
    output = open_output(job.output, resources)
    copied, others = [*key_names, *job.keep], [job.watermark] if job.watermark else []
    progress("Opening the source")
    source = open_source(
        model, data, job.part(Reading), resources, copied, others if key_names else None
    )
    # A query may consult the output that it adds to, say to leave out the keys already there.
    if output.is_part_of(source) or (job.mode == "replace" and output.feeds(source, job.query)):
        raise InputError(
            f"The output {output.name} is, or falls inside, the source {source.name}. "
            "Choose another output."
        )

    bare, key = _bare_scorer(job, fitted, source, model.name, run), find_key(source, key_names)
    kept = [*key, *map(source.find, job.keep), *(() if key else source.schema)]
    carried = output_names(kept, [*bare.no_rows(source.schema).columns, INPUT_HASH])
    output.check(job.mode, pl.Schema({name: source.schema[name] for name in carried}))

    contents = output.contents()
    if contents.ledger and job.mode != "replace":
        carried = respelt(carried, key, contents.ledger[-1].key)
    keyed = {name: carried[name] for name in key}
    entry = Entry(
        batch="",
        run_id=run.id,
        model=model.name,
        scored_at=run.started_at,
        mode=job.mode,
        rows=source.height,
        key=tuple(keyed.values()),
    )
    Write(entry, job.force, job.allow_empty).is_due(contents, output.name)  # Refuse early.
    chosen = Increment(source, output, contents, job, keyed, resources).select()

    content = source.fingerprint() if chosen.files is None else _digest(chosen.files)
    run.model = model.name
    run.fingerprints |= {"source": content, "model": model_digest(model)}
    after = contents.ledger if job.is_incremental else None
    shape = [carried, entry.key, sorted(job.extras), job.explain, fitted.decision.model_dump_json()]
    found = {
        "batch": _digest([run.fingerprints, model.name, shape, len(after or ())]),
        "rows": chosen.rows.height,
        "files": chosen.files,
        "watermark": chosen.watermark,
    }
    write = Write(entry.model_copy(update=found), job.force, job.allow_empty, after)
    logged = logged and job.log and bool(key)
    scorer = replace(bare, carried=carried, key=keyed, logged=logged, total_rows=chosen.rows.height)
    due = write.is_due(contents, output.name)
    return Plan(job, model, source, chosen.rows, scorer, output, contents, write, due, resources)


def open_source(
    model: Model,
    data: object,
    reading: Reading,
    resources: Resources,
    copied: Sequence[str],
    others: Sequence[str] | None = (),
) -> Source:
    """The table with its features in the model's types, and the `copied` columns as written.

    It also has the `others`, or for None every column.
    """
    spec = model.fitted.spec
    expect = {n: dtype for n, dtype in model.expected_types().items() if n != spec.target.name}
    needed = None if others is None else [*copied, *others, *spec.inputs()]
    return open_table(
        data, reading, resources=resources, expect=expect, verbatim=copied, needed=needed
    )


def model_digest(model: Model) -> str:
    return sha256(model.to_json()).hexdigest()


def _bare_scorer(job: ScoreJob, fitted: Fitted, source: Source, model: str, run: Run) -> Scorer:
    """A scorer that copies no columns, so that it shows which names the answers take."""
    watched = watched_features(fitted, source)
    reads = tuple(map(source.find, fitted.spec.inputs(watched)))
    return Scorer(fitted, watched, reads, job.extras, job.explain, (model, run.id, run.started_at))


def _digest(value: object) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()
