"""The one pass over a batch: score it, count it for drift, log it and stage it for its output."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import polars as pl

from pilah.api.scoring.plan import Plan
from pilah.api.scoring.scorer import ScoredPart, Scorer, repeated_key
from pilah.evaluation.drift import Tally
from pilah.notices import progress
from pilah.rows.table import Part
from pilah.tables.outputs.keys import first_repeat
from pilah.tables.outputs.staged import Footer, write_parquet

_PREVIEW_ROWS = 5


@dataclass
class Staged:
    """A scored batch that no reader of the output can see yet."""

    log: Path
    """A folder of log files."""
    files: list[Path] = field(default_factory=list)
    tally: Tally | None = None
    preview: pl.DataFrame | None = None
    spans: list[tuple[Any, Any]] = field(default_factory=list)


def stage_batch(plan: Plan, folder: Path) -> Staged:
    """Threads stream into one file. A cluster's workers each write their own."""
    scorer, workers = plan.scorer, plan.resources.workers
    staged, footer = Staged(folder / "log"), Footer(ledger=(plan.write.entry,))
    staged.log.mkdir()
    width = len(scorer.columns) + 2 * len(scorer.fitted.spec.classes)
    parts = plan.rows.parts(plan.resources.rows_per_part(width))
    if workers.remote and parts:
        staged.files = [folder / _file_name(part) for part in parts]
        results = workers.map(partial(_score_to_file, scorer, staged.log, folder, footer), parts)
        for _ in _gathered(results, parts, staged):
            pass
    else:
        staged.files = [folder / "scores.parquet"]
        results = workers.map(partial(_score, scorer, staged.log), parts)
        frames = _gathered(results, parts, staged) if parts else [scorer.no_rows(plan.rows.schema)]
        write_parquet(staged.files[0], frames, footer)
    _check_keys(plan, staged)
    return staged


def _gathered(
    results: Iterator[ScoredPart], parts: list[Part], staged: Staged
) -> Iterator[pl.DataFrame]:
    for result, part in zip(results, parts, strict=True):
        staged.tally = staged.tally + result.tally if staged.tally else result.tally
        staged.spans.extend([result.span] if result.span else [])
        if staged.preview is None:
            staged.preview = result.rows.head(_PREVIEW_ROWS)
        yield result.rows
        total = parts[-1].offset + parts[-1].height
        progress(f"Scored {part.offset + part.height:,} of {total:,} rows")


def _check_keys(plan: Plan, staged: Staged) -> None:
    """Each part has checked its own keys, which is enough where their ranges do not overlap."""
    if all(left[1] < right[0] for left, right in pairwise(sorted(staged.spans))):
        return
    progress("Checking that no key repeats")
    if repeat := first_repeat(staged.files, plan.write.entry.key, plan.resources):
        raise repeated_key(list(plan.scorer.key), repeat)


def _score(scorer: Scorer, log: Path, part: Part) -> ScoredPart:
    result = scorer(part, part.read(scorer.columns))
    if result.log is not None:
        _write_whole(log / _file_name(part), result.log)
    return replace(result, log=None)


def _score_to_file(
    scorer: Scorer, log: Path, folder: Path, footer: Footer, part: Part
) -> ScoredPart:
    result = _score(scorer, log, part)
    _write_whole(folder / _file_name(part), result.rows, footer)
    return replace(result, rows=result.rows.head(_PREVIEW_ROWS))


def _write_whole(path: Path, frame: pl.DataFrame, footer: Footer | None = None) -> None:
    """Safe to run twice, even at once, as when a cluster gives up on a slow worker."""
    draft = path.with_name(f".{secrets.token_hex(8)}.draft")
    write_parquet(draft, [frame], footer)
    draft.replace(path)


def _file_name(part: Part) -> str:
    return f"{part.offset:015}.parquet"
