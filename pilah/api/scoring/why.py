"""What the score log says about one record, and whether its source row has changed since."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from pilah.api.model import resolve
from pilah.api.scoring.plan import model_digest, open_source
from pilah.api.scoring.scorer import INPUT_HASH, input_hashes
from pilah.arrays import Record
from pilah.errors import InputError, PilahError, listing
from pilah.models.decision import DecisionChanges
from pilah.report.reasons import Reasons
from pilah.resources import Resources
from pilah.tables import Reading
from pilah.tables.outputs.staged import read_frames
from pilah.workspace import Workspace
from pilah.workspace.models import unversioned
from pilah.workspace.score_log import Header, LoggedBatch, ScoreLog

SourceRow = Literal["unchanged", "changed", "gone", "unknown"]


class LoggedScore(Record):
    model: str
    run_id: str
    scored_at: datetime
    output: str
    prediction: Any
    probabilities: dict[str, float]
    reason: str | None


class Why(LoggedScore):
    """A record's latest score."""

    key: dict[str, str]
    source_row: SourceRow
    note: str
    """What became of the source row, in words."""
    earlier: tuple[LoggedScore, ...]


def why(model: str, key: Sequence[str], workspace: Path | None = None) -> Why:
    home, resources = Workspace.at(workspace), Resources()
    batches = logged_batches(model, home)
    names = list(batches[0].header.key)
    if all(len(batch.header.key) != len(key) for batch in batches):
        raise InputError(f"{model} is keyed by {listing(names)}. Give one value for each.")
    found = [(batch.header, row) for batch in batches if (row := _logged(batch, key, resources))]
    if not found:
        raise InputError(
            f"No logged batch of {model} has {listing(names)} = {listing(key)}. "
            f"{len(batches):,} were searched, back to {batches[-1].header.scored_at:%Y-%m-%d}."
        )
    header, row = found[0]
    latest, *earlier = (_score(*pair) for pair in found)
    try:
        state, note, reason = _revisit(header, key, row[INPUT_HASH], home, resources)
    except PilahError as error:
        state, note, reason = "unknown", f"The source row cannot be checked. {error}", None
    return Why(
        **dict(latest) | {"reason": latest.reason or reason},
        key=dict(zip(header.key, key, strict=True)),
        source_row=state,
        note=note,
        earlier=tuple(earlier),
    )


def logged_batches(model: str, workspace: Workspace) -> list[LoggedBatch]:
    """The model's batches, the newest first. There is at least one."""
    name = Path(model).stem if model.endswith(".json") else model
    if batches := ScoreLog(workspace).batches(name):
        return batches
    if unversioned(name) not in workspace.models.names():
        resolve(model, workspace)  # Raises the error that suggests other names.
    raise InputError(
        f"No batch of {model} is logged in {workspace.root}. `pilah score` logs those with a key."
    )


def _logged(batch: LoggedBatch, key: Sequence[str], resources: Resources) -> dict[str, Any] | None:
    names = list(batch.header.key.values())
    for file in batch.files if len(names) == len(key) else ():
        start = 0
        for keys in read_frames([file], resources, names):
            if (place := _place(keys, key)) is not None:
                row = pl.scan_parquet(file, glob=False).slice(start + place, 1).collect()
                return row.row(0, named=True)
            start += keys.height
    return None


def _place(keys: pl.DataFrame, key: Sequence[str]) -> int | None:
    """The first row with this key, whose text is read in the type of each column."""
    same = np.ones(keys.height, bool)
    for cells, text in zip(keys, key, strict=True):
        cells, wanted = cells.alias("key"), pl.Series([text])
        if isinstance(cells.dtype, pl.Datetime):
            try:
                wanted = wanted.str.to_datetime(time_zone="UTC").dt.epoch("us")
            except pl.exceptions.PolarsError:
                return None
            cells = cells.dt.epoch("us")
        elif cells.dtype.is_numeric():
            wanted = wanted.cast(cells.dtype, strict=False)
        else:
            cells = cells.cast(pl.String)
        same &= (cells == wanted).fill_null(False).to_numpy()
    return int(same.argmax()) if same.any() else None


def _score(header: Header, row: dict[str, Any]) -> LoggedScore:
    answers = {name: cell for name, cell in row.items() if name not in header.key.values()}
    return LoggedScore(
        model=header.model,
        run_id=header.run_id,
        scored_at=header.scored_at,
        output=header.output,
        prediction=answers["prediction"],
        probabilities={label: answers[f"probability_{label}"] for label in header.target.texts},
        reason=answers.get("reason"),
    )


def _revisit(
    header: Header, key: Sequence[str], logged_hash: int, workspace: Workspace, resources: Resources
) -> tuple[SourceRow, str, str | None]:
    """Read the source row again. If it is as it was, its reason can be worked out now."""
    if header.source is None:
        raise InputError("It was scored from memory.")
    model = resolve(header.model_reference, workspace)
    if model_digest(model) != header.model_digest:
        raise InputError(f"{header.model_reference} is no longer the model that scored it.")
    reading, spec = Reading(**header.reading), model.fitted.spec
    source = open_source(model, header.source, reading, resources, list(header.key))
    names, reads = (list(map(source.find, c)) for c in (header.key, spec.inputs(header.hashed)))
    for part in source.parts(resources.rows_per_part(len(reads))):
        if (place := _place(part.read(names), key)) is None:
            continue
        batch = spec.encode(part.read(reads or names).slice(place, 1), header.hashed)
        if int(input_hashes(batch, header.hashed)[0]) != logged_hash:
            return "changed", f"The row in {header.source} has changed since.", None
        fitted = model.fitted.deciding(DecisionChanges(**header.decision))
        reason = Reasons(fitted)(fitted.score(batch)).item()
        return "unchanged", f"The row in {header.source} is the same as it was then.", reason
    return "gone", f"The row is no longer in {header.source}.", None
