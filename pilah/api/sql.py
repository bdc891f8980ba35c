"""A model as SQL, given out only after it has agreed with the scorer."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl

from pilah.columns import Column
from pilah.columns.derived import derive
from pilah.columns.numbers import to_numbers
from pilah.errors import InputError, unknown
from pilah.models.fitted import Fitted
from pilah.notices import collecting, progress
from pilah.report.sql.derived import translate
from pilah.report.sql.dialects import DIALECTS, refusal
from pilah.report.sql.features import as_number
from pilah.report.sql.probes import probe_rows
from pilah.report.sql.statement import select_statement
from pilah.tables.database import engine, reason

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

DialectName = Literal["duckdb", "postgresql"]

TOLERANCE = 1e-9
_TIE = 1e-12
_CHECKED = DIALECTS["duckdb"]


def to_sql(fitted: Fitted, table: str, dialect: DialectName = "duckdb") -> str:
    """One SELECT that returns the table's columns, `prediction` and the probabilities."""
    if dialect not in DIALECTS:
        raise unknown("dialect", dialect, DIALECTS)
    statement = select_statement(fitted, table, DIALECTS[dialect])
    progress("Checking the query against the scorer")
    rows = probe_rows(fitted)
    with _holding(rows) as connection:
        problem = disagreement(fitted, rows, _answers(fitted, rows, connection))
        for column in (fitted.spec[name] for name in fitted.features):
            if column.expression and not problem:
                problem = _derived_disagreement(column, rows, connection)
    if problem:
        raise refusal(problem)
    return statement


def disagreement(fitted: Fitted, rows: pl.DataFrame, answers: pl.DataFrame) -> str | None:
    """The first row, in words, whose answer in the query's last columns is not the scorer's."""
    try:
        with collecting():  # Odd rows draw warnings that are not about the user's data.
            scored = fitted.score(fitted.encode(rows))
    except InputError as error:
        return f"the rows made up to check it could not be scored ({error})"
    classes, reviews = len(scored.posteriors), fitted.decision.reject is not None
    label, *columns = answers.get_columns()[-1 - classes - reviews :]
    probabilities = np.array([column.cast(pl.Float64).to_numpy() for column in columns[:classes]])
    wrong = ~(np.abs(probabilities - scored.posteriors) <= TOLERANCE).all(axis=0)
    # Where the last bits of an exponential settle a tie, either side of it is right.
    decided, decision = fitted.spec.target.encode(label), fitted.decision
    rounded = (np.abs(probabilities - scored.posteriors) <= _TIE).all(axis=0)
    expected = np.where(rounded, decision.decide(probabilities), scored.decided)
    wrong |= (decided != scored.decided) & (decided != expected)
    if reviews:
        wrong |= columns[-1].to_numpy() != decision.doubtful(probabilities)
    if not wrong.any():
        return None
    row = int(wrong.argmax())
    return (
        f"on the row {rows.row(row, named=True)} the query answers {label[row]!r} with "
        f"{probabilities[:, row].tolist()}, but the scorer answers "
        f"{fitted.spec.classes[scored.decided[row]]!r} with {scored.posteriors[:, row].tolist()}"
    )


def _derived_disagreement(
    column: Column, rows: pl.DataFrame, connection: "DuckDBPyConnection"
) -> str | None:
    """No row can be aimed at a derived column's thresholds, so its own cells must agree too."""
    cell = translate(column, _CHECKED)
    cells = derive(rows, column.name, column.expression or "")
    is_text = column.family == "text"
    sql = f"CAST({cell} AS VARCHAR)" if is_text else as_number(column, cell, _CHECKED)
    found = connection.sql(f"SELECT {sql} FROM probes AS source").pl().to_series()
    if is_text:
        same = found.eq_missing(cells.cast(pl.String)).to_numpy()
    else:
        numbers = to_numbers(cells, column.family, column.origin)
        same = np.isclose(found.to_numpy(), numbers, rtol=TOLERANCE, atol=_TIE, equal_nan=True)
    if same.all():
        return None
    row = int(same.argmin())
    return (
        f"on the row {rows.row(row, named=True)} the query derives {column.name!r} as "
        f"{found[row]!r}, but the scorer derives {cells[row]!r}"
    )


def _answers(fitted: Fitted, rows: pl.DataFrame, connection: "DuckDBPyConnection") -> pl.DataFrame:
    count = 1 + len(fitted.spec.classes) + (fitted.decision.reject is not None)
    added = ", ".join(f"#{rows.width + 1 + place}" for place in range(count))
    statement = select_statement(fitted, "probes", _CHECKED)
    answers: pl.DataFrame = connection.sql(statement).select(added).pl()
    return answers


@contextmanager
def _holding(rows: pl.DataFrame) -> Iterator["DuckDBPyConnection"]:
    """An engine that has the rows as `probes`, and reaches nothing else."""
    import duckdb

    if len({name.lower() for name in rows.columns}) < rows.width:
        raise refusal("two of its columns differ only in letter case, which DuckDB ignores")
    with engine() as connection:
        # An odd zone shows up any answer that would depend on the session's.
        connection.execute("SET TimeZone = 'Pacific/Chatham'; SET enable_external_access = false")
        try:
            connection.register("probes", rows)
            yield connection
        except duckdb.Error as error:
            raise refusal(f"DuckDB cannot run the query ({reason(error)})") from error
