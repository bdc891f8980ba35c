"""Splitting a labelled table into training and test rows, with the spec learned between."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl
from pydantic import Field

from pilah import limits
from pilah.arrays import Record
from pilah.columns import Column, ColumnKind, Spec, Value, derived, survey
from pilah.columns.names import find_column, loose
from pilah.columns.numbers import to_numbers
from pilah.columns.survey import Verdict
from pilah.columns.values import compact, named_type, type_name
from pilah.errors import InputError, listing
from pilah.notices import warn
from pilah.resources import Resources, Workers
from pilah.rows.census import Features, Glimpse, Placed, glimpse, learn_columns
from pilah.rows.lottery import ByHash, ByTime, Lottery, Stratified
from pilah.rows.rows import Rows
from pilah.rows.sides import Scale, Side, read_batch
from pilah.rows.table import Part, Table, pick
from pilah.rows.target import learn_target, place_parts, tally_labels

# Past this, reading the table again for each pass costs less than holding it.
_MOST_BYTES_HELD = 400_000_000
_BYTES_PER_CELL = 10


class Roles(Record):
    """What each column is for. Columns with no role are features."""

    target: str = Field(description="The column that holds the label.")
    key: tuple[str, ...] = Field((), description="Columns that identify a row. Never features.")
    ignore: tuple[str, ...] = Field((), description="Columns to leave out.")
    weight: str | None = Field(None, description="A column that says how many rows each counts as.")
    kinds: dict[str, ColumnKind] = Field({}, description="Kinds to use instead of inferred ones.")
    order: dict[str, tuple[Value, ...]] = Field(
        {}, description="Ordinal columns, each with its values from lowest to highest."
    )
    derive: dict[str, str] = Field({}, description="New columns, each a row-wise SQL expression.")


class Split(Record):
    """How test rows are chosen: by time or group if named, else by key, else stratified."""

    test_size: float = Field(0.25, ge=0, lt=1, description="The share of rows held out to test.")
    seed: int = Field(0, ge=0, description="Chooses the split and the folds.")
    group: tuple[str, ...] = Field((), description="Rows that share these stay on one side.")
    time: str | None = Field(None, description="Test on the rows that are latest in this column.")


@dataclass(frozen=True)
class Labelled:
    train: Rows
    test: Rows | None
    verdicts: dict[str, Verdict]
    """Each candidate feature's kind and the reason for it."""
    key: tuple[str, ...]
    """The key columns, as the table spells them."""
    held_out: Callable[[Spec, float], Rows]
    """The rows that a smaller or equal test size holds out, encoded by another model's spec."""
    sample: pl.DataFrame
    """The candidate features of some thousands of training rows, with derived ones computed."""


def split_table(table: Table, roles: Roles, split: Split, resources: Resources) -> Labelled:
    """Split the table, and learn the spec from its training rows."""
    target_name, workers = table.find(roles.target), resources.workers
    key, weight = _identifiers(table, roles.key), roles.weight and table.find(roles.weight)
    splitters = (*_identifiers(table, split.group), *map(table.find, filter(None, [split.time])))
    reserved = [target_name, *key, *splitters, *filter(None, [weight])]
    features = _features(table, roles, reserved)
    parts, held = _parts(table, [*reserved, *features.inputs(features.names)], resources)

    tallies = tally_labels(table, parts, target_name, workers)
    target = learn_target(table, target_name, tallies)
    placed, class_sizes = place_parts(target, table, parts, tallies)
    lottery: Lottery = Stratified(class_sizes, split.seed)
    if split.time:
        lottery = _by_time(table, parts, splitters, workers)
    elif splitters or key:
        lottery = ByHash(
            tuple(sorted(splitters or key, key=loose)), split.seed, keyed=not splitters
        )

    side = Side(target, lottery, (split.test_size, 1.0), weight, test_size=split.test_size)
    look = partial(
        glimpse, parts=placed, features=features, labelled=sum(class_sizes), workers=workers
    )
    side, seen = _settle(side, look)
    if split.test_size and not weight and seen.class_sizes.sum() == sum(class_sizes):
        side, seen = _settle(_with_one_test_row(side, placed), look)
    columns, verdicts = learn_columns(side, placed, features, seen, workers)
    _report_left_out(verdicts)
    trained = dict(zip(target.values, seen.class_sizes.tolist(), strict=True))
    counted = target.model_copy(update={"counts": (*trained.values(), 0, 0)})
    spec = Spec(target=counted, columns=tuple(_with_operands(c, table) for c in columns))

    train = _rows(side, spec, seen.scale(), placed, resources)
    held_out = partial(_held_out, side, placed, resources)
    test = held_out(spec, side.test_size) if split.test_size else None
    if test:
        _report_untested(test.class_totals, target.values)
    return Labelled(train.cached() if held else train, test, verdicts, key, held_out, seen.sample)


