"""Reading tables as people have them: Parquet, DuckDB, CSV, Excel and frames in memory."""

from pilah.tables.opening import open_table
from pilah.tables.reading import Reading
from pilah.tables.source import Source

__all__ = ["Reading", "Source", "open_table"]
