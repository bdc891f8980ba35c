"""From a table to labelled rows: the split, the spec and the storage that learners are handed."""

from pilah.rows.labelled import Labelled, Roles, Split, labelled_rows, split_table
from pilah.rows.rows import Rows
from pilah.rows.table import FrameTable, Part, Table

__all__ = [
    "FrameTable",
    "Labelled",
    "Part",
    "Roles",
    "Rows",
    "Split",
    "Table",
    "labelled_rows",
    "split_table",
]