def labelled_rows(
    table: Table, spec: Spec, resources: Resources, target: str | None = None
) -> Rows:
    """All of a table's labelled rows, encoded by a spec that was learned elsewhere."""
    column = spec.target.model_copy(update={"name": table.find(target or spec.target.name)})
    parts = table.parts(resources.rows_per_part(len(spec.columns) + 1))
    tallies = tally_labels(table, parts, column.name, resources.workers)
    placed, class_sizes = place_parts(column, table, parts, tallies)
    bound = [
        (replace(part, read=partial(_read_bound, table.schema, part)), n) for part, n in placed
    ]
    return _rows(Side(column, Stratified(class_sizes, 0)), spec, Scale(), bound, resources)


def _with_operands(column: Column, table: Table) -> Column:
    if not column.expression:
        return column
    dtypes = (table.schema[table.find(name)] for name in derived.inputs(column.expression))
    types = tuple(type_name(dtype) or "String" for dtype in dtypes)
    return column.model_copy(update={"operand_types": types})


def _settle(side: Side, look: Callable[[Side], Glimpse]) -> tuple[Side, Glimpse]:
    """The training side with every class in it, and a fair sample of its rows."""
    seen = look(side)
    if not seen.class_sizes.all():
        side = replace(side, rescued=tuple(np.flatnonzero(seen.class_sizes == 0).tolist()))
        seen = look(side)
    if not seen.class_sizes.any():
        raise InputError(f"The weight column {side.weight!r} is 0 in every row. Correct it.")
    lottery = side.lottery
    if isinstance(lottery, ByHash) and lottery.keyed and (seen.repeats_lots or seen.lopsided):
        warn(
            f"The key {listing(lottery.columns)} does not tell rows apart. Rows that share one "
            "stay on one side of the split, but scoring needs unique keys. Did you mean --group?"
        )
        if seen.lopsided:
            side = replace(side, lottery=replace(lottery, keyed=False))
            seen = look(side)
    return side, seen


def _with_one_test_row(side: Side, placed: Sequence[Placed]) -> Side:
    """In a tiny table, every draw can miss the test side. It is then widened to the lowest."""
    everyone = replace(side, span=(0.0, 1.0), rescued=())
    lowest = min(everyone.read(*part, ())[1].draws.min(initial=1.0) for part in placed)
    test_size = max(side.test_size, min(lowest + 1e-9, 1 - 1e-9))
    return replace(everyone, span=(test_size, 1.0), test_size=test_size)


def _held_out(
    side: Side, placed: Sequence[Placed], resources: Resources, spec: Spec, share: float
) -> Rows:
    return _rows(replace(side, span=(0.0, share), weight=None), spec, Scale(), placed, resources)


def _rows(
    side: Side, spec: Spec, scale: Scale, placed: Sequence[Placed], resources: Resources
) -> Rows:
    chunks = (partial(read_batch, side, spec, scale, *part) for part in placed)
    return Rows(spec, tuple(chunks), resources, keyed=side.lottery.keyed)


def _read_bound(schema: pl.Schema, part: Part, names: Sequence[str]) -> pl.DataFrame:
    return part.read(list(dict.fromkeys(find_column(name, schema) for name in names)))


def _identifiers(table: Table, names: Iterable[str]) -> tuple[str, ...]:
    """Key or group columns as the table spells them, each once."""
    found = tuple(dict.fromkeys(map(table.find, names)))
    if nested := [name for name in found if table.schema[name].is_nested()]:
        raise InputError(f"Lists and structs cannot identify rows. Cast {listing(nested)} to text.")
    return found


