"""Deciding what a batch is, and whether its output wants it, before any row is scored."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256

import polars as pl

from pilah.api.model import Model
from pilah.api.runs import Run
from pilah.api.scoring.increment import Increment
from pilah.api.scoring.scorer import INPUT_HASH, Scorer
from pilah.columns.names import loose
from pilah.errors import InputError, listing
from pilah.jobs.score import ScoreJob
from pilah.models.fitted import Fitted
from pilah.notices import progress, warn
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

    stamps = (model.name, run.id, run.started_at)
    watched, key = _watched(fitted, source), _key(source, key_names)
    reads = tuple(map(source.find, fitted.spec.inputs(watched)))
    bare = Scorer(fitted, watched, reads, {}, {}, job.extras, job.explain, False, stamps, 0)
    kept = [*key, *map(source.find, job.keep), *(() if key else source.schema)]
    carried = _aliases(kept, [*bare.no_rows(source.schema).columns, INPUT_HASH])
    output.check(job.mode, pl.Schema({name: source.schema[name] for name in carried}))

    contents = output.contents()
    if contents.ledger and job.mode != "replace":
        carried = _respelt(carried, key, contents.ledger[-1].key)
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


def _digest(value: object) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()


def _key(source: Source, names: Iterable[str]) -> list[str]:
    try:
        key = list(dict.fromkeys(map(source.find, names)))
    except InputError as error:
        raise InputError(f"{error} It is the key; --key names another.") from error
    if nested := [name for name in key if source.schema[name].is_nested()]:
        raise InputError(f"{listing(nested)} cannot be a key, since it holds lists or structs.")
    return key


def _watched(fitted: Fitted, source: Source) -> tuple[str, ...]:
    """The features that scoring needs, and the other ones from training that the source has."""
    spec, needed = fitted.spec, set(fitted.features)
    for name in spec.inputs(fitted.features):
        source.find(name)
    present = set(map(loose, source.schema))
    spare = [c.name for c in spec.columns if c.name not in needed and c.kind != "text"]
    absent = {name for name in spare if not present.issuperset(map(loose, spec.inputs([name])))}
    if absent:
        warn(
            f"{source.name} lacks {listing(sorted(absent))}, which training had. This version "
            "does without, but a retrained one may not."
        )
    wanted = needed.union(spare) - absent
    return tuple(name for name in spec.names if name in wanted)


def _aliases(names: Iterable[str], reserved: Collection[str]) -> dict[str, str]:
    """Output names for source columns: one called `model` becomes `source_model`."""
    aliases = {name: name for name in names}
    ours = {name.lower() for name in reserved}  # DuckDB ignores letter case.
    taken = ours | {name.lower() for name in aliases}
    for name in aliases:
        if name.lower() in ours:
            while aliases[name].lower() in taken:
                aliases[name] = f"source_{aliases[name]}"
            taken.add(aliases[name].lower())
    return aliases


def _respelt(aliases: dict[str, str], key: Sequence[str], stored: Sequence[str]) -> dict[str, str]:
    """The key keeps the output's spelling when a source has `ID` for what was `id`."""
    spellings = {loose(name): name for name in stored if name not in aliases.values()}
    return aliases | {name: spellings.pop(loose(aliases[name]), aliases[name]) for name in key}
