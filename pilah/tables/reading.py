"""The options that say how to read a source. Most files need none of them."""

from typing import Literal

from pydantic import Field, field_validator

from pilah.arrays import Record


class Reading(Record):
    query: str | None = Field(None, description="One SELECT to run on a DuckDB source.")
    columns: tuple[str, ...] = Field(
        (), description="Column names, such as a,b,c, for a file with no header."
    )
    header_row: int | None = Field(
        None, ge=1, description="The row that holds the column names, counting from 1."
    )
    encoding: str | None = Field(
        None, description="A CSV file's encoding, unless it is UTF-8, UTF-16 or Windows-1252."
    )
    separator: str | None = Field(
        None,
        pattern=r'^([^"\r\n]|tab|\\t)$',
        description="What separates fields, such as ; or tab.",
    )
    decimal: Literal["point", "comma"] | None = Field(
        None, description="The decimal mark, where 1.234 or 1,234 could be read both ways."
    )
    dates: Literal["day-first", "month-first"] | None = Field(
        None, description="The order of dates, where 01/02/2024 could be read both ways."
    )
    missing: tuple[str, ...] = Field((), description="More spellings of a missing cell in a file.")
    as_text: tuple[str, ...] = Field((), description="Columns of a file to read as text.")

    @field_validator("columns", mode="before")
    @classmethod
    def _split(cls, names: object) -> object:
        """One text stands for the list that it spells."""
        only = names[0] if isinstance(names, list | tuple) and len(names) == 1 else names
        return [name.strip() for name in only.split(",")] if isinstance(only, str) else names