def _features(table: Table, roles: Roles, reserved: Sequence[str]) -> Features:
    if len(table.schema) + len(roles.derive) > limits.COLUMNS:
        raise InputError(
            f"There are {len(table.schema):,} columns in {table.name}; the limit is "
            f"{limits.COLUMNS:,}. Select the ones that matter with a query."
        )
    target = reserved[0]
    if target in reserved[1:]:
        raise InputError(f"The target {target!r} cannot also be a key, group, time or weight.")
    for name, expression in roles.derive.items():
        if name in table.schema:
            raise InputError(f"The derived column {name!r} needs a name that is not yet taken.")
        if target in map(table.find, derived.inputs(expression)):
            raise InputError(f"The derived column {name!r} must not read the target {target!r}.")
    left_out = {*reserved, *map(table.find, roles.ignore)}
    names = (*(name for name in table.schema if name not in left_out), *roles.derive)
    if not names:
        raise InputError(
            f"No column is left to learn from. Add features to {table.name}, or ignore fewer."
        )
    known = dict.fromkeys([*names, *sorted(left_out)])
    orders = {find_column(name, known, table.name): order for name, order in roles.order.items()}
    kinds = {find_column(name, known, table.name): kind for name, kind in roles.kinds.items()}
    ordinal: dict[str, ColumnKind] = dict.fromkeys(orders, "ordinal")
    return Features(names, roles.derive, ordinal | kinds, orders)


def _parts(table: Table, names: Iterable[str], resources: Resources) -> tuple[list[Part], bool]:
    """The table's parts, and whether it was small enough to read once and hold."""
    columns = list(dict.fromkeys(map(table.find, names)))
    parts = table.parts(resources.rows_per_part(len(columns)))
    parts = [replace(part, read=partial(_read_bound, table.schema, part)) for part in parts]
    size = table.height * len(columns) * _BYTES_PER_CELL
    if resources.workers.remote or size > min(_MOST_BYTES_HELD, resources.memory_limit // 8):
        return parts, False

    def hold(part: Part) -> Part:
        frame = pl.DataFrame([compact(cells).rechunk() for cells in part.read(columns)])
        held = replace(part, read=partial(pick, frame))
        return replace(part, read=partial(_read_bound, table.schema, held))

    return list(resources.workers.map(hold, parts)), True


def _by_time(
    table: Table, parts: Sequence[Part], columns: tuple[str, ...], workers: Workers
) -> ByTime:
    if len(columns) > 1:
        raise InputError("A split goes by time or by group, not both. Choose one.")
    family = named_type(type_name(table.schema[columns[0]]) or "String")[1]
    family = "datetime" if family == "text" else family

    def tally(part: Part) -> pl.DataFrame:
        times = pl.Series("time", to_numbers(part.read(columns).to_series(), family))
        return times.value_counts()

    counts = pl.concat(workers.map(tally, parts)).group_by("time").sum().sort("time")
    moments, sizes = counts["time"].to_numpy(), counts["count"].to_numpy()
    if np.isnan(moments[-1]):
        raise InputError(f"The time column {columns[0]!r} is empty in {sizes[-1]:,} rows. Fill it.")
    return ByTime(columns, family, moments, 1 - (np.cumsum(sizes) - sizes / 2) / table.height)


def _report_left_out(verdicts: dict[str, survey.Verdict]) -> None:
    messages = survey.left_out(verdicts)
    if not any(verdict.kind for verdict in verdicts.values()):
        raise InputError(" ".join(["No column is left to learn from.", *messages]))
    for message in messages:
        warn(message)


def _report_untested(test_totals: Iterable[float], classes: Sequence[Value]) -> None:
    untested = [label for label, total in zip(classes, test_totals, strict=True) if not total]
    if len(untested) == len(classes):
        raise InputError(
            "There are too few rows to hold any out for testing. "
            "Use --test-size 0, or give a separate table with --test."
        )
    if untested:
        warn(f"All rows of {listing(untested)} went to training, so there are none to test on.")
