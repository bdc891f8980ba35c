"""Where scores go. A batch is staged as Parquet, then goes in whole or not at all."""

from pathlib import Path

from pilah.errors import InputError
from pilah.resources import Resources
from pilah.tables.location import PARQUET_SUFFIXES, parse_location
from pilah.tables.outputs.base import Output
from pilah.tables.outputs.csv import CsvFile
from pilah.tables.outputs.folder import ParquetFolder
from pilah.tables.outputs.ledger import STAMPS, Contents, Entry, Watermark, Write
from pilah.tables.outputs.parquet import ParquetFile

__all__ = ["STAMPS", "Contents", "Entry", "Output", "Watermark", "Write", "open_output"]


def open_output(text: str, resources: Resources) -> Output:
    """The output that the text names. Nothing is read or written yet."""
    location = parse_location(text)
    path = location.path
    folders = Path(f"{path}x").parents  # With the path itself, if it ends in a slash.
    if blocked := next((folder for folder in folders if folder.is_file()), None):
        raise InputError(f"{blocked} is a file, so it cannot hold {text}. Choose another output.")
    if location.format == "duckdb":
        from pilah.tables.outputs.warehouse import DuckDbTable

        return DuckDbTable(location, resources)
    if "*" not in path:
        if path.lower().endswith((".csv", ".tsv", ".csv.gz", ".tsv.gz")):
            return CsvFile(location, resources)
        if path.endswith("/") or Path(path).is_dir():
            return ParquetFolder(location, resources)
        if path.lower().endswith(PARQUET_SUFFIXES):
            return ParquetFile(location, resources)
    raise InputError(
        f"Cannot tell what to write at {text!r}. Give FILE.duckdb::TABLE, FILE.parquet, FILE.csv, "
        "or a FOLDER/ with its slash."
    )
