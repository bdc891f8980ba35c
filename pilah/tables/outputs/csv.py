"""CSV output. It has no room for a ledger, so it is recognised by its header and only replaced."""

import csv
import gzip
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from pilah.errors import InputError, listing
from pilah.tables.outputs.base import Output
from pilah.tables.outputs.files import install, locked
from pilah.tables.outputs.ledger import STAMPS, Contents, Mode, Write
from pilah.tables.outputs.staged import read_frames

_FORMULA = r"^(\s*[=+\-@]\s*\S|[\t\r])"
_NUMBER = r"^[+-]\d*[.,]?\d+([eE][+-]?\d+)?$"


class CsvFile(Output):
    def check(self, mode: Mode, carried: pl.Schema) -> None:
        if mode != "replace":
            raise InputError(
                f"A CSV file cannot record its batches, so it cannot take --mode {mode}. "
                "Write to Parquet or DuckDB."
            )
        if unfit := [n for n, dtype in carried.items() if dtype.is_nested() or dtype == pl.Binary]:
            raise InputError(
                f"A CSV file cannot hold {listing(unfit)}. Write to Parquet or DuckDB, "
                "or choose the columns with --key and --keep."
            )

    def contents(self) -> Contents:
        """Rows are counted only as far as telling none from some."""
        if not Path(self.name).exists():
            return Contents()
        opener = gzip.open if self._zipped else open
        try:
            with opener(self.name, "rt", encoding="utf-8-sig", newline="") as file:
                lines = csv.reader(file, delimiter=self._separator)
                header, has_rows = next(lines, []), bool(file.read(1))
        except (OSError, UnicodeError, csv.Error):
            return Contents(1, foreign=True)
        ours = tuple(header[-len(STAMPS) :]) == STAMPS and "prediction" in header
        return Contents(int(has_rows), foreign=bool(header) and not ours)

    def commit(self, write: Write, staged: Sequence[Path]) -> bool:
        with self._writing(), self.resources.scratch.borrowed() as folder:
            draft = folder / "scores"
            with gzip.open(draft, "wb", 1) if self._zipped else draft.open("wb") as file:
                for place, frame in enumerate(read_frames(staged, self.resources)):
                    header = _harmless(pl.Series(frame.columns)).to_list()
                    text = pl.DataFrame(map(_as_cells, frame, header))
                    text.write_csv(file, separator=self._separator, include_header=not place)  # type: ignore[arg-type]
            with locked(self.name):
                due = write.is_due(self.contents(), self.name)
                if due:
                    install(draft, self.name)
                return due

    @property
    def _zipped(self) -> bool:
        return self.name.lower().endswith(".gz")

    @property
    def _separator(self) -> str:
        return "\t" if self.name.lower().removesuffix(".gz").endswith(".tsv") else ","


def _as_cells(cells: pl.Series, name: str) -> pl.Series:
    if cells.dtype == pl.Duration:
        cells = cells.dt.to_string("iso")
    elif cells.dtype == pl.String:
        cells = _harmless(cells)
    return cells.alias(name)


def _harmless(texts: pl.Series) -> pl.Series:
    """The texts with an apostrophe before those that a spreadsheet would run as formulas."""
    text = pl.col("text")
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return texts.to_frame("text").select(pl.when(runs).then("'" + text).otherwise(text)).to_series()
