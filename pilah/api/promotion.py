"""Storing a trained model, and deciding whether it replaces the live one."""

from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256

from pilah.api.model import Model, load
from pilah.api.runs import Run
from pilah.columns.names import loose
from pilah.errors import InputError, listing
from pilah.evaluation import Evaluation
from pilah.evaluation.gate import Gate, significantly_worse, worse_than_recorded
from pilah.jobs.train import TrainJob
from pilah.notices import warn
from pilah.rows import Labelled
from pilah.workspace import Entry, ModelStore, Version
from pilah.workspace.history import History
from pilah.workspace.models import Holdout


@dataclass(frozen=True)
class Ruling:
    reasons: tuple[str, ...]
    promoted: bool = False
    rejected: bool = False
    """The model is not good enough, as opposed to not being up for promotion."""


@dataclass(frozen=True)
class Challenger:
    """A newly trained model, and the evidence for it."""

    model: Model
    rows: Labelled
    evaluation: Evaluation | None


def store(job: TrainJob, run: Run, new: Challenger) -> Version:
    """Keep the model as the next version of its name."""
    entry = Entry(
        run_id=run.id,
        created_at=datetime.now(UTC),
        kind=new.model.kind,
        target=new.model.target,
        key=new.model.key,
        holdout=_holdout(job, run.fingerprints),
        metrics=new.evaluation.metrics() if new.evaluation else None,
    )
    contents = new.model.to_json()
    version = run.workspace.create().models.add(job.model_name, contents, entry)
    run.model, run.fingerprints["model"] = str(version), sha256(contents).hexdigest()
    return version


def gate(job: TrainJob, run: Run, new: Challenger, version: Version) -> Ruling:
    """Make the stored version live if it deserves it and nothing forbids it."""
    if new.evaluation is None:
        return Ruling(("It was trained on every row, so it has no test metrics.",))
    if failures := job.part(Gate).failures(new.evaluation):
        return Ruling(tuple(failures), rejected=True)
    if not job.promote:
        return Ruling(("It passed the gate, but --no-promote was given.",))
    models = run.workspace.models
    # Judging takes time, so it holds no lock, and is repeated if another run got in first.
    while True:
        history = models.history(version.name)
        ruling = _against_live(models, history, new, version)
        if not ruling.promoted or models.promote_if_unchanged(version, history, run.id):
            return ruling


def promote_by_hand(models: ModelStore, version: Version) -> Version | None:
    """Make the version live, and give the one that was."""
    load(version.path)  # A damaged file must not go live.
    number = models.history(version.name).live
    live = models.find(f"{version.name}@{number}") if number else None
    if live and (change := _changed_role(live.entry(), version.entry())):
        warn(f"{live} {change}. Check the jobs that score with {version.name}.")
    models.promote(version)
    return live


def _against_live(models: ModelStore, history: History, new: Challenger, own: Version) -> Ruling:
    if history.live is None:
        return Ruling(("It passed the gate.",), promoted=True)
    live = models.find(f"{own.name}@{history.live}")
    entry, live_entry = own.entry(), live.entry()
    obstacle = "is held by a rollback" if history.held else _changed_role(live_entry, entry)
    if obstacle:
        warn(f"{own} was not promoted: {live} {obstacle}. To override: pilah promote {own}")
        return Ruling((f"It passed the gate, but {live} {obstacle}.",))
    assert new.evaluation
    try:
        basis, worse = "on rows that neither trained on", _paired_test(new, entry, live)
    except InputError as cause:
        if not live_entry.metrics:
            return Ruling((f"It passed the gate, and {live} has no score to beat.",), promoted=True)
        basis = f"going by its recorded score ({str(cause).partition('. ')[0].rstrip('.')})"
        worse = worse_than_recorded(new.evaluation, live_entry.metrics)
    if worse:
        return Ruling((f"It is significantly worse than {live}, {basis}.", worse), rejected=True)
    return Ruling(
        (f"It passed the gate, and is not significantly worse than {live}, {basis}.",),
        promoted=True,
    )


def _changed_role(live: Entry, new: Entry) -> str | None:
    if loose(live.target) != loose(new.target):
        return f"predicts {live.target!r}, not {new.target!r}"
    if set(map(loose, live.key)) != set(map(loose, new.key)):
        return f"has the key {listing(live.key) or '(none)'}, not {listing(new.key) or '(none)'}"
    return None


def _paired_test(new: Challenger, entry: Entry, live: Version) -> str | None:
    """Why the new model is worse on the rows that both held out. Raises if that cannot be told."""
    ours, theirs = entry.holdout, live.entry().holdout
    if not ours or not theirs or ours.rule != theirs.rule:
        raise InputError("it may have trained on these test rows")
    old, fitted = load(live.path), new.model.fitted
    if old.fitted.spec.classes != fitted.spec.classes:
        raise InputError("it has other classes")
    offered = set(map(loose, [*new.rows.verdicts, *fitted.spec.inputs()]))
    if absent := [name for name in old.inputs if loose(name) not in offered]:
        raise InputError(f"it needs {listing(absent)}")
    share = min(ours.share, theirs.share)
    new_rows, old_rows = (new.rows.held_out(each.spec, share) for each in (fitted, old.fitted))
    return significantly_worse(fitted, new_rows, old.fitted, old_rows)


def _holdout(job: TrainJob, fingerprints: dict[str, str]) -> Holdout | None:
    """What a row's draw depends on. Only a hashed split is the same when the table changes."""
    if job.test:
        rule, share = f"table {fingerprints['test']}", 1.0
    elif job.time:
        rule, share = f"time {loose(job.time)} in {fingerprints['source']}", job.test_size
    elif columns := sorted(set(map(loose, job.group or job.key))):
        rule, share = f"hash of {columns} with seed {job.seed}", job.test_size
    else:
        rule, share = f"position in {fingerprints['source']} with seed {job.seed}", job.test_size
    return Holdout(rule=rule, share=share) if share else None
