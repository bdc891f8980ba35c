"""The types to ask a file's reader for, so that its cells mean what they did in training.

A reader strips spaces and takes `?` or `N/A` for missing. Where training had such a value, an Enum
of the column's values tells the reader to give it as it was.
"""

from collections.abc import Mapping

import polars as pl

from pilah import limits
from pilah.columns import Column, Spec
from pilah.columns.values import named_type, nameless
from pilah.resources import Resources
from pilah.rows import Table
from pilah.tables.text.notations import MISSING_TEXT, composed

Marks = Mapping[str, tuple[str, ...]]
"""By source column, its values in training that a file's reader would take for missing."""


def column_type(column: Column) -> pl.DataType:
    if column.type != "String":
        return column.dtype
    had_nulls = bool(column.counts and column.counts[column.missing_code])
    return _text_type(pl.Series(column.texts, dtype=pl.String), had_nulls)


def spec_types(spec: Spec, marks: Marks) -> dict[str, pl.DataType]:
    """For the target and each source column of a model."""
    types = {c.name: column_type(c) for c in (*spec.columns, spec.target) if not c.expression}
    for column in spec.columns:
        for name, stored in zip(spec.inputs([column.name]), column.operand_types, strict=False):
            types.setdefault(name, named_type(stored)[0])
    return types | {n: pl.Enum(texts) for n, texts in marks.items() if types.get(n) == pl.String}


def operand_marks(table: Table, spec: Spec, resources: Resources) -> Marks:
    """For the columns that expressions read, since a spec holds only its features' values."""
    marks = {}
    for name in spec.inputs([column.name for column in spec.columns if column.expression]):
        stored = table.find(name)
        if not _is_text(table.schema[stored]):
            continue
        found, had_nulls = set[str](), False
        for part in table.parts(resources.rows_per_part(1)):
            cells = nameless(part.read([stored]).to_series()).cast(pl.String)
            found.update(cells.filter(cells.is_in(["", *MISSING_TEXT])).unique())
            had_nulls |= cells.has_nulls()
        if texts := sorted(found - {""} if had_nulls else found):
            marks[name] = tuple(texts)
    return marks


def table_types(table: Table, resources: Resources) -> dict[str, pl.DataType]:
    """For each column of a training table, before a model has learned its values."""
    return {
        name: _type_of_cells(table, name, resources) if _is_text(dtype) else dtype
        for name, dtype in table.schema.items()
    }


def _is_text(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.String | pl.Categorical | pl.Enum)


def _type_of_cells(table: Table, name: str, resources: Resources) -> pl.DataType:
    values = pl.Series(dtype=pl.String)
    for part in table.parts(resources.rows_per_part(1)):
        found = nameless(part.read([name]).to_series()).unique().cast(pl.String)
        values = pl.concat([values, found]).unique()
        if len(values) > limits.DISTINCT_VALUES:
            return pl.String()
    return _text_type(values.drop_nulls().sort(), values.has_nulls())


def _text_type(values: pl.Series, had_nulls: bool) -> pl.DataType:
    cells = composed(values.str.strip_chars())
    if cells.equals(values) and not cells.is_in(["", *MISSING_TEXT]).any():
        return pl.String()
    # A file cannot tell empty text from null, so where training had both, null prevails.
    return pl.Enum(values.filter(cells != "") if had_nulls else values)
