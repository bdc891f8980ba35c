"""What Pilah sees in a table, before any training."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from pilah.api.cluster import resources_for
from pilah.api.mistyped import warn_of_text, warn_of_twins
from pilah.arrays import Array, Record
from pilah.columns import ColumnKind, survey
from pilah.columns.survey import Verdict
from pilah.columns.values import as_text, count_values, nameless, type_name
from pilah.errors import InputError, listing
from pilah.evaluation.leaks import warn_of_leaks
from pilah.jobs.inspect import InspectJob
from pilah.jobs.validation import validated
from pilah.models.views import Exhibit
from pilah.notices import collecting, warn
from pilah.report.exhibits import as_text as tables_as_text
from pilah.report.phrases import counted, percent, shortened
from pilah.resources import Resources
from pilah.rows import Part, Roles, Split, Table, split_table
from pilah.tables import Reading, open_table

_MOST_VALUES_HELD = 20_000_000
_SAMPLE_ROWS = 20_000
_SAMPLE_CELLS = 5_000_000
_EXAMPLES = 3


class ColumnSummary(Record):
    name: str
    type: str
    kind: str
    """A kind of feature, or else `target`, `key` or `left out`."""
    reason: str
    nulls: int
    """Null, NaN and infinite cells."""
    distinct: int | None
    """None where there are too many to count, or the type has no values to compare."""
    examples: tuple[str, ...]


class Inspection(Record):
    source: str
    rows: int
    columns: tuple[ColumnSummary, ...]
    classes: dict[str, int]
    warnings: tuple[str, ...]

    def exhibits(self) -> list[Exhibit]:
        size = f"{counted(self.rows, 'row')}, {counted(len(self.columns), 'column')}"
        header = ("column", "type", "kind", "nulls", "distinct", "examples", "why")
        lines = tuple(
            (
                c.name,
                c.type,
                c.kind,
                c.nulls,
                c.distinct,
                shortened(", ".join(c.examples), 32),
                c.reason,
            )
            for c in self.columns
        )
        labelled = sum(self.classes.values())
        balance = tuple((label, n, percent(n / labelled)) for label, n in self.classes.items())
        tables = (
            Exhibit(f"{self.source}: {size}", header, lines),
            Exhibit("Classes", ("class", "rows", "share"), balance),
        )
        return [table for table in tables if table.rows]

    def __str__(self) -> str:
        notes = "\n".join(f"Warning: {warning}" for warning in self.warnings)
        return f"{tables_as_text(self.exhibits())}\n\n{notes}".rstrip()

    def __repr__(self) -> str:
        return str(self)


@dataclass(frozen=True)
class _Profile:
    """One column over some rows."""

    present: int
    hashes: Array | None
    """Of its distinct values, while they are few enough to hold."""
    sample: pl.Series

    def merge(self, other: "_Profile", most: int) -> "_Profile":
        hashes = None
        if self.hashes is not None and other.hashes is not None and len(self.hashes) <= most:
            hashes = _distinct(np.concatenate([self.hashes, other.hashes]))
        return _Profile(
            self.present + other.present, hashes, pl.concat([self.sample, other.sample])
        )


def inspect(data: object, target: str | None = None, **options: Any) -> Inspection:
    """Each column's kind and why, its nulls and values, the class balance, and any warnings.

    Options are those of `pilah inspect`, such as `key`, `ignore` and `query`.
    """
    job = validated(InspectJob, options | {"source": "", "target": target})
    with collecting() as warnings, resources_for(job) as resources:
        table = open_table(
            data,
            job.part(Reading),
            resources=resources,
            verbatim=[*job.key, *job.ignore],
            nominal=[name for name, kind in job.kinds.items() if kind != "continuous"],
        )
        kinds = {table.find(name): kind for name, kind in job.kinds.items()}
        roles = {table.find(name): ("left out", "it is ignored") for name in job.ignore}
        roles |= {table.find(name): ("key", "it identifies a row") for name in job.key}
        roles |= {table.find(target): ("target", "it holds the label")} if target else {}
        profiles = _profile(table, resources)
        verdicts = {
            name: _judge(profiles[name], table, kinds.get(name))
            for name in profiles
            if name not in roles
        }
        classes: dict[str, int] = {}
        if target:
            classes, learned = _rehearse(
                table, Roles(target=target, key=job.key, ignore=job.ignore, kinds=kinds), resources
            )
            verdicts |= learned
        roles |= {
            name: (found.kind or "left out", found.reason) for name, found in verdicts.items()
        }
        columns = tuple(_summarise(table, name, profiles[name], *roles[name]) for name in profiles)
        _warn_of(verdicts, columns)
        warn_of_text(table, (profile.sample for profile in profiles.values()), verdicts)
    return Inspection(
        source=table.name, rows=table.height, columns=columns, classes=classes, warnings=warnings
    )


def _profile(table: Table, resources: Resources) -> dict[str, _Profile]:
    names = table.schema.names()
    stride = 1 + table.height // min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(names))
    profiles = [_profile_cells(cells, stride, 0) for cells in table.schema.to_frame()]
    parts = table.parts(resources.rows_per_part(len(names)))
    most = min(_MOST_VALUES_HELD, resources.memory_limit // 64) // len(names)
    for found in resources.workers.map(partial(_profile_part, names, stride), parts):
        profiles = [old.merge(new, most) for old, new in zip(profiles, found, strict=True)]
    return dict(zip(names, profiles, strict=True))


def _profile_part(names: list[str], stride: int, part: Part) -> list[_Profile]:
    return [_profile_cells(cells, stride, -part.offset % stride) for cells in part.read(names)]


def _profile_cells(named: pl.Series, stride: int, start: int) -> _Profile:
    cells = nameless(named.cast(pl.String) if isinstance(named.dtype, pl.Categorical) else named)
    present = cells.filter(cells.is_finite()) if cells.dtype.is_float() else cells.drop_nulls()
    hashes = _distinct(present.hash().to_numpy()) if type_name(cells.dtype) else None
    return _Profile(len(present), hashes, cells.gather_every(stride, start).alias(named.name))


def _distinct(hashes: Array) -> Array:
    """By sorting, which is several times quicker than `unique` when most are distinct."""
    ordered = np.sort(hashes)
    return np.asarray(ordered[np.append(ordered[1:] != ordered[:-1], True)[: len(ordered)]])


def _judge(profile: _Profile, table: Table, declared: ColumnKind | None) -> Verdict:
    if not profile.present:
        return Verdict(None, "it has no values")
    verdict = survey.judge(profile.sample, declared)
    if verdict.kind == "nominal" and len(profile.sample) == table.height:
        return survey.review(verdict, count_values(profile.sample))
    return verdict


def _rehearse(
    table: Table, roles: Roles, resources: Resources
) -> tuple[dict[str, int], dict[str, Verdict]]:
    """Take the first steps of training, for its own class counts, verdicts and warnings."""
    try:
        labelled = split_table(table, roles, Split(test_size=0), resources)
    except InputError as error:
        warn(f"Training would stop: {error}")
        return {}, {}
    warn_of_leaks(labelled.train)
    spec = labelled.train.spec
    warn_of_twins(spec.target)
    return dict(zip(spec.classes, spec.target.counts, strict=False)), labelled.verdicts


def _summarise(table: Table, name: str, profile: _Profile, kind: str, reason: str) -> ColumnSummary:
    dtype = table.schema[name]
    first = count_values(profile.sample[:100]) if type_name(dtype) and len(profile.sample) else {}
    return ColumnSummary(
        name=name,
        type=type_name(dtype) or str(dtype.base_type()),
        kind=kind,
        reason=reason,
        nulls=table.height - profile.present,
        distinct=None if profile.hashes is None else len(profile.hashes),
        examples=[as_text(value) for value in first if value is not None][:_EXAMPLES],
    )


def _warn_of(verdicts: dict[str, Verdict], columns: tuple[ColumnSummary, ...]) -> None:
    for message in survey.left_out(verdicts):
        warn(message)
    features = (column for column in columns if verdicts.get(column.name, Verdict(None, "")).kind)
    if constant := [c.name for c in features if c.distinct == 1 and not c.nulls]:
        warn(f"There is nothing to learn from {listing(constant)}: the value is constant.")
