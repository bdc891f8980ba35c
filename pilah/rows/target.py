"""Counting a table's labels, and refusing a target that cannot be classified."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from pilah import limits
from pilah.columns import Column, Value, survey
from pilah.columns.values import count_values, type_name
from pilah.errors import InputError, listing
from pilah.notices import warn
from pilah.resources import Workers
from pilah.rows.census import Placed
from pilah.rows.table import Part, Table

Tally = dict[Value | None, int]

_ID_SHARE = 0.9
_MOST_NUMERIC_CLASSES = 20
"""Numbers with more values than this are a quantity if fractional, or if most rows are alone."""


def tally_labels(table: Table, parts: Sequence[Part], name: str, workers: Workers) -> list[Tally]:
    """The rows with each label in each part."""
    if not table.height:
        raise InputError(f"There are no rows in {table.name}. Check the source or its query.")
    if type_name(table.schema[name]) is None or table.schema[name] == pl.Duration:
        raise InputError(
            f"The target {name!r} has type {table.schema[name]}, which holds no label."
        )
    tallies, labels = [], set[Value | None]()
    for tally in workers.map(partial(_tally, name), parts):
        tallies.append(tally)
        labels |= tally.keys() - {None}
        if len(labels) > limits.CLASSES:
            raise InputError(
                f"The target {name!r} has more than {limits.CLASSES:,} classes, the limit. If it "
                "is continuous or an id, choose another column or group its values into classes."
            )
    if not labels:
        raise InputError(f"The target {name!r} is empty in every row of {table.name}.")
    if unlabelled := sum(tally.get(None, 0) for tally in tallies):
        warn(f"{unlabelled:,} of the rows in {table.name} have no label and were left out.")
    return tallies


def learn_target(table: Table, name: str, tallies: Sequence[Tally]) -> Column:
    counts = sum(map(Counter, tallies), Counter[Value | None]())
    counts.pop(None, None)
    target = survey.counted_column(pl.Series(name, dtype=table.schema[name]), "nominal", counts)
    if len(counts) == 1:
        raise InputError(
            f"The target {name!r} has only one class, {target.values[0]!r}. "
            "Train on rows from at least two."
        )
    fractional = any(isinstance(value, float) and value % 1 for value in counts)
    many, scattered = len(counts) > _MOST_NUMERIC_CLASSES, len(counts) > counts.total() / 2
    if table.schema[name].is_numeric() and fractional + many + scattered >= 2:
        raise InputError(
            f"The target {name!r} looks continuous: it has {len(counts):,} different numbers. "
            "Pilah predicts classes, so group them into ranges or cast the column to text."
        )
    if many and len(counts) > _ID_SHARE * counts.total():
        raise InputError(
            f"The target {name!r} looks like an id: nearly every row has its own value. "
            "Choose the column that holds the class."
        )
    if many and table.schema[name].is_numeric():
        warn(
            f"The target {name!r} has {len(counts):,} different numbers, and each is a class of "
            "its own. If it is a quantity, group it into ranges first."
        )
    return target


def place_parts(
    target: Column, table: Table, parts: Sequence[Part], tallies: Sequence[Tally]
) -> tuple[list[Placed], tuple[int, ...]]:
    """Each part with the class sizes before it, and the sizes over the whole table."""
    sizes = np.zeros((len(parts) + 1, target.bin_count), np.int64)
    for after, tally in zip(sizes[1:], tallies, strict=True):
        np.add.at(after, [target.code(label) for label in tally], list(tally.values()))
    sizes = sizes.cumsum(axis=0)
    if sizes[-1, target.unseen_code]:
        found = sorted({label for tally in tallies for label in tally if label is not None})
        raise InputError(
            f"The labels in {table.name} are {listing(found)}, but training had "
            f"{listing(target.values)}. Spell them alike, or retrain with the new classes."
        )
    known = sizes[:, : target.missing_code]
    return list(zip(parts, known, strict=False)), tuple(known[-1].tolist())


def _tally(name: str, part: Part) -> Tally:
    return count_values(part.read([name]).to_series())
